"""The `ladder` dataflow: each game's ledger in, its boards out."""

from typing import NamedTuple

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.operators import StatefulBatchLogic

from ..core.ladder.intake import Entries
from ..log.guard import Guard
from ..log.log import RUN_RECORDS, ledger
from ..log.sink import Sink
from ..log.source import Batch, LogSource, Span
from ..schemas.columnar import decode_entries
from .deployment import Deployment
from .live import LiveLadder
from .rulebook import Rulebook


class Decoded(NamedTuple):
    game: LiveLadder
    entries: Entries
    is_caught_up: bool


def build(deployment: Deployment, guard: Guard, until_idle: bool) -> Dataflow:
    log, rulebook = deployment.log, Rulebook(deployment.log)
    games = {
        ledger(name): LiveLadder(deployment, name, rulebook.ledger_id(name))
        for name in rulebook.games()
    }
    spans = [
        Span(topic, 0, game.ladder.offset, log.bounds(topic)[1] if until_idle else None)
        for topic, game in games.items()
    ]

    def decode(batch: Batch) -> tuple[str, Decoded]:
        offsets, _, values, end, _ = batch.records
        game = games[batch.span.topic]
        return game.name, Decoded(game, decode_entries(offsets, values, end), batch.is_caught_up)

    flow = Dataflow("ladder")
    batches = op.input("read", flow, LogSource(log, spans, RUN_RECORDS, guard, deployment.progress))
    entries = op.filter_map("decode", batches, guard(decode))
    caught_up = op.stateful_batch("fold", entries, lambda _: Fold(guard))
    op.output("publish", op.key_rm("games", caught_up), Sink(LiveLadder.publish, guard))
    return flow


class Fold(StatefulBatchLogic[Decoded, LiveLadder, None]):
    """Passes a ladder on when it has caught up, so that a backlog is published once, at its end."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    def on_batch(self, values: list[Decoded]) -> tuple[list[LiveLadder], bool]:
        for game, entries, _ in values:
            self._guard(game.ladder.apply)(entries)
        return [values[0].game] if any(one.is_caught_up for one in values) else [], self.RETAIN

    def snapshot(self) -> None:
        """A ladder comes back from its ledger, so there is nothing for Bytewax to save."""
