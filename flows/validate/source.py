"""The source of `validate`: this worker's partitions of the results and the commands."""

from collections.abc import Container
from itertools import compress

from ...log.log import RESULTS, Records, selected
from ...log.source import Batch, RangeReader, Source
from ...runtime.inputs import ensure_topics, inputs
from ...runtime.worker import Worker
from .own_code import require_own_code

BATCH_RECORDS = 4_000


class Resuming(RangeReader):
    """Of the records that were read before a restart, it gives only those that a window held."""

    read_to = 0
    held: Container[int] = ()

    def batch(self, records: Records | None = None, watermark_s: float | None = None) -> Batch:
        if records and self.position < self.read_to:
            is_due = [one >= self.read_to or one in self.held for one in records.offsets]
            lists = {
                name: getattr(records, name) for name in ("offsets", "keys", "values", "times_ms")
            }
            records = records._replace(
                **{name: [*compress(its, is_due)] for name, its in lists.items()}
            )
        return super().batch(records, watermark_s)


def source(worker: Worker) -> Source[Batch]:
    """Each partition starts at its bookmark."""
    log, progress, readers = worker.log, worker.deployment.progress, {}
    ensure_topics(log, worker.games)
    if RESULTS in (topics := selected(worker.games.inputs, worker.only)):
        require_own_code(worker.deployment.settings.config, worker.rulebook)
    worker.rulebook.refresh()
    bookmarks = worker.rulebook.bookmarks
    for number, one in enumerate(inputs(log, topics)):
        position, held = one.position(bookmarks), one.held(bookmarks)
        offsets = one.range_from(min(held, default=position), worker.until_idle)
        if worker.owns(number):
            reader = readers[one.name] = Resuming(
                log, offsets, BATCH_RECORDS, worker.guard, progress
            )
            reader.read_to, reader.held = position, set(held)
    return Source(readers)
