"""What the flows need of a log, and the topics that they keep in it."""

import time
from bisect import bisect_left
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import Literal, NamedTuple, Protocol

from ..core.errors import Unavailable, Unsafe
from .sizes import Sizes

RUN_RECORDS = 100_000
STALL_S = 30  # for which a read may get nothing, though the server says that there is more
BY_KEY = -1  # in the place of a partition

Record = tuple[bytes | None, bytes | None]  # key and value


class Topic(NamedTuple):
    name: str  # without the deployment's prefix
    kept: Literal["days", "a week", "weeks", "compacted", "for ever"]
    partitions: int = 1
    is_timed: bool = False  # its records are read with the times at which they were appended
    foreign_name: str = ""  # of a topic that a team already has


RESULTS = Topic("results", "weeks", partitions=4)
COMMANDS = Topic("commands", "weeks")
REJECTS = Topic("rejects", "weeks")
REQUESTS = Topic("requests", "days", is_timed=True)
MATCHES = Topic("matches", "a week")  # longer than the requests, so that none is decided twice
FORECASTS = Topic("forecasts", "compacted")
PROFILES = Topic("profiles", "compacted")
EVENTS = Topic("events", "weeks")
RATINGS = Topic("ratings", "compacted")
BOOKMARKS = Topic("bookmarks", "compacted")


def ledger(game: str) -> Topic:
    return Topic(f"ledger.{game}", "for ever")


def purged_copy(game: str) -> Topic:
    """Holds a ledger without its erased ids, until that has taken the ledger's place."""
    return Topic(f"purged.{game}", "for ever")


def timed(topic: Topic) -> Topic:
    """Returns a topic as one whose records are read with their times."""
    return topic._replace(is_timed=True)


def source(foreign_name: str) -> Topic:
    return Topic(f"source:{foreign_name}", "weeks", is_timed=True, foreign_name=foreign_name)


def is_a_source(topic_name: str) -> bool:
    return topic_name.startswith(source("").name)


Only = Collection[Topic] | None  # the inputs that a flow is to read, or None for all


def selected(topics: Iterable[Topic], only: Only) -> list[Topic]:
    return [topic for topic in topics if only is None or topic in only]


class PartitionRange(NamedTuple):
    """Says what to read of a partition. Without an end, it is followed for ever."""

    topic: Topic
    partition: int
    start: int
    end: int | None = None

    def __str__(self) -> str:
        return f"{self.topic.name}/{self.partition}"


class TopicInfo(NamedTuple):
    id: str  # differs if the topic is deleted and made again
    partitions: int

    @property
    def has_id(self) -> bool:
        """Older brokers give every topic an id of zeros, which is all A's in base64."""
        return bool(self.id.strip("A"))


class Records(NamedTuple):
    """A run of one partition. Offsets rise, but may have gaps."""

    offsets: list[int]
    keys: list[bytes | None]
    values: list[bytes | None]
    end: int  # where the next read starts
    times_ms: Sequence[int] = ()  # if the topic is timed


class Reader(Protocol):
    def read(self, limit: int, wait_s: float = 0) -> Records:
        """Reads up to `limit` records. Raises `Unsafe` if its offset has left the partition."""
        ...

    def known_end(self) -> int:
        """Returns a recent end of the partition, without asking the server."""
        ...

    def close(self) -> None: ...


class Writer(Protocol):
    def commit(self, records: Iterable[Record]) -> None:
        """Readers see all or none. Raises `Unavailable` once this writer has been fenced."""
        ...


