"""Finds the operator's change that a new one builds on, so that a stale one can be refused.

Only operators' entries count here. They all come through one partition, so whoever sends a change
can work out whether it will be refused, however servers' results and sources' changes fall between.
"""

import polars as pl

from ..entries import OF_A_SOURCE
from ..rules_history import RulesHistory
from .history import History
from .reports import RESULT, is_within

UNCHANGED = b""  # stands for the change before the first
_COLUMNS = ("match_id", "id", "head", "kind", "position", "offset")


def latest_changes(
    history: History, rules_history: RulesHistory, match_ids: pl.Series
) -> pl.Series:
    """Returns the id of each match's latest import, correction or void that is not reverted."""
    times_ms = history.index.find(match_ids)[1]
    if not len(times_ms):
        return pl.repeat(UNCHANGED, len(match_ids), eager=True)
    is_a_change = (pl.col("kind") != RESULT) & ~pl.col("id").bin.starts_with(OF_A_SOURCE)
    is_an_operators = is_a_change | (pl.col("position") != pl.col("offset"))
    latest = (
        pl.concat(history.reports(match_ids, _COLUMNS, times_ms))
        .filter("head", is_an_operators, ~is_within(rules_history.reverted))
        .sort("position", "offset")
        .unique("match_id", keep="last")
    )
    found = match_ids.to_frame("match_id").join(latest, "match_id", "left", maintain_order="left")
    return found["id"].fill_null(UNCHANGED)
