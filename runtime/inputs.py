"""The partitions that `validate` reads, and how far it has come in each."""

from typing import NamedTuple

from ..core.errors import NotFound, Unsafe
from ..core.times import parse_time
from ..log.bookmarks import Bookmarks, input_mark
from ..log.log import (
    BOOKMARKS,
    COMMANDS,
    FORECASTS,
    MATCHES,
    REJECTS,
    REQUESTS,
    RESULTS,
    Log,
    Only,
    Topic,
    TopicInfo,
    is_among,
)
from .deployment import Deployment


class Input(NamedTuple):
    topic: Topic
    info: TopicInfo
    partition: int
    first: int
    end: int

    @property
    def mark(self) -> str:
        return input_mark(self.topic, self.partition)

    def position(self, bookmarks: Bookmarks) -> int:
        """Where to go on reading. Raises `Unsafe` if records were lost before they were read."""
        advice = "To go on without what is lost, use `ladderlog run --accept-loss`"
        try:
            position = bookmarks.get(self.mark, self.topic, self.info)
        except Unsafe as error:
            raise Unsafe(f"{error}. {advice}") from None
        if position is not None and position < self.first:
            raise Unsafe(
                f"offsets {position} to {self.first - 1} of {self.topic.name}, partition "
                f"{self.partition}, expired before they were read. {advice}"
            )
        return self.first if position is None else position


def input_topics(deployment: Deployment) -> list[Topic]:
    return [COMMANDS, RESULTS, *deployment.sources]


def ensure_topics(deployment: Deployment) -> None:
    of_matchmaking = (REQUESTS, MATCHES, FORECASTS) if deployment.matched_games else ()
    deployment.log.ensure(BOOKMARKS, COMMANDS, RESULTS, REJECTS, *of_matchmaking)
    for topic, game in deployment.sources.items():
        if source := deployment.games[game].source:
            _pin(deployment.log, topic, source.start)


def inputs(deployment: Deployment, only: Only = None) -> list[Input]:
    log = deployment.log
    return [
        Input(topic, info, partition, *log.bounds(topic, partition))
        for topic in input_topics(deployment)
        if is_among(topic, only) and (info := log.describe(topic))
        for partition in range(info.partitions)
    ]


def accept_loss(deployment: Deployment, bookmarks: Bookmarks) -> None:
    """Move each bookmark that is no longer in its partition to the first record that is."""
    for one in inputs(deployment):
        try:
            is_lost = one.position(bookmarks) > one.end
        except Unsafe:
            is_lost = True
        if is_lost:
            bookmarks.set(one.mark, one.info, one.first)


def _pin(log: Log, topic: Topic, start: str) -> None:
    """Where to start in a team's topic is settled once, so that `latest` does not move on."""
    info = log.describe(topic)
    if info is None:
        raise NotFound(f"Kafka has no topic {topic.foreign_name}, which the rules name as a source")
    bookmarks = Bookmarks(log)
    if start == "earliest" or bookmarks.number(input_mark(topic, 0)) is not None:
        return
    for partition in reversed(range(info.partitions)):  # the first one's mark says that all are set
        if start == "latest":
            offset = log.bounds(topic, partition)[1]
        else:
            offset = log.offset_at(topic, partition, parse_time("start", start))
        bookmarks.set(input_mark(topic, partition), info, offset)
