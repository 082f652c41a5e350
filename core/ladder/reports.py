"""Reports as history keeps them: a row for each participant.

A *report* is one entry about a match: a result, a correction or a void. A void has one row, for
nobody, at the time it was recorded; any `after` is its `started_at`.
A seed is kept as a report too, of a match of its own.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from ..entries import Entry
from ..match import OUTCOMES, Match, Participant, shared_tags
from .details import DETAILS, as_dict, has_any
from .names import CLAN, Names
from .outcomes import NO_OUTCOME, NO_PLACE, NO_SCORE, with_outcomes
from .segment import REPORTED, SEED_COLUMNS

KINDS = ("result", "correction", "void", "seed")
RESULT, CORRECTION, VOID, SEED = range(len(KINDS))
MATCH_ORDER = ("ended_at", "sequence", "match_id", "offset")
_NOT_IN_ROWS = ("batch", "based_on", "participants", "tags", "seed")

_PARTICIPANT = {
    "player_id": pl.String,
    "team": pl.String,
    "place": pl.Int32,
    "outcome": pl.Int32,  # an index into OUTCOMES
    "score": pl.Float64,
    "left": pl.Boolean,
    "clan": pl.String,
    "verified": pl.Boolean,
    **DETAILS,
}

_SEEDED = {"player_id": pl.String} | dict.fromkeys(
    ("rating", "uncertainty", "volatility", "games"), pl.Float64
)

# Reports as they come off the ledger, a row each.
REPORT_SCHEMA = pl.Schema(
    {
        "offset": pl.Int64,
        "kind": pl.Int8,
        "id": pl.Binary,
        "batch": pl.Binary,
        "based_on": pl.Binary,
        "verdict": pl.Int8,  # an index into VERDICTS
        "match_id": pl.String,
        "mode": pl.String,
        "region": pl.String,
        "started_at": pl.Int64,
        "ended_at": pl.Int64,
        "sequence": pl.Int64,
        "team_scores": pl.Boolean,
        "participants": pl.List(pl.Struct(_PARTICIPANT)),
        "tags": DETAILS["tags"],
    }
)


def seed_report(offset: int, first_offset: int, entry: Entry) -> pl.DataFrame:
    """Makes a seed's report. Its name sorts after earlier seeds of its time, before matches."""
    seed, players = entry.body, pl.DataFrame(entry.body["players"], _SEEDED)
    seat: dict[str, Any] = {name: pl.lit(None, dtype) for name, dtype in _PARTICIPANT.items()}
    seat |= {"player_id": pl.col("player_id"), "team": pl.lit("seed"), "left": pl.lit(False)}
    given: dict[str, Any] = dict(zip(SEED_COLUMNS, list(_SEEDED)[1:], strict=True))
    report = void_report(offset, entry._replace(body={"match_id": f"\0{first_offset:020}"}))
    report |= {"kind": SEED, "mode": seed["mode"], "ended_at": seed["at"]}
    lists = players.select(
        participants=pl.struct(**seat).implode(), seed=pl.struct(**given).implode()
    )
    return pl.DataFrame([report], REPORT_SCHEMA).with_columns(lists)


def void_report(offset: int, entry: Entry) -> dict[str, Any]:
    return {
        "offset": offset,
        "kind": VOID,
        "id": entry.id,
        "batch": entry.batch,
        "based_on": entry.based_on,
        "verdict": 0,
        "match_id": entry.body["match_id"],
        "started_at": entry.body.get("after"),
        "ended_at": entry.recorded_at,
        "team_scores": False,
        "participants": [{"left": False}],
    }


def thousandths(number: pl.Expr) -> pl.Expr:
    """Converts exactly, also whole numbers so large that a float cannot hold their thousandths."""
    whole = number.cast(pl.Int64)
    return whole * 1000 + ((number - whole) * 1000).round().cast(pl.Int64)


