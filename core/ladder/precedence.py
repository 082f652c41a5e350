"""Decides which report of a match counts."""

import polars as pl

from ..charter import Charter
from ..entries import CONTENT_BYTES
from .history import History
from .reports import RESULT, VOID, is_within

_COLUMNS = ("match_id", "id", "kind", "position", "offset", "ended_at", "counts")


def admit(history: History, rows: pl.DataFrame, charter: Charter) -> pl.DataFrame:
    """Put reports that took effect after all of history into it.

    Returns the `match_id` and `offset` of each new result that lost to a different one.
    """
    rows = rows.with_columns(counts=pl.col("kind") != VOID)
    heads = rows.select(_COLUMNS).filter(rows["head"])
    is_contested, times_ms = history.index.find(heads["match_id"])
    contested = heads.filter(is_contested)
    if contested.is_empty():
        history.insert(rows)
        return contested.select("match_id", "offset")

    known = history.reports(contested["match_id"], times_ms, [*_COLUMNS, "head"])
    known = [frame.filter("head").drop("head") for frame in known]
    reports = decided(pl.concat([*known, contested]), charter)
    is_new = pl.col("offset").is_in(contested["offset"].implode())
    _overturn(history, reports.filter(~is_new))

    duplicates = contested.join(reports, on="offset", how="anti")["offset"]
    losers = reports.filter(is_new, ~pl.col("stands"))
    rows = rows.filter(~pl.col("offset").is_in(duplicates.implode()))
    lost = pl.col("offset").is_in(losers["offset"].implode())
    history.insert(rows.with_columns(pl.col("counts") & ~lost))
    return losers.filter("is_conflict").select("match_id", "offset")


def reconsider(history: History, positions: list[range], charter: Charter) -> None:
    """Decide anew the matches that have a report at one of these positions."""
    for at in range(len(history.segments)):
        is_there = history.segments[at].frame(["position"]).select(is_within(positions)).to_series()
        if is_there.any():
            match_ids = history.segments[at].column("match_id").filter(is_there).unique()
            _overturn(history, decided_reports(history, match_ids, charter))


def decided_reports(history: History, match_ids: pl.Series, charter: Charter) -> pl.DataFrame:
    return decided(history.heads(match_ids, _COLUMNS), charter)


def decided(reports: pl.DataFrame, charter: Charter) -> pl.DataFrame:
    """All the reports of some matches, in turn, with whether each `stands`.

    The first report of an id is kept, and the others are duplicates. Of those that are not
    reverted, a match's last correction or void stands, or else its first result.
    """
    is_live, turn = ~pl.col("is_reverted"), pl.col("turn").cast(pl.Int64)
    is_result, authority = is_live & (pl.col("kind") == RESULT), pl.col("authority")
    content = pl.when(is_result).then(pl.col("id").bin.slice(0, CONTENT_BYTES))
    return (
        reports.sort("position", "offset")
        .unique(["match_id", "id"], keep="first", maintain_order=True)
        .with_row_index("turn", offset=1)
        .with_columns(is_reverted=is_within(charter.reverted))
        .with_columns(authority=pl.when(is_result).then(-turn).when(is_live).then(turn))
        .with_columns(
            stands=is_live
            & (authority == authority.max().over("match_id"))
            & (pl.col("kind") != VOID),
            is_conflict=is_result & (content != content.first(ignore_nulls=True).over("match_id")),
        )
    )


def _overturn(history: History, reports: pl.DataFrame) -> None:
    overturned = reports.filter(pl.col("counts") != pl.col("stands"))
    history.flip(overturned["offset"], overturned["ended_at"].to_numpy())
