"""Makes the rows of merged accounts and renamed modes those of their present names."""

from collections.abc import Mapping

import polars as pl

from ..timeline import Timeline
from .history import History
from .names import Names
from .segment import REPORTED


def with_aliases(rows: pl.DataFrame, aliases: Mapping[str, str], players: Names) -> pl.DataFrame:
    """Sets `player` to each account's present id, and keeps the reported one for a revert."""
    reported = rows[REPORTED].fill_null(rows["player"]) if REPORTED in rows else rows["player"]
    old, new = players.array(list(aliases)), players.array(list(aliases.values()))
    present = reported.replace(old.tolist(), new.tolist()).alias("player")
    if present.equals(reported):
        return rows.with_columns(present).drop(REPORTED, strict=False)
    return rows.with_columns(present, pl.when(present != reported).then(reported).alias(REPORTED))


def first_played_ms(history: History, codes: list[int]) -> int | None:
    """Returns the time of the first report of any of these players."""
    for segment in history.segments:
        if len(
            theirs := segment.frame(["player", "ended_at"]).filter(pl.col("player").is_in(codes))
        ):
            return theirs["ended_at"][0]
    return None


def mode_moves(old: Timeline, new: Timeline) -> dict[str, str]:
    """Returns the new name of each mode that a change of rules renames, or a revert names back."""
    return _moves(old.mode_names, new.mode_names, new.modes)


def board_moves(old: Timeline, new: Timeline) -> dict[str, str]:
    boards = {board for version in new.versions for board in version.rules.boards}
    return _moves(old.board_names, new.board_names, boards)


def _moves(old: Mapping[str, str], new: Mapping[str, str], in_use: set[str]) -> dict[str, str]:
    back = {later: name for name, later in old.items() if name in in_use and later not in in_use}
    return back | {name: later for name, later in new.items() if name not in old}
