"""The source of `validate`: this worker's partitions of the results and the commands."""

from ...log.log import RESULTS, selected
from ...log.source import Batch, RangeReader, Source
from ...runtime.inputs import ensure_topics, inputs
from ...runtime.worker import Worker
from .signals import require_signals

BATCH_RECORDS = 4_000


def source(worker: Worker) -> Source[Batch]:
    """Each partition starts at its bookmark."""
    log, progress, readers = worker.log, worker.deployment.progress, {}
    ensure_topics(log, worker.games)
    if RESULTS in (topics := selected(worker.games.inputs, worker.only)):
        require_signals(worker.deployment.settings.config, worker.rulebook)
    worker.rulebook.refresh()
    for number, one in enumerate(inputs(log, topics)):
        offsets = one.range_from(one.position(worker.rulebook.bookmarks), worker.until_idle)
        if worker.owns(number):
            readers[one.name] = RangeReader(log, offsets, BATCH_RECORDS, worker.guard, progress)
    return Source(readers)
