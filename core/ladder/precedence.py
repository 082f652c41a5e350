"""Decides which report of a match counts."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ..entries import CONTENT_BYTES, VERDICTS
from ..rules_history import RulesHistory
from .history import History
from .reports import RESULT, SEED, VOID, is_within
from .segment import REPORTED

_OF_A_REPORT = "match_id", "id", "kind", "verdict", "position", "offset", "ended_at", "counts"
_COLUMNS = *_OF_A_REPORT, "started_at", "player", "head", "mode", "region"
CONTESTED = ("offset", "id", "match_id", "is_conflict")
HELD = VERDICTS.index("held")
_IS_THERE_TWICE = (pl.col("offset").cast(pl.Int64) * 2**32 + pl.col("player")).is_duplicated()


class Rulings(NamedTuple):
    """All that bears on a match besides its own reports."""

    rules_history: RulesHistory
    approved: dict[int, int]  # by the offset of a result, the position of its approval
    barred: list[int]  # players whose matches do not count
    scopes: Sequence[
        tuple[range, dict[str, int]]
    ] = ()  # of limited reverts, with their labels' codes

    def reverts(self) -> pl.Expr:
        """Tests whether a report is reverted. A limited revert takes all of a match's or none."""
        limited = (
            is_within([positions])
            & pl.all_horizontal(pl.col(name) == code for name, code in labels.items())
            .any()
            .over("match_id")
            for positions, labels in self.scopes
        )
        return pl.any_horizontal(is_within(self.rules_history.reverted), *limited)


def admit(
    history: History, rows: pl.DataFrame, rulings: Rulings
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Appends to history reports that took effect after all that it holds.

    Returns the rows that were not duplicates, and the `CONTESTED` columns of each new result
    that may be up for review.
    """
    rows = rows.with_columns(counts=pl.col("kind") != VOID)
    heads = rows["match_id", "offset", "verdict"].filter(rows["head"])
    has_others, times_ms = history.index.find(heads["match_id"])
    offsets = [heads["offset"].filter(has_others | (heads["verdict"] == HELD).to_numpy())]
    if rulings.barred:
        offsets.append(rows["offset"].filter(rows["player"].is_in(rulings.barred)))
    if REPORTED in rows:
        offsets.append(rows.filter(_IS_THERE_TWICE)["offset"])
    if not sum(map(len, offsets)):
        history.insert(rows)
        return rows, pl.DataFrame(schema=CONTESTED)

    is_contested = pl.col("offset").is_in(pl.concat(offsets).implode())
    contested = rows.select(_COLUMNS).filter(is_contested)
    known = history.reports(contested["match_id"].unique(), _COLUMNS, times_ms)
    reports = decided(pl.concat([*known, contested]), rulings)
    _overturn(history, reports.filter(~is_contested))

    kept = reports.filter(is_contested)
    rows = rows.filter(~is_contested | pl.col("offset").is_in(kept["offset"].implode()))
    lost = pl.col("offset").is_in(kept.filter(~pl.col("stands"))["offset"].implode())
    history.insert(rows.with_columns(pl.col("counts") & ~lost))
    return rows, kept.filter(kind=RESULT).select(CONTESTED)


def reconsider(history: History, has_changed: pl.Expr, rulings: Rulings) -> None:
    """Decides anew each match that has a row for which `has_changed` is true."""
    columns = sorted(set(has_changed.meta.root_names()))
    for segment in history.segments:
        is_there = segment.frame(columns).select(has_changed).to_series()
        if is_there.any():
            history.touch(segment.column("ended_at").filter(is_there)[0])
            match_ids = segment.column("match_id").filter(is_there).unique()
            _overturn(history, decided_reports(history, match_ids, rulings))


def decided_reports(history: History, match_ids: pl.Series, rulings: Rulings) -> pl.DataFrame:
    return decided(pl.concat(history.reports(match_ids, _COLUMNS)), rulings)


def decided(rows: pl.DataFrame, rulings: Rulings) -> pl.DataFrame:
    """Returns all the reports of some matches in order of effect, with whether each `stands`.

    The first report of an id is kept, and the others are duplicates. Among those not reverted, a
    match's result is the one approved last, or else its first. Its last correction or void
    outranks that, but not a void that spares it. Nothing stands while the result is held, or if a
    barred player is in it, or two accounts that have been merged.
    """
    is_barred = pl.col("player").is_in(rulings.barred) | _IS_THERE_TWICE
    is_barred &= pl.col("kind") != SEED
    is_live, turn = ~pl.col("is_reverted"), pl.col("turn").cast(pl.Int64)
    is_result = is_live & (pl.col("kind") == RESULT)
    is_approved = pl.col("offset").is_in(list(rulings.approved))
    approval = pl.col("offset").replace(rulings.approved)
    content = pl.when(is_result).then(pl.col("id").bin.slice(0, CONTENT_BYTES))
    is_void = pl.col("kind") == VOID
    first_end = pl.when(is_live & ~is_void).then("ended_at").min().over("match_id")
    spares = is_void & (first_end <= pl.col("started_at"))
    authority = (
        pl.when(is_result)
        .then(pl.when(is_approved).then(approval * 2**16 + turn).otherwise(-turn))
        .when(is_live & spares)
        .then(-(2**62))
        .when(is_live)
        .then(turn + 2**62)
    )
    of_results = pl.when(is_result).then("authority")
    is_the_result = is_result & (of_results == of_results.max().over("match_id"))
    is_clear = ~pl.col("has_barred") & ~pl.col("is_held")
    return (
        rows.with_columns(has_barred=is_barred.any().over("offset"))
        .filter("head")
        .sort("position", "offset")
        .unique(["match_id", "id"], keep="first", maintain_order=True)
        .with_row_index("turn", offset=1)
        .with_columns(is_reverted=rulings.reverts())
        .with_columns(authority=authority)
        .with_columns(
            prevails=is_live & (pl.col("authority") == pl.col("authority").max().over("match_id")),
            is_holding=is_the_result & (pl.col("verdict") == HELD) & ~is_approved,
            is_conflict=is_result & (content != content.first(ignore_nulls=True).over("match_id")),
        )
        .with_columns(is_held=pl.col("is_holding").any().over("match_id"))
        .with_columns(stands=pl.col("prevails") & ~is_void & is_clear)
    )


def _overturn(history: History, reports: pl.DataFrame) -> None:
    overturned = reports.filter(pl.col("counts") != pl.col("stands"))
    history.flip(overturned["offset"], overturned["ended_at"].to_numpy())
