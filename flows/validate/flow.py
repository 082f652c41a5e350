"""The `validate` dataflow: results and commands in, ledger entries and rejects out."""

from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.operators import StatefulBatchLogic

from ...log.guard import Guard
from ...log.log import RESULTS, Only, is_among
from ...log.sink import Sink
from ...log.source import LogSource, PartitionRange
from ...runtime.deployment import Deployment
from ...runtime.exchange import Exchange
from ...runtime.inputs import ensure_topics, inputs
from ...runtime.rulebook import Rulebook
from .appender import Appender
from .signals import require_signals
from .validator import Validator

BATCH_RECORDS = 4_000


def build(deployment: Deployment, guard: Guard, until_idle: bool, only: Only) -> Dataflow:
    """Partitions are judged on any worker, and one appends."""
    ensure_topics(deployment)
    rulebook = Rulebook(deployment.log)
    if is_among(RESULTS, only):
        require_signals(deployment, rulebook)
    partitions = {(one.topic, one.partition): one for one in inputs(deployment, only)}
    infos = {one.topic: one.info for one in partitions.values()}
    validator = Validator(
        deployment, rulebook, {topic.name: info.id for topic, info in infos.items()}
    )
    appender = Appender(deployment, rulebook, infos)
    exchange = Exchange(deployment)

    def append(sealed: list[Any]) -> None:
        appender.append(list(map(exchange.open, sealed)))

    def start(span: PartitionRange) -> int:
        rulebook.refresh()
        return partitions[span.topic, span.partition].position(rulebook.bookmarks)

    spans = [
        PartitionRange(*place, one.end if until_idle else None) for place, one in partitions.items()
    ]
    source = LogSource(deployment.log, spans, start, BATCH_RECORDS, guard, deployment.progress)
    flow = Dataflow("validate")
    batches = op.input("read", flow, source)
    verdicts = op.filter_map("check", batches, guard(validator.validate))
    sealed = op.filter_map("seal", verdicts, guard(exchange.seal))
    keyed = op.key_on("for the ledgers", sealed, lambda _: "ledgers")
    gathered = op.stateful_batch("gather", keyed, lambda _: Gather())
    op.output("append", op.key_rm("verdicts", gathered), Sink(append, guard))
    return flow


class Gather(StatefulBatchLogic[Any, list[Any], None]):
    """Passes on, as one item, all that has come since the last append."""

    def on_batch(self, values: list[Any]) -> tuple[list[list[Any]], bool]:
        return [values], self.RETAIN

    def snapshot(self) -> None:
        """The bookmarks say where to go on, so there is nothing for Bytewax to save."""
