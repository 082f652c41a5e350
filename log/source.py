"""Reads partitions of a log into a Bytewax dataflow, a run of records at a time."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition

from ..core.progress import Progress
from .guard import Guard
from .log import Log, Reader, Records, Topic, require_end, require_progress, until

IDLE_BATCH_S = 1.0
POLL = timedelta(milliseconds=5)


class PartitionRange(NamedTuple):
    """What to read of a partition. Without an end it is followed for ever."""

    topic: Topic
    partition: int
    end: int | None

    def __str__(self) -> str:
        name, partitions = self.topic.name, self.topic.partitions
        return f"{name}/{self.partition}" if partitions > 1 else name


class Batch(NamedTuple):
    span: PartitionRange
    records: Records
    is_news: bool  # it ends later than the batch before it
    is_caught_up: bool  # it reaches what was the partition's end when the last such batch was read
    as_of_s: float  # if so, all that was appended before this time has been read
    read_s: float = math.inf


class LogSource(FixedPartitionedSource[Batch, None]):
    """Delivers every record once and in order, and an empty batch each second when there are none.

    It gives Bytewax no state: the flow says where a span starts, on the worker that reads it.
    """

    def __init__(
        self,
        log: Log,
        spans: list[PartitionRange],
        start: Callable[[PartitionRange], int],
        batch_records: int,
        guard: Guard,
        progress: Progress,
    ) -> None:
        self.log, self.start, self.batch_records = log, start, batch_records
        self.guard, self.progress = guard, progress
        self._spans = {f"{span.topic.name}/{span.partition}": span for span in spans}

    def list_parts(self) -> list[str]:
        return list(self._spans)

    def build_part(self, step_id: str, for_part: str, resume_state: None) -> "RangeReader":
        return RangeReader(self, self._spans[for_part])


class RangeReader(StatefulSourcePartition[Batch, None]):
    def __init__(self, source: LogSource, span: PartitionRange) -> None:
        self._source, self._span = source, span
        self._reader: Reader | None = None
        self._start = self._position = source.guard(source.start)(span) or 0
        self._goal = span.end
        self._goal_s = time.time()
        self._sent_at = -IDLE_BATCH_S
        self._stalled_s: float | None = None  # since when it has got nothing, though there is more
        self._is_done = False
        self._awake: datetime | None = None

    def next_batch(self) -> list[Batch]:
        if self._is_done or self._source.guard.has_tripped:
            raise StopIteration
        batch = self._source.guard(self._read)()
        self._awake = None if batch and batch.records.offsets else datetime.now(UTC) + POLL
        return [batch] if batch else []

    def next_awake(self) -> datetime | None:
        return self._awake

    def snapshot(self) -> None:
        return None

    def close(self) -> None:
        if self._reader:
            self._reader.close()

    def _read(self) -> Batch | None:
        span = self._span
        if span.end is not None and self._start >= span.end:
            require_end(self._source.log, span.topic, span.partition, self._start)
            self._is_done = True
            return Batch(span, Records([], [], [], self._start), False, True, self._goal_s)
        self._reader = self._reader or self._source.log.reader(
            span.topic, span.partition, self._start
        )
        if self._goal is None:
            self._goal = self._reader.known_end()
        records = self._reader.read(self._source.batch_records)
        if span.end is not None:
            records = until(records, span.end)
            self._is_done = records.end == span.end
            task = f"reading {span}"
            self._source.progress(task, records.end - self._start, span.end - self._start)
        is_news = records.end > self._position
        if not is_news and time.monotonic() < self._sent_at + IDLE_BATCH_S:
            return None
        if is_news or records.end >= self._goal:
            self._stalled_s = None
        else:
            self._stalled_s = self._stalled_s or time.monotonic()
            log = self._source.log
            require_progress(log, span.topic, span.partition, self._goal, self._stalled_s)
        is_caught_up, as_of_s = records.end >= self._goal, self._goal_s
        if is_caught_up:
            self._goal, self._goal_s = self._reader.known_end(), time.time()
            as_of_s = self._goal_s if records.end >= self._goal else as_of_s
        self._position, self._sent_at = records.end, time.monotonic()
        return Batch(span, records, is_news, is_caught_up, as_of_s, time.time())
