"""The partitions that `validate` reads, and how far it has come in each."""

from typing import NamedTuple

from ..core.errors import Unsafe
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
    Topic,
    TopicInfo,
)
from .deployment import Deployment

TOPICS = (COMMANDS, RESULTS)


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


def ensure_topics(deployment: Deployment) -> None:
    of_matchmaking = (REQUESTS, MATCHES, FORECASTS) if deployment.matched_games else ()
    deployment.log.ensure(BOOKMARKS, *TOPICS, REJECTS, *of_matchmaking)


def inputs(log: Log) -> list[Input]:
    return [
        Input(topic, info, partition, *log.bounds(topic, partition))
        for topic in TOPICS
        if (info := log.describe(topic))
        for partition in range(info.partitions)
    ]


def accept_loss(log: Log, bookmarks: Bookmarks) -> None:
    """Move each bookmark that is no longer in its partition to the first record that is."""
    for one in inputs(log):
        try:
            if one.position(bookmarks) <= one.end:
                continue
        except Unsafe:
            pass
        bookmarks.set(one.mark, one.info, one.first)
