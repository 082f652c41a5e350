"""The rows in which a ladder differs from what it was at an earlier offset."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import polars as pl

from ..address import BoardId
from ..ladder.ladder import Ladder
from ..ladder.listing import SHOWN_ID, TABLE_SCHEMA
from ..ladder.segment import STATE, Block, Segment
from .participations import SCHEMA, participations
from .view import View

# `part` tells apart the rows that share the rest of a key: those of seeds, and of erased players.
PARTICIPATION_KEY = ("match_id", "player_id", "part")
STANDING_KEY = ("board", "group", "player_id", "part")
PARTICIPATIONS = pl.Schema({**SCHEMA, "part": pl.Int64})
STANDINGS = pl.Schema({"board": pl.String, "group": pl.String, **TABLE_SCHEMA, "part": pl.Int64})
_SEATS = 1000  # in one seed, at most


class Changed(NamedTuple):
    """Holds rows that are no more, and rows that are new. One that has changed is in both."""

    old: pl.DataFrame
    new: pl.DataFrame


def participation_rows(view: View, offsets: pl.Series | None = None) -> Iterator[pl.DataFrame]:
    """Yields those of a view, or only those of the reports at some offsets."""
    wanted = None if offsets is None else lambda plays: np.isin(plays["offset"], offsets.to_numpy())
    turn = pl.int_range(pl.len(), dtype=pl.Int64).over("offset", "player_id")
    of_a_seed = pl.when(pl.col("match_id").is_null()).then(pl.col("offset") * _SEATS).otherwise(0)
    is_plain = not view.ladder.moderation.erased
    return (
        one.with_columns(part=(0 if is_plain else turn) + of_a_seed)
        for one in participations(view, wanted)
    )


def standing_rows(game: str, ladder: Ladder, board: BoardId) -> pl.DataFrame:
    table = ladder.boards.held_table(board)
    number = pl.col("player_id").str.extract(r"^ (\d+) ").cast(pl.Int64) + 1  # of its erasure
    table = table.with_columns(
        SHOWN_ID, board=pl.lit(board.address(game)), part=number.fill_null(0)
    )
    return pl.concat([STANDINGS.to_frame(), table], how="diagonal")


def changed_participations(before: Ladder, after: Ladder) -> Iterator[Changed]:
    """`after` must have grown out of a copy of `before`. What they still share is not read."""
    is_relabelled = _labelling(before) != _labelling(after)
    for between_ms, offsets in _changed_reports(before, after, is_relabelled):
        views = (View(one, between_ms=between_ms) for one in (before, after))
        yield _without_common(*(pl.concat(participation_rows(one, offsets)) for one in views))


def changed_boards(before: Ladder, after: Ladder) -> list[BoardId]:
    """`after` must have grown out of a copy of `before` that had forgotten its changes."""
    if after.boards.is_reshaped or _labelling(before) != _labelling(after):
        return sorted({*before.boards.ids(), *after.boards.ids()})
    return sorted(one.board for one in after.boards.touched())


def changed_standings(game: str, before: Ladder, after: Ladder, board: BoardId) -> Changed:
    with ThreadPoolExecutor(2) as pool:  # ranking a long board is most of a small export's time
        return _without_common(
            *pool.map(lambda one: standing_rows(game, one, board), (before, after))
        )


def _labelling(ladder: Ladder) -> object:
    """Returns all that can change a row without changing its segment."""
    rules, moderation = ladder.timeline.recorded(), ladder.moderation
    return rules, moderation.erasures, moderation.aliases, moderation.approved_results()


def _changed_reports(
    before: Ladder, after: Ladder, is_all: bool
) -> Iterator[tuple[tuple[int, int], pl.Series | None]]:
    """Yields the time of each segment that has changed, and the offsets of its changed reports."""
    columns = ["offset", "player", "ended_at", *STATE]
    for segment in after.history.segments:
        between_ms = segment.first_ms, segment.last_ms + 1
        earlier = list(before.history.between(*between_ms))
        if is_all:
            yield between_ms, None
        elif not (len(earlier) == 1 and _is_same(earlier[0], segment)):
            rows = pl.concat(one.frame(columns) for one in (*earlier, segment))
            rows = rows.filter("counted", pl.col("ended_at").is_between(*between_ms, "left"))
            if len(differing := rows.filter(rows.hash_rows().is_unique())):
                times_ms = differing["ended_at"].sort()
                yield (times_ms[0], times_ms[-1] + 1), differing["offset"].unique()


def _is_same(one: Segment, other: Segment) -> bool:
    """Reports are only ever added, so as many rows in the same time are the same rows."""
    is_alike = (one.rows, one.first_ms, one.last_ms) == (other.rows, other.first_ms, other.last_ms)
    return is_alike and _is_equal(one.state, other.state)


def _is_equal(one: Block, other: Block) -> bool:
    if isinstance(one, pl.DataFrame) and isinstance(other, pl.DataFrame):
        return one.equals(other)
    return one is other


def _without_common(old: pl.DataFrame, new: pl.DataFrame) -> Changed:
    """A report's stats and tags never change, so its offset stands for them."""
    plain = [name for name, kind in new.schema.items() if not isinstance(kind, pl.Map)]
    ours, theirs = (one.select(plain).hash_rows() for one in (old, new))
    return Changed(
        old.filter(~ours.is_in(theirs.implode())), new.filter(~theirs.is_in(ours.implode()))
    )
