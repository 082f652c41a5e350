"""Follows one partition of a topic."""

from collections.abc import Iterator

from ..core.errors import LadderlogError, Unsafe
from ..log.log import Log, Reader, Records, Topic, require_end
from ..runtime.clock import now_ms


class Tail:
    """Reads a partition's recent records, and then what comes. It outlasts the log's failures."""

    def __init__(self, log: Log, topic: Topic, partition: int, back_ms: int, most: int) -> None:
        """The first read goes back at most `back_ms`, and at most `most` records."""
        self._log, self._topic, self._partition = log, topic, partition
        self._back_ms, self._most = back_ms, most
        self._reader: Reader | None = None
        self._position: int | None = None
        self.skipped_to = 0  # the offset at which it began, if that left any records out

    def read(self, to_the_end: bool) -> Iterator[Records]:
        """Yields the next records. The first read, or one with `to_the_end`, reads to the end."""
        try:
            yield from self._read(to_the_end)
        except LadderlogError as error:
            if self._reader:
                self._reader.close()
            self._reader = None
            if isinstance(error, Unsafe):  # its place is gone
                self._position = None
            raise

    def _read(self, to_the_end: bool) -> Iterator[Records]:
        log, topic, partition = self._log, self._topic, self._partition
        if self._position is None:
            log.ensure(topic)
            recent = log.offset_at(topic, partition, now_ms() - self._back_ms)
            self._position = max(recent, log.bounds(topic, partition)[1] - self._most)
            self.skipped_to, to_the_end = self._position, True
        self._reader = self._reader or log.reader(topic, partition, self._position)
        end = log.bounds(topic, partition)[1] if to_the_end else 0
        while True:
            run = self._reader.read(10_000, wait_s=1 if self._position < end else 0)
            if run.end == self._position < end:
                require_end(log, topic, partition, end)
            self._position = run.end
            yield run
            if run.end >= end:
                return
