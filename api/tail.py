"""Follows one topic."""

from collections.abc import Iterator

from ..core.errors import LadderlogError, Unsafe
from ..log.log import Log, Reader, Records, Topic, require_end
from ..runtime.deployment import now_ms


class Tail:
    """A topic's recent records, and then whatever comes. It outlasts the log's failures."""

    def __init__(self, log: Log, topic: Topic, back_ms: int, back_records: int) -> None:
        self._log, self._topic = log, topic
        self._back_ms, self._back_records = back_ms, back_records
        self._reader: Reader | None = None
        self._position: int | None = None

    def read(self, to_the_end: bool) -> Iterator[Records]:
        """What has arrived; or with `to_the_end`, and the first time, all that the topic holds."""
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
        log, topic = self._log, self._topic
        if self._position is None:
            log.ensure(topic)
            recent = log.offset_at(topic, 0, now_ms() - self._back_ms)
            self._position = max(recent, log.bounds(topic)[1] - self._back_records)
            to_the_end = True
        self._reader = self._reader or log.reader(topic, 0, self._position)
        end = log.bounds(topic)[1] if to_the_end else 0
        while True:
            run = self._reader.read(10_000, wait_s=1 if self._position < end else 0)
            if run.end == self._position < end:
                require_end(log, topic, 0, end)
            self._position = run.end
            yield run
            if run.end >= end:
                return
