"""Reads partitions of a log into a Bytewax dataflow, a batch of records at a time."""

import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Generic, NamedTuple, TypeVar

from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition

from ..core.progress import Progress, silent
from .guard import Guard
from .log import Log, PartitionRange, Reader, Records, require_end, require_progress, scan, until

X = TypeVar("X")
IDLE_BATCH_S = 1.0
POLL_S, LINGER_S = 0.005, 0.025


class Batch(NamedTuple):
    """Holds the records of a range from `start` up to `records.end`. There may be none."""

    range: PartitionRange
    start: int
    records: Records
    read_s: float  # when it was read
    watermark_s: float | None = None  # all that was appended before this time has now been read


class Partition(StatefulSourcePartition[X, None]):
    """Polls for items until it `is_done` or the guard trips.

    It gives Bytewax no state, since each flow finds in the log where to start. Each batch costs
    some milliseconds however small it is. So all that set `has_caught_up` linger until the same
    multiple of `LINGER_S`, while a record after a lull is read at once.
    """

    def __init__(self, guard: Guard) -> None:
        self.is_done = self.has_caught_up = False
        self._guard, self._awake = guard, datetime.now(UTC)

    def poll(self) -> X | None:
        raise NotImplementedError

    def next_batch(self) -> list[X]:
        if self.is_done or self._guard.has_tripped:
            raise StopIteration
        item, now_s = self._guard(self.poll)(), time.time()
        wait_s = POLL_S if item is None else -now_s % LINGER_S * self.has_caught_up
        self._awake = datetime.fromtimestamp(now_s + wait_s, UTC)
        return [] if item is None else [item]

    def next_awake(self) -> datetime:
        return self._awake

    def snapshot(self) -> None:
        return None


class Source(FixedPartitionedSource[X, None], Generic[X]):
    """Gives Bytewax the partitions that this process is to read, by name."""

    def __init__(self, partitions: Mapping[str, Partition[X]]) -> None:
        self._partitions = partitions

    def list_parts(self) -> list[str]:
        return list(self._partitions)

    def build_part(self, step_id: str, for_part: str, resume_state: None) -> Partition[X]:
        return self._partitions[for_part]


class RangeReader(Partition[Batch]):
    """Delivers each record once and in order, and an empty batch each second when there are none.

    A batch has a watermark when it reaches what was the partition's end at the last watermark.
    """

    def __init__(
        self, log: Log, what: PartitionRange, limit: int, guard: Guard, progress: Progress = silent
    ) -> None:
        super().__init__(guard)
        self.log, self.range, self.position = log, what, what.start
        self._limit, self._progress = limit, progress
        self._reader: Reader | None = None
        self._goal, self._goal_s = what.end, time.time()
        self._sent_at = -IDLE_BATCH_S
        self._stalled_s: float | None = None  # since when it has got nothing, though there is more

    def poll(self) -> Batch | None:
        log, (topic, partition, start, end) = self.log, self.range
        if end is not None and start >= end:
            require_end(log, topic, partition, start)
            self.is_done = True
            return self.batch(watermark_s=self._goal_s)
        self._reader = self._reader or log.reader(topic, partition, start)
        if self._goal is None:
            self._goal = self._reader.known_end()
        records = self._reader.read(self._limit)
        if end is not None:
            records = until(records, end)
            self.is_done = records.end == end
            self._progress(f"reading {self.range}", records.end - start, end - start)
        has_moved = records.end > self.position
        self.has_caught_up = has_moved and end is None and records.end >= self._reader.known_end()
        if not has_moved and time.monotonic() < self._sent_at + IDLE_BATCH_S:
            return None
        if has_moved or records.end >= self._goal:
            self._stalled_s = None
        else:
            self._stalled_s = self._stalled_s or time.monotonic()
            require_progress(log, topic, partition, self._goal, self._stalled_s)
        if records.end < self._goal:
            return self.batch(records)
        earlier_s, self._goal, self._goal_s = self._goal_s, self._reader.known_end(), time.time()
        return self.batch(records, self._goal_s if records.end >= self._goal else earlier_s)

    def batch(self, records: Records | None = None, watermark_s: float | None = None) -> Batch:
        """Returns the next batch, of these records or of none."""
        records = records or Records([], [], [], self.position)
        start, self.position, self._sent_at = self.position, records.end, time.monotonic()
        return Batch(self.range, start, records, time.time(), watermark_s)

    def close(self) -> None:
        if self._reader:
            self._reader.close()


def batches(log: Log, what: PartitionRange) -> Iterator[Batch]:
    """Yields the batches of a range that has an end, for use outside a dataflow."""
    start = what.start
    for records in scan(log, what.topic, what.partition, start, what.end or 0):
        yield Batch(what, start, records, time.time())
        start = records.end
