"""The `ladder` dataflow: each game's ledger in, its boards out."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from ...core.ladder.intake import Entries
from ...log.guard import Guard
from ...log.log import Only
from ...log.sink import Sink
from ...log.source import Batch
from ...runtime.deployment import Deployment
from ...schemas.columnar import decode_entries
from .lanes import Attempt, Lanes, Read


class Decoded(NamedTuple):
    attempt: Attempt
    batch: Batch
    entries: Entries


Item = TypeVar("Item", Read, Decoded)
R = TypeVar("R")


def build(deployment: Deployment, guard: Guard, until_idle: bool, only: Only) -> Dataflow:
    """A game is read, folded and published on one worker. Bytewax spreads the games."""
    lanes = Lanes(deployment, guard, until_idle, only)
    flow = Dataflow("ladder")
    batches = op.input("read", flow, lanes)
    entries = op.filter_map("decode", batches, guard(_for_its_game(_decode)))
    caught_up = op.filter_map("fold", entries, guard(_for_its_game(_fold)))
    op.output("publish", caught_up, Sink(_for_its_game(_publish), guard, lanes.finish))
    return flow


def _for_its_game(step: Callable[[Item], R]) -> Callable[[Item], R | None]:
    """Runs a step under the guard of its item's attempt, so a failure stops that game alone."""
    return lambda item: item.attempt(step)(item)


def _decode(read: Read) -> Decoded:
    attempt, batch = read
    offsets, _, values, end, _ = batch.records
    return Decoded(attempt, batch, decode_entries(offsets, values, end))


def _fold(decoded: Decoded) -> Read | None:
    """Passes on only what has caught up, so that a backlog is published once, at its end."""
    attempt, batch, entries = decoded
    attempt.live.ladder.apply(entries)
    return Read(attempt, batch) if batch.is_caught_up else None


def _publish(read: Read) -> None:
    read.attempt.lane.publish(read.batch.as_of_s)
