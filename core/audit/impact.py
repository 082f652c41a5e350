"""How one ladder differs from another: the blast radius of a change."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..address import GLOBAL, Address, BoardId, in_group
from ..arrays import Ints
from ..errors import NotFound
from ..ids import shown_id
from ..ladder.aliases import board_moves, mode_moves
from ..ladder.ladder import Ladder
from ..ladder.listing import SHOWN_ID
from ..ladder.reports import SEED
from .unknown_details import unknown_details
from .view import View

SHOWN = 10
Rows = list[dict[str, Any]]
Frames = dict[str, pl.DataFrame]


class Impact(NamedTuple):
    matches: int  # added, removed or replaced
    scores_moved: int  # this and the next two count players
    ranks_moved: int
    ratings_moved: int
    movers: Rows  # the largest gains and losses of score, among the boards of each name
    more_movers: int  # that the list leaves out
    rating_movers: Rows
    more_rating_movers: int
    board: str | None  # the one whose top is shown
    top_before: Rows
    top_after: Rows
    adjustments: Rows  # made earlier to the players that it is about, perhaps for the same cause
    stranded_adjustments: int  # those whose board no longer exists
    unknown: list[str]  # what a formula names, and no match has: a stat, for one
    offset: int  # at which the ledger ended, for `--expect-offset`


def impact(
    game: str, before: View, after: View, of_rules: bool = False, most: int = SHOWN
) -> Impact:
    """Sums up how two views differ. `after` must have grown out of `before`.

    In a trial `of_rules`, it also looks for stats and tags that no match has.
    """
    moves = _board_moves(before, after)
    in_turn = sorted(moves, key=partial(_prominence, after.ladder), reverse=True)
    standings = _stacked("board", {board.address(game): moves[board] for board in in_turn})
    renamed = mode_moves(before.ladder.timeline, after.ladder.timeline)
    old, new = (
        {renamed.get(mode, mode): one for mode, one in before.ratings().items()},
        after.ratings(),
    )
    ratings = _stacked("mode", {mode: _rating_moves(old, new, mode) for mode in old | new})
    changed = _changed_rows(before, after)
    adjusted = (one for one in after.ladder.adjustments() if one.offset >= before.ladder.offset)
    involved = {one.entry.body["player_id"] for one in adjusted}
    involved.update(after.ladder.players.names(changed["player"].unique()))
    main = next(iter(in_turn), None)
    group = str(moves[main]["group"].min()) if main else ""
    movers = _largest(standings, "score", ~_moved("rank"))
    rating_movers = _largest(ratings, "rating")
    return Impact(
        matches=changed.filter(pl.col("kind") != SEED)["match_id"].n_unique(),
        scores_moved=_players(standings, "score"),
        ranks_moved=_players(standings, "rank"),
        ratings_moved=_players(ratings, "rating"),
        movers=[_shown(row) for row in movers.head(most).to_dicts()],
        more_movers=max(len(movers) - most, 0),
        rating_movers=rating_movers.head(most).to_dicts(),
        more_rating_movers=max(len(rating_movers) - most, 0),
        board=main and main.address(game, group),
        top_before=_top(before, main, group) if main else [],
        top_after=_top(after, main, group) if main else [],
        adjustments=_adjustments(before.ladder, involved - after.ladder.moderation.erased),
        stranded_adjustments=_stranded(after.ladder) - _stranded(before.ladder),
        unknown=unknown_details(after.ladder) if of_rules else [],
        offset=before.ladder.offset,
    )


def _shown(mover: dict[str, Any]) -> dict[str, Any]:
    board = in_group(mover["board"], mover.pop("group") or None)
    return mover | {"board": board, "player_id": shown_id(mover["player_id"])}


def _board_moves(before: View, after: View) -> dict[BoardId, pl.DataFrame]:
    """Returns the moves on each board that has any. A span closed in both views is untouched."""
    untouched = before.ladder.boards.closed.keys() & after.ladder.boards.closed.keys()
    renamed = board_moves(before.ladder.timeline, after.ladder.timeline)
    was = {one._replace(name=renamed.get(one.name, one.name)): one for one in before.board_ids()}
    boards = sorted({*was, *after.board_ids()})
    touched = (board for board in boards if board.span not in untouched)
    found = {
        board: moves_between(_held(before, was.get(board, board)), _held(after, board))
        for board in touched
    }
    return {board: frame for board, frame in found.items() if len(frame)}


def _top(view: View, board: BoardId, group: str) -> Rows:
    top = _held(view, board).filter(group=group).head(SHOWN)
    return top.drop("group").with_columns(SHOWN_ID).to_dicts()


def _held(view: View, board: BoardId) -> pl.DataFrame:
    table = view.held_table(board)
    return table if "group" in table else table.with_columns(group=pl.lit(""))


def moves_between(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Returns the players whose row differs, with each column before and after."""
    whose = [name for name in ("group", "player_id") if name in new]
    names = [name for name in new.columns if name not in whose]
    both = old.join(new, whose, "full", suffix="_after", coalesce=True)
    both = both.rename({name: f"{name}_before" for name in names})
    paired = [f"{name}_{when}" for name in names for when in ("before", "after")]
    return both.filter(pl.any_horizontal(map(_moved, names))).select(*whose, *paired)


