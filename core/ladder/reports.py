"""Reports as history keeps them: a row for each participant.

A *report* is one entry about a match: a result, a correction or a void. A void has one row, for
nobody, at the time it was recorded.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from ..entries import Entry
from ..match import OUTCOMES, Match, Participant
from .names import Names
from .outcomes import NO_OUTCOME, NO_PLACE, NO_SCORE, with_outcomes

KINDS = ("result", "correction", "void")
RESULT, CORRECTION, VOID = range(len(KINDS))
MATCH_ORDER = ("ended_at", "match_id", "offset")

_PARTICIPANT = {
    "player_id": pl.String,
    "team": pl.String,
    "place": pl.Int32,
    "outcome": pl.Int32,  # an index into OUTCOMES
    "score": pl.Float64,
    "left": pl.Boolean,
}

# Reports as they come off the ledger, a row each.
REPORT_SCHEMA = pl.Schema(
    {
        "offset": pl.Int64,
        "kind": pl.Int8,
        "id": pl.Binary,
        "batch": pl.Binary,
        "match_id": pl.String,
        "mode": pl.String,
        "region": pl.String,
        "started_at": pl.Int64,
        "ended_at": pl.Int64,
        "team_scores": pl.Boolean,
        "participants": pl.List(pl.Struct(_PARTICIPANT)),
    }
)


def void_report(offset: int, entry: Entry) -> dict[str, Any]:
    return {
        "offset": offset,
        "kind": VOID,
        "id": entry.id,
        "batch": entry.batch,
        "match_id": entry.body["match_id"],
        "ended_at": entry.recorded_at,
        "team_scores": False,
        "participants": [{"left": False}],
    }


def thousandths(number: pl.Expr) -> pl.Expr:
    """Exact also for whole numbers so large that a float cannot hold their thousandths."""
    whole = number.cast(pl.Int64)
    return whole * 1000 + ((number - whole) * 1000).round().cast(pl.Int64)


def to_rows(reports: pl.DataFrame, players: Names, labels: Names) -> pl.DataFrame:
    """Participations in match order, with players, modes and regions interned."""
    reports = reports.drop("batch").sort(MATCH_ORDER)
    reports = reports.with_columns(labels.codes(reports["mode"]), labels.codes(reports["region"]))
    flat = reports.explode("participants").unnest("participants").rechunk()
    rows = flat.with_columns(
        head=pl.col("offset").ne_missing(pl.col("offset").shift()),
        player=players.codes(flat["player_id"]),
        stated_place=pl.col("place").fill_null(NO_PLACE),
        stated_outcome=(pl.col("outcome") + 1).fill_null(NO_OUTCOME).cast(pl.Int8),
        score=thousandths(pl.col("score")).fill_null(NO_SCORE),
    )
    return with_outcomes(rows.drop("player_id", "place", "outcome"))


def to_matches(rows: pl.DataFrame, players: Names, labels: Names) -> Iterator[tuple[Any, Match]]:
    """Each report's first row, and its match as it was reported."""
    named = rows.with_columns(
        player=players.names(rows["player"]),
        mode=labels.names(rows["mode"]),
        region=labels.names(rows["region"]),
    )
    for _, group in groupby(named.iter_rows(named=True), itemgetter("offset")):
        seats = list(group)
        match: Match = {
            "match_id": seats[0]["match_id"],
            "mode": seats[0]["mode"],
            "region": seats[0]["region"] or None,
            "started_at": seats[0]["started_at"],
            "ended_at": seats[0]["ended_at"],
            "team_scores": seats[0]["team_scores"],
            "participants": [_participant(row) for row in seats if row["player"]],
        }
        yield seats[0], match


def _participant(row: dict[str, Any]) -> Participant:
    return {
        "player_id": row["player"],
        "team": row["team"],
        "place": row["stated_place"] or None,
        "outcome": OUTCOMES[row["stated_outcome"] - 1] if row["stated_outcome"] else None,
        "score": None if row["score"] == NO_SCORE else row["score"] / 1000,
        "left": row["left"],
    }
