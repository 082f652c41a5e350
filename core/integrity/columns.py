"""The columns that the anomaly detector reads: a row for each participant of each result."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from ..entries import Entry
from ..ladder.reports import REPORT_SCHEMA, RESULT
from ..match import OUTCOMES

_OF_AN_ENTRY = "offset", "recorded_at", "has_loose_times"
_OF_A_MATCH = "match_id", "mode", "started_at", "ended_at", "sequence", "team_scores"
_OF_A_PLAYER = "player_id", "team", "place", "score", "left"
_FINGERPRINT = {"player_id": pl.String, "device": pl.Int64, "address": pl.Int64}
_OUTCOMES = {name: at for at, name in enumerate(OUTCOMES)}

# What the detector needs of a ledger, to give to `of_ledger`.
LEDGER_SCHEMA = pl.Schema(
    {**REPORT_SCHEMA, "recorded_at": pl.Int64, "has_loose_times": pl.Boolean}
    | {"fingerprints": pl.List(pl.Struct(_FINGERPRINT))}
)
Columns = dict[str, list[Any]]


def of_ledger(reports: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows of the results among a ledger's reports."""
    results, whose = reports.filter(kind=RESULT).drop("tags"), ["offset", "player_id"]
    results = results.with_columns(pl.col("has_loose_times").fill_null(False))
    prints = results["offset", "fingerprints"].explode("fingerprints").unnest("fingerprints")
    rows = results.explode("participants").unnest("participants")
    rows = rows.join(prints.unique(whose), whose, "left", maintain_order="left")
    return rows.select(*_OF_AN_ENTRY, *_OF_A_MATCH, *_OF_A_PLAYER, "outcome", "device", "address")


_SCHEMA = of_ledger(pl.DataFrame(schema=LEDGER_SCHEMA)).schema


def of_entries(results: Mapping[int, Entry]) -> Columns:
    """Returns the same of results that have no offset yet. Their keys stand in for that."""
    seats = [at for at, entry in results.items() for _ in entry.body["participants"]]
    entries = list(map(results.__getitem__, seats))
    matches = [entry.body for entry in entries]
    players = [one for entry in results.values() for one in entry.body["participants"]]
    known = {(at, one["player_id"]): one for at in results for one in results[at].fingerprints}
    columns: Columns = {name: [match[name] for match in matches] for name in _OF_A_MATCH}
    columns |= {name: [one[name] for one in players] for name in _OF_A_PLAYER}
    prints = list(map(known.get, zip(seats, columns["player_id"], strict=True)))
    return columns | {
        "offset": seats,
        "recorded_at": [entry.recorded_at for entry in entries],
        "has_loose_times": [entry.has_loose_times for entry in entries],
        "outcome": [_OUTCOMES.get(one["outcome"]) for one in players],
        **{name: [one and one[name] for one in prints] for name in ("device", "address")},
    }


def frame(columns: Columns) -> pl.DataFrame:
    return pl.DataFrame({name: columns[name] for name in _SCHEMA}, _SCHEMA)