def _rating_moves(old: Frames, new: Frames, mode: str) -> pl.DataFrame:
    nobody = (old | new)[mode].clear()
    sides = (one.get(mode, nobody).select("player_id", rating="value") for one in (old, new))
    return moves_between(*sides)


def _moved(name: str) -> pl.Expr:
    return pl.col(f"{name}_before").ne_missing(pl.col(f"{name}_after"))


def _stacked(label: str, frames: Frames) -> pl.DataFrame:
    """Joins frames into one, whose first column says which each row came from."""
    filled = ((name, frame) for name, frame in frames.items() if len(frame))
    labelled = [frame.select(pl.lit(name).alias(label), pl.all()) for name, frame in filled]
    return pl.concat(labelled) if labelled else pl.DataFrame()


def _players(moves: pl.DataFrame, name: str) -> int:
    return moves.filter(_moved(name))["player_id"].n_unique() if len(moves) else 0


def _largest(moves: pl.DataFrame, name: str, *ties: pl.Expr) -> pl.DataFrame:
    """Sorts moves by size, and keeps a player's largest among the boards of one name.

    Boards and modes have their own units, so they take turns, as do gains and losses. The moves of
    players who came or went count last.
    """
    if moves.is_empty():
        return moves
    change = pl.col(f"{name}_after") - pl.col(f"{name}_before")
    unit = pl.nth(0).str.split(":").list.slice(0, 4).list.last()  # a board's name, or a mode
    moves = moves.filter(_moved(name))
    moves = moves.sort(-change.abs(), pl.nth(1, 2), *ties, nulls_last=True, maintain_order=True)
    moves = moves.filter(pl.struct(unit, "player_id").is_first_distinct())
    turn = pl.int_range(pl.len()).over(unit, (change > 0).alias("is_gain"))
    return moves.sort(change.is_null(), turn, maintain_order=True)


def _changed_rows(before: View, after: View) -> pl.DataFrame:
    def counted(view: View) -> Ints:
        heads = (plays["offset"][plays["head"]] for _, plays in view.plays())
        return np.concatenate([np.zeros(0, np.int64), *heads])

    columns = {"offset": pl.Int64, "kind": pl.Int8, "match_id": pl.String, "player": pl.UInt32}
    offsets = pl.Series(np.setxor1d(counted(before), counted(after)))
    is_changed = pl.col("offset").is_in(offsets.implode())
    segments = after.ladder.history.segments
    rows = (segment.frame([*columns]).filter(is_changed) for segment in segments)
    return pl.concat([pl.DataFrame(schema=columns), *rows])


def _prominence(ladder: Ladder, board: BoardId) -> tuple[bool, str, bool, int]:
    """Is highest for the first global board of the latest season."""
    names = list(ladder.timeline.latest.boards)
    place = names.index(board.name) if board.name in names else len(names)
    return "/" not in board.span, board.span, board.region == GLOBAL, -place


def _adjustments(ladder: Ladder, player_ids: set[str]) -> Rows:
    theirs = (one for one in ladder.adjustments() if one.entry.body["player_id"] in player_ids)
    return [{"offset": one.offset, **one.entry.body, "reason": one.entry.reason} for one in theirs]


def _stranded(ladder: Ladder) -> int:
    count = 0
    for effect in ladder.adjustments():
        adjustment = effect.entry.body
        board = ladder.timeline.board_names.get(adjustment["board"]) or adjustment["board"]
        address = Address.of_span("", adjustment["season"], GLOBAL, board)
        try:
            address.resolve(ladder.timeline.outlines, adjustment["at"])
        except NotFound:
            count += 1
    return count
