"""Decides which report of a match counts."""

import polars as pl

from .history import History
from .reports import RESULT, VOID

_COLUMNS = ("match_id", "id", "kind", "position", "offset", "ended_at", "head", "counts")


def admit(history: History, rows: pl.DataFrame) -> pl.DataFrame:
    """Put reports that took effect after all of history into it.

    The first report of an id is kept and the others are duplicates. Of a match's reports the last
    correction or void stands, or else the first result. Returns the `match_id` and `offset` of
    each new result that lost to a different one.
    """
    rows = rows.with_columns(counts=pl.col("kind") != VOID)
    heads = rows.select(_COLUMNS).filter("head")
    is_contested, times_ms = history.index.find(heads["match_id"])
    contested = heads.filter(is_contested)
    if contested.is_empty():
        history.insert(rows)
        return contested.select("match_id", "offset")

    known = history.reports(contested["match_id"], times_ms, _COLUMNS)
    reports = _decided(pl.concat([*known, contested]).filter("head"))
    is_new = pl.col("offset").is_in(contested["offset"].implode())
    overturned = reports.filter(~is_new, pl.col("counts") != pl.col("stands"))
    history.flip(overturned["offset"], overturned["ended_at"].to_numpy())

    duplicates = contested.join(reports, on="offset", how="anti")["offset"]
    losers = reports.filter(is_new, ~pl.col("stands"))
    rows = rows.filter(~pl.col("offset").is_in(duplicates.implode()))
    lost = pl.col("offset").is_in(losers["offset"].implode())
    history.insert(rows.with_columns(pl.col("counts") & ~lost))
    return losers.filter("is_second_result").select("match_id", "offset")


def _decided(reports: pl.DataFrame) -> pl.DataFrame:
    is_result, turn = pl.col("kind") == RESULT, pl.col("turn").cast(pl.Int64)
    authority = pl.when(is_result).then(-turn).otherwise(turn)
    return (
        reports.sort("position", "offset")
        .unique(["match_id", "id"], keep="first", maintain_order=True)
        .with_row_index("turn", offset=1)
        .with_columns(authority=authority)
        .with_columns(
            stands=(pl.col("authority") == pl.col("authority").max().over("match_id"))
            & (pl.col("kind") != VOID),
            is_second_result=is_result & (is_result.cum_sum().over("match_id") > 1),
        )
    )
