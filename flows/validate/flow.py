"""The `validate` dataflow: results and commands in, ledger entries and rejects out."""

from functools import partial

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.inputs import Source

from ...log.sink import Sink
from ...log.source import Batch
from ...runtime.worker import Worker
from .appender import Appender
from .checker import Checker, by_game
from .decoder import Decoder
from .receipts import Acknowledger, by_partition, move_bookmarks
from .scorer import CheatScorer


def dataflow(worker: Worker, source: Source[Batch]) -> Dataflow:
    guard, appender = worker.guard, Appender(worker)

    flow = Dataflow("validate")
    batches = op.input("read", flow, source)
    decoded = op.filter_map("decode", batches, guard(Decoder(worker).decode))
    checked = op.filter_map("check", decoded, guard(Checker(worker).check))
    # Checked: one batch, as its rejects and each game's entries in columns
    rejected = op.filter_map("reject", checked, guard(appender.reject))
    keyed = op.flat_map("key by game", checked, worker.key_by(partial(by_game, worker)))
    scored = op.stateful_batch("score cheats", keyed, worker.per_key(partial(CheatScorer, worker)))
    # (game, Scored): entries with their verdicts, as bytes
    appended = op.filter_map("append", scored, guard(lambda item: appender.append(item[1])))
    # list[Receipt]: each says that one part of a batch is stored
    receipts = op.merge("receipts", rejected, appended)
    regrouped = op.flat_map("key by partition", receipts, worker.key_by(by_partition))
    stored = op.stateful_batch("acknowledge", regrouped, worker.per_key(Acknowledger))
    op.output("bookmark", stored, Sink(guard(partial(move_bookmarks, worker.rulebook.bookmarks))))
    return flow
