"""The `matchmake` dataflow: requests in, matches out."""

from datetime import datetime

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.operators import StatefulBatchLogic

from ...core.matchmaking.matchmaker import TICK_MS
from ...core.matchmaking.simulation import warm_up
from ...core.times import to_datetime
from ...log.guard import Guard
from ...log.log import REQUESTS, Log, Only
from ...log.sink import Sink
from ...log.source import Batch, LogSource, PartitionRange
from ...runtime.deployment import Deployment, now_ms
from ...runtime.inputs import ensure_topics
from ...schemas.decisions import compile_encoder
from .operator import Commit, Operator, collect_garbage

BATCH_RECORDS = 1000  # so that they stay in the processor's cache until they are admitted
BACKLOG_RECORDS = 200_000  # read without a tick, after which what has been decided is committed


def build(deployment: Deployment, guard: Guard, until_idle: bool, _: Only) -> Dataflow:
    ensure_topics(deployment)
    if not until_idle:
        warm_up()
        compile_encoder()
    log, operator = deployment.log, Operator(deployment)
    span = PartitionRange(REQUESTS, 0, log.bounds(REQUESTS)[1] if until_idle else None)
    source = LogSource(
        log, [span], lambda _: operator.read, BATCH_RECORDS, guard, deployment.progress
    )

    flow = Dataflow("matchmake")
    batches = op.input("read", flow, source)
    by_zone = op.key_on("zone", batches, lambda _: "all")
    commits = op.stateful_batch("tick", by_zone, lambda _: Ticks(log, operator, guard, span.end))
    op.output("commit", op.key_rm("commits", commits), Sink(operator.write, guard))
    return flow


class Ticks(StatefulBatchLogic[Batch, Commit, None]):
    """A tick first reads requests up to where they ended as it began: no cancel is overtaken."""

    def __init__(self, log: Log, operator: Operator, guard: Guard, last_offset: int | None) -> None:
        """With a `last_offset`, there is one tick, there."""
        self._log, self._operator, self._guard = log, operator, guard
        self._goal, self._began_ms, self._flushed = last_offset, now_ms(), operator.read
        self._next_ms = self._began_ms if last_offset is None else None

    def on_batch(self, values: list[Batch]) -> tuple[list[Commit], bool]:
        return self._guard(self._read)(values) or [], self.RETAIN

    def on_notify(self) -> tuple[list[Commit], bool]:
        return self._guard(self._begin)() or [], self.RETAIN

    def notify_at(self) -> datetime | None:
        if self._next_ms is None or self._goal is not None:
            return None
        return to_datetime(self._next_ms)

    def snapshot(self) -> None:
        """A matchmaker comes back from its topics, so there is nothing for Bytewax to save."""

    def _begin(self) -> list[Commit]:
        self._began_ms = now_ms()
        self._goal = self._log.bounds(REQUESTS)[1]
        self._next_ms = (self._began_ms // TICK_MS + 1) * TICK_MS
        return self._read([])

    def _read(self, batches: list[Batch]) -> list[Commit]:
        operator = self._operator
        for batch in batches:
            operator.receive(batch.records)
            if len(batch.records.offsets) == BATCH_RECORDS:
                collect_garbage()  # or a backlog's would pile up for the tick
        if self._goal is not None and operator.read >= self._goal:
            self._goal, self._flushed = None, operator.read
            return [operator.tick(self._began_ms)]
        if operator.read - self._flushed >= BACKLOG_RECORDS:
            self._flushed = operator.read
            return [operator.catch_up()]
        return []
