"""The cases of a ladder: held results, results in conflict, and flagged players."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

from ..entries import Finding
from ..ladder.docket import Docket
from ..ladder.ladder import Ladder
from ..ladder.precedence import HELD
from ..ladder.reports import CORRECTION, RESULT
from ..times import to_text

ERASED = "(erased)"


class Case(NamedTuple):
    case: str
    kind: str  # held, conflict or flag
    state: str  # open, approved or rejected
    match_id: str  # of a flag: the latest match that raised it
    players: list[str]  # those with findings first
    why: str
    reported: list[dict[str, Any]]  # of a result: each player's part in it
    corrected: list[dict[str, Any]]  # the same, of a correction that would count in its place
    findings: list[dict[str, Any]]  # of a flag: the latest few
    reviews: list[dict[str, Any]]


def cases(ladder: Ladder) -> list[Case]:
    """Oldest first."""
    docket, found = ladder.docket, []
    suspects = docket.held | docket.conflicts
    if reports := {one.offset: one.match for one in ladder.reports(list(suspects.values()))}:
        is_first = (pl.col("kind") == RESULT) & ~pl.col("is_reverted")
        is_first &= is_first.cum_sum().over("match_id") == 1
        decided = ladder.decided(list(suspects.values()))
        corrections = dict(decided.filter("prevails", kind=CORRECTION)["match_id", "offset"].rows())
        rows = decided.filter(pl.col("is_conflict") | (is_first & (pl.col("verdict") == HELD)))
        for offset, match_id, is_conflict in rows["offset", "match_id", "is_conflict"].iter_rows():
            findings = [(match_id, one) for one in docket.findings.get(offset, ())]
            case = _case(
                docket, str(offset), "conflict" if is_conflict else "held", match_id, findings
            )
            reported, corrected = (
                masked(reports[at]["participants"], docket.erased) if at in reports else []
                for at in (offset, corrections.get(match_id, -1))
            )
            players = _unique([*case.players, *(one["player_id"] for one in reported)])
            found.append(case._replace(players=players, reported=reported, corrected=corrected))
    for player_id in docket.suspicions.keys() - docket.erased:
        for flag in docket.flags(player_id):
            findings = [(one.match_id, one.finding) for one in flag[-5:]]
            found.append(_case(docket, flag[0].case, "flag", flag[-1].match_id, findings))
    return sorted(found, key=lambda one: tuple(map(int, one.case.split("."))))


def masked(value: Any, erased: set[str]) -> Any:
    """Plain data, with each erased id replaced."""
    if isinstance(value, dict):
        return {
            name: masked(one, erased) if name in _ID_FIELDS else one for name, one in value.items()
        }
    if isinstance(value, list):
        return [masked(one, erased) for one in value]
    return ERASED if isinstance(value, str) and value in erased else value


_ID_FIELDS = ("player_id", "players", "teams", "tickets", "members")


def _case(
    docket: Docket, case: str, kind: str, match_id: str, findings: list[tuple[str, Finding]]
) -> Case:
    told = [
        {"match_id": its_match, "player_id": one["player_id"], "vote": round(one["vote"], 3)}
        | {
            part: {reading["name"]: reading["value"] for reading in one[part]}
            for part in ("limits", "signals")
        }
        for its_match, one in findings
    ]
    told = masked(told, docket.erased)
    why = ["it differs from an earlier result"] * (kind == "conflict")
    why += _unique(f"{name} {value:.10g}" for one in told for name, value in one["limits"].items())
    why += _unique(name for one in told for name, value in one["signals"].items() if value >= 0.3)
    reviews = [
        {
            "offset": offset,
            "decision": entry.body["decision"],
            "at": to_text(entry.recorded_at),
            "actor": entry.actor,
            "reason": entry.reason,
        }
        for _, offset, entry in docket.reviews.get(case, ())
    ]
    players = _unique(one["player_id"] for one in told if one["player_id"])
    return Case(
        case, kind, docket.state(case), match_id, players, ", ".join(why), [], [], told, reviews
    )


def _unique(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))
