"""Finds who has entered the top of a board, or changed tier."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ..address import BoardId, BoardOutline
from .ladder import Ladder
from .listing import SHOWN_ID, Listing

# Each has `player_id`, `rank`, `group` (or ""), the least `top` that holds it, and `tier`.
Levels = dict[BoardId, pl.DataFrame]


def levels(ladder: Ladder) -> Levels:
    """Returns players' levels on the boards that have milestones or tiers, and are not over."""
    return {
        listing.board: _levels(listing)
        for listing in ladder.boards.listings()
        if listing.tally.board.milestones or listing.tally.board.tiers
        if not ladder.is_over(listing.board.span)
    }


def milestones(before: Levels, after: Levels) -> Iterator[tuple[BoardId, dict[str, Any]]]:
    has_entered = (pl.col("top") < pl.col("previous_top").fill_null(2**31 - 1)).fill_null(False)
    is_news = pl.col("top").is_not_null() | pl.col("tier").ne_missing(pl.col("previous_tier"))
    for board, now in after.items():
        was = before.get(board, now.clear())
        was = was.select("group", "player_id", previous_top="top", previous_tier="tier")
        rows = now.join(was, ["group", "player_id"], "left", maintain_order="left")
        rows = rows.with_columns(top=pl.when(has_entered).then("top")).drop("previous_top")
        for row in rows.filter(is_news).to_dicts():
            yield board, row


def _levels(listing: Listing) -> pl.DataFrame:
    rules = listing.tally.board
    table = listing.table(listing.listed() if rules.tiers else listing.best(max(rules.milestones)))
    tops = (pl.when(pl.col("rank") <= top).then(top) for top in sorted(rules.milestones))
    least_top = pl.coalesce(*tops, pl.lit(None, pl.Int32)).cast(pl.Int32)
    group, size = pl.lit(""), pl.len()
    if listing.has_groups:
        group, size = pl.col("group"), size.over("group")
    return table.select(
        SHOWN_ID, "rank", group=group, top=least_top, tier=_tier(rules.outline, size)
    )


def _tier(outline: BoardOutline, size: pl.Expr) -> pl.Expr:
    """Does what `BoardOutline.tier` does, for a whole board."""
    rank, score = pl.col("rank"), pl.col("score").cast(pl.Float64)
    value = {"rank": rank, "percentile": 100 * (rank - 1) / size}.get(outline.tiers_by, score)
    names = (
        pl.when(outline.is_within(value, float(limit))).then(pl.lit(name))
        for name, limit in outline.tiers
    )
    return pl.coalesce(*names, pl.lit(None, pl.String))
