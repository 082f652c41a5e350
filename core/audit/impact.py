"""How one ladder differs from another: the blast radius of a change."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..address import GLOBAL, Address, BoardId
from ..arrays import Ints
from ..errors import NotFound
from ..ladder.ladder import Ladder
from ..ladder.reports import SEED
from .view import View

SHOWN = 10
Rows = list[dict[str, Any]]


class Impact(NamedTuple):
    matches: int  # added, removed or replaced
    scores_moved: int  # this and the next two count players
    ranks_moved: int
    ratings_moved: int
    movers: Rows  # the largest changes of score, among the boards of each name
    rating_movers: Rows
    board: str | None  # the one whose top is shown
    top_before: Rows
    top_after: Rows
    adjustments: Rows  # made earlier to the players of changed matches, perhaps for the same cause
    stranded_adjustments: int  # those whose board no longer exists


def impact(game: str, before: View, after: View) -> Impact:
    """`after` must have grown out of `before`."""
    untouched = before.ladder.boards.closed.keys() & after.ladder.boards.closed.keys()
    boards = sorted(
        one for one in {*before.board_ids(), *after.board_ids()} if one.season not in untouched
    )
    moves = {board: _moves(before.table(board), after.table(board)) for board in boards}
    moves = {board: frame for board, frame in moves.items() if len(frame)}
    standings = _stacked("board", {board.address(game): frame for board, frame in moves.items()})
    old, new = before.ratings(), after.ratings()
    ratings = _stacked("mode", {mode: _rating_moves(old, new, mode) for mode in old | new})
    changed = _changed_rows(before, after)
    involved = (
        set(after.ladder.players.names(changed["player"].unique())) - after.ladder.docket.erased
    )
    main = _main_board(after.ladder, list(moves))
    return Impact(
        changed.filter(pl.col("kind") != SEED)["match_id"].n_unique(),
        _players(standings, "score"),
        _players(standings, "rank"),
        ratings["player_id"].n_unique() if len(ratings) else 0,
        _largest(standings, "score"),
        _largest(ratings, "rating"),
        main and main.address(game),
        before.table(main).head(SHOWN).to_dicts() if main else [],
        after.table(main).head(SHOWN).to_dicts() if main else [],
        [
            {"offset": one.offset, **one.entry.body, "reason": one.entry.reason}
            for one in before.ladder.adjustments()
            if one.entry.body["player_id"] in involved
        ],
        _stranded(after.ladder) - _stranded(before.ladder),
    )


def _moves(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The players whose row differs, with each column before and after."""
    names = [name for name in new.columns if name != "player_id"]
    both = old.join(new, "player_id", "full", suffix="_after", coalesce=True)
    both = both.rename({name: f"{name}_before" for name in names})
    paired = [f"{name}_{when}" for name in names for when in ("before", "after")]
    return both.filter(pl.any_horizontal(map(_moved, names))).select("player_id", *paired)


def _rating_moves(
    old: dict[str, pl.DataFrame], new: dict[str, pl.DataFrame], mode: str
) -> pl.DataFrame:
    nobody = (old | new)[mode].clear()
    sides = (one.get(mode, nobody).select("player_id", rating="value") for one in (old, new))
    return _moves(*sides)


def _moved(name: str) -> pl.Expr:
    return pl.col(f"{name}_before").ne_missing(pl.col(f"{name}_after"))


def _stacked(label: str, frames: dict[str, pl.DataFrame]) -> pl.DataFrame:
    labelled = [
        frame.select(pl.lit(k).alias(label), pl.all()) for k, frame in frames.items() if len(frame)
    ]
    return pl.concat(labelled) if labelled else pl.DataFrame()


def _players(moves: pl.DataFrame, name: str) -> int:
    return moves.filter(_moved(name))["player_id"].n_unique() if len(moves) else 0


def _largest(moves: pl.DataFrame, name: str) -> Rows:
    """Boards and modes have their own units, so they take turns. Coming or going counts last."""
    if moves.is_empty():
        return []
    size = (pl.col(f"{name}_after") - pl.col(f"{name}_before")).abs()
    unit = pl.nth(0).str.split(":").list.slice(0, 4).list.last()
    moves = moves.filter(_moved(name)).sort(-size, pl.nth(0), "player_id", nulls_last=True)
    turn = pl.int_range(pl.len()).over(unit)
    return moves.sort(turn, maintain_order=True).head(SHOWN).to_dicts()


def _changed_rows(before: View, after: View) -> pl.DataFrame:
    def counted(view: View) -> Ints:
        heads = (plays["offset"][plays["head"]] for _, plays in view.plays())
        return np.concatenate([np.zeros(0, np.int64), *heads])

    columns = {"offset": pl.Int64, "kind": pl.Int8, "match_id": pl.String, "player": pl.UInt32}
    is_changed = pl.col("offset").is_in(
        pl.Series(np.setxor1d(counted(before), counted(after))).implode()
    )
    rows = (
        segment.frame([*columns]).filter(is_changed) for segment in after.ladder.history.segments
    )
    return pl.concat([pl.DataFrame(schema=columns), *rows])


def _main_board(ladder: Ladder, changed: list[BoardId]) -> BoardId | None:
    """Of the latest season that changed, the first global board that did."""
    names = list(ladder.timeline.latest.boards)

    def prominence(board: BoardId) -> tuple[bool, str, bool, int]:
        place = names.index(board.name) if board.name in names else len(names)
        return "/" not in board.season, board.season, board.region == GLOBAL, -place

    return max(changed, key=prominence, default=None)


def _stranded(ladder: Ladder) -> int:
    count, outlines = 0, ladder.timeline.outlines
    for one in (effect.entry.body for effect in ladder.adjustments()):
        try:
            Address.of_span("", one["season"], GLOBAL, one["board"]).resolve(outlines, one["at"])
        except NotFound:
            count += 1
    return count
