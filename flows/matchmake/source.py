"""The source of `matchmake`: the partitions of `requests`, with a watermark for each tick."""

from ...core.matchmaking.matchmaker import TICK_MS
from ...core.matchmaking.simulation import warm_up
from ...log.log import REQUESTS
from ...log.source import Batch, RangeReader, Source
from ...runtime.clock import now_ms
from ...runtime.garbage import collect_young
from ...runtime.inputs import ensure_topics, inputs
from ...runtime.worker import Worker
from .progress import hand_over

BATCH_RECORDS = 1000  # so that they stay in the processor's cache until they are admitted


def source(worker: Worker) -> Source[Batch]:
    """Each partition starts where the zone that is furthest behind in it left off."""
    log, readers = worker.log, {}
    ensure_topics(log, worker.games)
    if not worker.until_idle:
        modes = (it for game in worker.games.rules.values() for it in game.modes.values())
        warm_up(any(mode.has_conditions for mode in modes))
    zones = hand_over(log, worker.rulebook.bookmarks, worker.games.zoning).values()
    for one in inputs(log, [REQUESTS]):
        start = min(progress.read[one.partition] for progress in zones)
        offsets = one.range_from(start, worker.until_idle)
        if worker.owns(one.partition):
            readers[one.name] = TickReader(log, offsets, BATCH_RECORDS, worker.guard)
    return Source(readers)


class TickReader(RangeReader):
    """Notes where its partition ends as each tick is due, and gives the watermark on getting there.

    So a tick comes after every cancel that was in the log as it began.
    """

    _due_ms, _due_end, _offset_at_gc = 0, None, 0

    def poll(self) -> Batch | None:
        if self._due_end is None and now_ms() // TICK_MS > self._due_ms // TICK_MS:
            self._due_ms, self._due_end = now_ms(), self.range.end
            if self._due_end is None:
                self._due_end = self.log.bounds(REQUESTS, self.range.partition)[1]
        if self.position >= self._offset_at_gc + BATCH_RECORDS:  # or a backlog's garbage piles up
            self._offset_at_gc = self.position
            collect_young()
        batch = super().poll()
        if self._due_end is None or self.position < self._due_end:
            return batch and batch._replace(watermark_s=None)
        self._due_end = None
        return (batch or self.batch())._replace(watermark_s=self._due_ms / 1000)
