"""The `matchmake` dataflow: requests in, matches out."""

from functools import partial

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.inputs import Source

from ...log.sink import Sink
from ...log.source import Batch
from ...runtime.worker import Worker
from . import router
from .committer import Committer
from .lookup import StoreLookup
from .ticker import Ticker


def dataflow(worker: Worker, source: Source[Batch]) -> Dataflow:
    guard, framing, zoning = worker.guard, worker.deployment.framing, worker.games.zoning
    committer = Committer(worker)  # which fences the earlier writers of this worker's zones
    lookup = StoreLookup(worker.deployment, worker.rulebook, worker.games)
    tickers = worker.per_key(lambda zone_id: Ticker(worker, zone_id, lookup))

    flow = Dataflow("matchmake")
    batches = op.input("read", flow, source)
    # Batch: records of one partition of `requests`, with a watermark each 500 ms
    decoded = op.filter_map("decode", batches, guard(partial(router.decode, framing)))
    by_zone = op.flat_map("key by zone", decoded, worker.key_by(partial(router.by_zone, zoning)))
    # (zone, Requests)
    commits = op.stateful_batch("tick", by_zone, tickers)
    # (zone, Commit): the decisions of one tick
    op.output("commit", commits, Sink(guard(committer.write)))
    return flow