def to_rows(
    reports: pl.DataFrame, players: Names, labels: Names, lower_wins: pl.Expr | None = None
) -> pl.DataFrame:
    """Returns participations in match order, with players, modes and regions interned.

    It flattens the lists before it sorts them, since moving nested columns is slow.
    """
    order = reports.select(pl.arg_sort_by(MATCH_ORDER)).to_series().to_numpy()
    sizes = reports["participants"].list.len().to_numpy().astype(np.int64)
    shifts = (np.cumsum(sizes) - sizes)[order] - (np.cumsum(sizes[order]) - sizes[order])
    of_row = np.repeat(order, sizes[order])
    seats = np.repeat(shifts, sizes[order]) + np.arange(len(of_row))

    shared = {one.name: one for one in reports if one.name not in _NOT_IN_ROWS}
    shared |= {name: labels.codes(shared[name]) for name in ("mode", "region")}
    own = {one.name: one for one in reports["participants"].explode().struct.unnest()}
    own["clan"] = players.codes(CLAN + own["clan"]).alias("clan")
    used = (one for one in own.values() if one.name not in DETAILS or has_any(one))
    flat = pl.DataFrame(shared)[of_row].hstack(pl.DataFrame(list(used))[seats])
    if has_any(reports["tags"]):
        tags = reports["tags"].gather(of_row)
        flat = flat.with_columns(tags=pl.concat_list(tags, "tags") if "tags" in flat else tags)
    rows = with_results(flat.rechunk(), players, lower_wins)
    if "seed" in reports:
        is_seed = rows["kind"] == SEED
        at = pl.select(pl.when(is_seed).then(is_seed.cum_sum() - 1)).to_series()
        given = reports["seed"].gather(order).drop_nulls().explode().gather(at).struct.unnest()
        rows = rows.hstack(given).with_columns(pl.col("ratable") | is_seed)
    return rows


def with_results(flat: pl.DataFrame, players: Names, lower_wins: pl.Expr | None) -> pl.DataFrame:
    """Interns the players of reported participations, and adds how each of them did."""
    rows = flat.with_columns(
        head=pl.col("offset").ne_missing(pl.col("offset").shift()),
        player=players.codes(flat["player_id"]),
        stated_place=pl.col("place").fill_null(NO_PLACE),
        stated_outcome=(pl.col("outcome") + 1).fill_null(NO_OUTCOME).cast(pl.Int8),
        score=thousandths(pl.col("score")).fill_null(NO_SCORE),
    )
    return with_outcomes(rows.drop("player_id", "place", "outcome"), lower_wins)


def is_within(ranges: list[range]) -> pl.Expr:
    """Tests whether a report took effect in one of these ranges."""
    tests = (pl.col("position").is_between(one.start, one.stop, "left") for one in ranges)
    return pl.any_horizontal(pl.col("position") < 0, *tests)


def as_decimal(thousandths: pl.Expr) -> pl.Expr:
    return thousandths.cast(pl.Decimal(38, 3)) / 1000


def to_matches(rows: pl.DataFrame, players: Names, labels: Names) -> Iterator[tuple[Any, Match]]:
    """Yields each report's first row, and its match as it was reported."""
    reported = rows[REPORTED].fill_null(rows["player"]) if REPORTED in rows else rows["player"]
    named = rows.with_columns(
        player=players.names(reported),
        clan=players.names(rows["clan"]).str.strip_prefix(CLAN),
        mode=labels.names(rows["mode"]),
        region=labels.names(rows["region"]),
    )
    for _, group in groupby(named.iter_rows(named=True), itemgetter("offset")):
        seats = list(group)
        participants = [_participant(row) for row in seats if row["player"]]
        match: Match = {
            "match_id": seats[0]["match_id"],
            "mode": seats[0]["mode"],
            "region": seats[0]["region"] or None,
            "started_at": seats[0]["started_at"],
            "ended_at": seats[0]["ended_at"],
            "team_scores": seats[0]["team_scores"],
            "participants": participants,
            "sequence": seats[0]["sequence"],
            "tags": shared_tags(participants) if participants else {},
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
        "clan": row["clan"] or None,
        "verified": row["verified"],
        "stats": as_dict(row.get("stats")),
        "tags": as_dict(row.get("tags")),
    }