class Log(Protocol):
    """Kafka, or the embedded log. Every call raises `Unavailable` soon if it is out of reach."""

    is_shared: bool  # a team may have topics of its own in it
    sizes: Sizes  # every write is checked by it, and raises `TooLarge`

    def ensure(self, *topics: Topic) -> None:
        """Create what is missing. Raises `Unsafe` if a topic could lose what it must keep."""
        ...

    def describe(self, topic: Topic) -> TopicInfo | None: ...

    def bounds(self, topic: Topic, partition: int = 0) -> tuple[int, int]:
        """Returns the first offset that is still kept, and the offset after the last."""
        ...

    def offset_at(self, topic: Topic, partition: int, time_ms: int) -> int:
        """Returns the offset of the first record of this time or later, or else the end."""
        ...

    def time_before(self, topic: Topic, partition: int, offset: int) -> int | None:
        """Returns the time of the last record before an offset, if it is still kept."""
        ...

    def commit(self, flow: str, offsets: Mapping[tuple[Topic, int], int]) -> None:
        """Show the log's own tools how far a flow is. Nothing reads it back."""
        ...

    def append(self, topic: Topic, records: Iterable[Record], partition: int = BY_KEY) -> None:
        """Returns once all are stored. Records with the same key keep their order."""
        ...

    def append_copies(self, topic: Topic, values: Sequence[bytes], times_ms: Sequence[int]) -> None:
        """Appends values to a ledger with the times that they had in another."""
        ...

    def delete(self, topic: Topic) -> None:
        """Returns once the topic is gone, if it was there."""
        ...

    def fenced_writer(self, topic: Topic, number: int) -> Writer:
        """Opens one of a topic's writers, and fences the last one that had this number."""
        ...

    def committed_end(self, topic: Topic) -> int:
        """Returns an end that covers all commits so far. It waits for those that are under way."""
        ...

    def reader(self, topic: Topic, partition: int, start: int) -> Reader: ...

    def close(self) -> None: ...


def until(records: Records, end: int) -> Records:
    """Returns the records that lie before an offset."""
    if records.end <= end:
        return records
    count = bisect_left(records.offsets, end)
    offsets, keys, values, _, times_ms = records
    return Records(offsets[:count], keys[:count], values[:count], end, times_ms[:count])


def require_end(log: Log, topic: Topic, partition: int, end: int) -> None:
    """Raises if a partition does not reach an offset. A reader would wait for it in silence."""
    if (actual := log.bounds(topic, partition)[1]) < end:
        raise Unsafe(f"the topic {topic.name} once reached offset {end}, but now ends at {actual}")


def require_progress(log: Log, topic: Topic, partition: int, end: int, moved_s: float) -> None:
    """Checks on a reader that is short of `end`, and has had nothing since a monotonic time."""
    require_end(log, topic, partition, end)
    if time.monotonic() > moved_s + STALL_S:
        raise Unavailable(f"the topic {topic.name} has given no record for {STALL_S} s")


def scan(
    log: Log, topic: Topic, partition: int, start: int, end: int, run: int = RUN_RECORDS
) -> Generator[Records, None, None]:
    """Yields the records from `start` up to `end`, in runs."""
    if start >= end:
        return
    with closing(log.reader(topic, partition, start)) as reader:
        moved_s = time.monotonic()
        while start < end:
            records = until(reader.read(min(run, end - start), wait_s=1), end)
            if records.end == start:
                require_progress(log, topic, partition, end, moved_s)
                continue
            start = records.end
            yield records
            moved_s = time.monotonic()


def value_at(log: Log, topic: Topic, offset: int) -> bytes | None:
    """Returns the value at an offset of a topic that has one partition."""
    values = [value for run in scan(log, topic, 0, offset, offset + 1) for value in run.values]
    return values[0] if values else None


def backwards(log: Log, topic: Topic, partition: int = 0) -> Iterator[Record]:
    """Yields each record, the newest first. A missing topic has none."""
    (first, end), step = kept_bounds(log, topic, partition), 100
    while end > first:
        start = max(first, end - step)
        for run in reversed(list(scan(log, topic, partition, start, end))):
            yield from zip(reversed(run.keys), reversed(run.values), strict=True)
        end, step = start, min(10 * step, RUN_RECORDS)


def latest_records(log: Log, topic: Topic) -> list[Record]:
    """Returns the last 100 records of each partition, in their order."""
    partitions = range(info.partitions if (info := log.describe(topic)) else 0)
    return [one for at in partitions for one in [*islice(backwards(log, topic, at), 100)][::-1]]


def kept_bounds(log: Log, topic: Topic, partition: int = 0) -> tuple[int, int]:
    """Returns a partition's bounds. A topic that does not exist yet is empty."""
    return log.bounds(topic, partition) if log.describe(topic) else (0, 0)
