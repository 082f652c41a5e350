"""The topics that the flows read, and how far `validate` has come in each of its partitions."""

import json
import zlib
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..core.errors import NotFound, Unsafe
from ..core.times import parse_time
from ..log.bookmarks import Bookmarks, Position
from ..log.log import (
    BOOKMARKS,
    COMMANDS,
    FORECASTS,
    MATCHES,
    REJECTS,
    RESULTS,
    Log,
    PartitionRange,
    Topic,
)
from .games import Games
from .requests import requests_topic

_ADVICE = "To go on without what is lost, use `ladderlog run --accept-loss`"


class Input(NamedTuple):
    """One partition that `validate` reads, with its bounds as they were when this was made."""

    topic: Topic
    topic_id: str
    partition: int
    first: int
    end: int

    @property
    def name(self) -> str:
        return f"{self.topic.name}/{self.partition}"

    def position(self, bookmarks: Bookmarks) -> int:
        """Returns where to go on. Raises `Unsafe` if records were lost before they were read."""
        saved = bookmarks.inputs.get(self.name) or Position(self.topic_id, self.first)
        try:
            offset = saved.offset_in(self.topic, self.topic_id)
        except Unsafe as error:
            raise Unsafe(f"{error}. {_ADVICE}") from None
        if (needed := min(self.held(bookmarks), default=offset)) < self.first:
            raise Unsafe(
                f"offsets {needed} to {self.first - 1} of {self.topic.name}, partition "
                f"{self.partition}, expired before they were read. {_ADVICE}"
            )
        return offset

    def held(self, bookmarks: Bookmarks) -> list[int]:
        """Returns the offsets, before the position, of records that still wait in a window."""
        packed = (saved := bookmarks.inputs.get(self.name)) and saved.value
        return list(accumulate(json.loads(zlib.decompress(packed)))) if packed else []

    def range_from(self, start: int, until_idle: bool) -> PartitionRange:
        return PartitionRange(self.topic, self.partition, start, self.end if until_idle else None)

    def move_to(self, offset: int, bookmarks: Bookmarks) -> None:
        bookmarks.inputs.put(self.name, value=Position(self.topic_id, offset))


def packed_offsets(offsets: list[int]) -> bytes | None:
    """Returns what a bookmark keeps for `Input.held`: the steps between them, compressed."""
    steps = [later - one for one, later in pairwise([0, *sorted(offsets)])]
    return zlib.compress(json.dumps(steps).encode()) if steps else None


def ensure_topics(log: Log, games: Games) -> None:
    more = (requests_topic(games.zoning), MATCHES, FORECASTS) if games.with_matchmaking else ()
    log.ensure(BOOKMARKS, COMMANDS, RESULTS, REJECTS, *more)
    for topic, (_, source) in games.sources.items():
        _pin(log, topic, source.start)


def inputs(log: Log, topics: list[Topic]) -> list[Input]:
    return [
        Input(topic, info.id, partition, *log.bounds(topic, partition))
        for topic in topics
        if (info := log.describe(topic))
        for partition in range(info.partitions)
    ]


def accept_loss(partitions: list[Input], bookmarks: Bookmarks) -> None:
    """Moves each bookmark that is no longer in its partition to the first record that is."""
    for one in partitions:
        try:
            is_lost = one.position(bookmarks) > one.end
        except Unsafe:
            is_lost = True
        if is_lost:
            one.move_to(one.first, bookmarks)


def _pin(log: Log, topic: Topic, start: str) -> None:
    """Settles once where to start in a team's topic, so that `latest` does not move on."""
    partitions, bookmarks = inputs(log, [topic]), Bookmarks(log)
    if not partitions:
        raise NotFound(f"Kafka has no topic {topic.foreign_name}, which the rules name as a source")
    if start == "earliest" or bookmarks.inputs.get(partitions[0].name):
        return
    for one in reversed(partitions):  # the first one's bookmark says that all are set
        if start == "latest":
            one.move_to(one.end, bookmarks)
        else:
            one.move_to(log.offset_at(topic, one.partition, parse_time("start", start)), bookmarks)
