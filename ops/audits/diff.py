"""Compares a board at two offsets."""

from copy import deepcopy
from typing import Any, NamedTuple

import polars as pl

from ...core.audit.prizes import differences
from ...core.errors import Invalid, NotFound
from ...core.ladder.aliases import board_moves
from ...importers.files.formats import FilesOrFrame
from ...importers.files.options import FileOptions
from ...importers.prizes import read_prizes
from ...runtime.ledgers import Ledgers
from .marks import Offset
from .ranges import Bounds
from .replay import board_named, erased_since, group_in, replay_range, seasons_of


class Diff(NamedTuple):
    board: str
    from_offset: int
    to_offset: int
    players: list[dict[str, Any]]


def diff(
    ledgers: Ledgers,
    game: str,
    board: str,
    start: Offset,
    end: Offset | None,
    prizes: FilesOrFrame | None,
    options: FileOptions | None,
) -> Diff:
    """An erased player keeps their place in both tables, so that no one is owed their prize."""
    by_place = None if prizes is None else read_prizes(prizes, options or FileOptions())
    first, last = (replay_range(ledgers, game, Bounds(to_offset=one)).stop for one in (start, end))
    if first > last:
        raise Invalid(f"--from is offset {first}, which comes after {last}")
    before = ledgers.at(game, first)
    before.erase(erased_since(ledgers.log, game, first))
    after = ledgers.advance(game, deepcopy(before), last)
    before.boards.is_past = after.boards.is_past = True
    # A bare name is of the season that was the latest at the start.
    seasons = seasons_of(before) or seasons_of(after)
    board_id, group = board_named(after, game, board, seasons[-1:]), group_in(board)
    if board_id.span not in {one.span for ladder in (before, after) for one in ladder.boards.ids()}:
        raise NotFound(f"{game} has no season {board_id.span!r} by offset {last}")
    former = board_moves(after.timeline, before.timeline).get(board_id.name, board_id.name)
    tables = (
        before.boards.held_table(board_id._replace(name=former)),
        after.boards.held_table(board_id),
    )
    if any("group" in one for one in tables):
        tables = [one if "group" in one else one.with_columns(group=pl.lit("")) for one in tables]
        tables = [one.filter(group=group) if group else one for one in tables]
    players = differences(tables[0], tables[1], by_place)
    return Diff(board_id.address(game, group), first, last, players)
