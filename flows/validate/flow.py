"""The `validate` dataflow: results and commands in, ledger entries and rejects out."""

from functools import partial
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.inputs import Source
from bytewax.operators import BranchOut

from ...log.sink import Sink
from ...log.source import Batch
from ...runtime.worker import Worker
from .appender import Appender
from .assembler import Assembler, to_its_game
from .checker import Checker, by_game
from .decoder import Decoder
from .drafts import is_unassembled
from .receipts import Acknowledger, by_partition, move_bookmarks
from .scorer import CheatScorer


def dataflow(worker: Worker, source: Source[Batch]) -> Dataflow:
    guard, appender = worker.guard, Appender(worker)
    decode = guard(Decoder(worker).decode)

    flow = Dataflow("validate")
    batches = op.input("read", flow, source)
    decoded = op.flat_map("decode", batches, lambda batch: decode(batch) or ())
    # Decoded; or Unassembled: the changes from a table, a transform, or a record for each player
    parts: BranchOut[Any, Any] = op.branch("route", decoded, is_unassembled)
    pieces = op.flat_map("key by source", parts.trues, worker.key_by(partial(to_its_game, worker)))
    matches = op.stateful_batch("assemble", pieces, worker.per_key(partial(Assembler, worker)))
    drafts = op.merge("drafts", parts.falses, op.key_rm("unkey", matches))
    checked = op.filter_map("check", drafts, guard(Checker(worker).check))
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
