"""The `ladder` dataflow: each game's ledger in, its boards out."""

from functools import cache
from typing import NamedTuple

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from ..core.ladder.intake import Entries
from ..log.guard import Guard
from ..log.log import RUN_RECORDS, Only, Topic, is_among, ledger
from ..log.sink import Sink
from ..log.source import Batch, LogSource, Span
from ..schemas.columnar import decode_entries
from .deployment import Deployment
from .live import LiveLadder
from .rulebook import Rulebook


class Decoded(NamedTuple):
    batch: Batch
    entries: Entries


def build(deployment: Deployment, guard: Guard, until_idle: bool, only: Only) -> Dataflow:
    """A game is read, folded and published on one worker. Bytewax spreads the games."""
    log, rulebook = deployment.log, Rulebook(deployment.log)
    games = {ledger(name): name for name in rulebook.games() if is_among(ledger(name), only)}

    @cache
    def live(topic: Topic) -> LiveLadder:
        return LiveLadder(deployment, games[topic], rulebook.ledger_id(games[topic]))

    def start(span: Span) -> int:
        return live(span.topic).ladder.offset

    def decode(batch: Batch) -> Decoded:
        offsets, _, values, end, _ = batch.records
        return Decoded(batch, decode_entries(offsets, values, end))

    def fold(decoded: Decoded) -> Batch | None:
        """Passes on only what has caught up, so that a backlog is published once, at its end."""
        live(decoded.batch.span.topic).ladder.apply(decoded.entries)
        return decoded.batch if decoded.batch.is_caught_up else None

    def publish(batch: Batch) -> None:
        live(batch.span.topic).publish(batch.as_of_s)

    spans = [Span(topic, 0, log.bounds(topic)[1] if until_idle else None) for topic in games]
    source = LogSource(log, spans, start, RUN_RECORDS, guard, deployment.progress)
    flow = Dataflow("ladder")
    batches = op.input("read", flow, source)
    entries = op.filter_map("decode", batches, guard(decode))
    caught_up = op.filter_map("fold", entries, guard(fold))
    op.output("publish", caught_up, Sink(publish, guard))
    return flow
