"""The source of `validate`: this worker's partitions of the results and the commands."""

from ...log.log import RESULTS, among
from ...log.source import Batch, PartitionRange, RangeReader, Source
from ...runtime.inputs import ensure_topics, inputs
from ...runtime.worker import Worker
from .signals import require_signals

BATCH_RECORDS = 4_000


def source(worker: Worker) -> Source[Batch]:
    """Each partition starts at its bookmark."""
    log, deployment, readers = worker.log, worker.deployment, {}
    ensure_topics(log, worker.games)
    if RESULTS in (topics := among(worker.games.inputs, worker.only)):
        require_signals(deployment.settings.config, worker.rulebook)
    worker.rulebook.refresh()
    for number, one in enumerate(inputs(log, topics)):
        start, end = one.position(worker.rulebook.bookmarks), one.end if worker.until_idle else None
        what = PartitionRange(one.topic, one.partition, start, end)
        if worker.has(number):
            readers[one.name] = RangeReader(
                log, what, BATCH_RECORDS, worker.guard, deployment.progress
            )
    return Source(readers)
