"""Turns limits and signals into a verdict."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ..entries import Finding, Reading, Verdict
from ..errors import Unsafe
from ..match import Match
from ..rules import ModeSettings
from .rules import SIGNALS, THRESHOLDS, Integrity

_OF_A_SCORE = "highest_score", "lowest_score", "points_per_minute"

Signal = Callable[[Match, str], float]  # of a match and one of its players
Readings = Mapping[str, Mapping[str, float]]  # by player, then by name
Limits = dict[str | None, list[Reading]]  # those broken by each player; None is the match itself


@dataclass(slots=True)
class Evidence:
    """Holds what speaks against one result."""

    mode: str
    limits: Limits = field(default_factory=dict)
    own: Readings = field(default_factory=dict)  # of the team's own signals
    readings: dict[str, Mapping[str, float]] = field(default_factory=dict)  # of the detector


def broken_limits(match: Match, now_ms: int, mode: ModeSettings) -> Limits:
    """Returns the hard limits that a result breaks."""
    broken, minutes, rules = {}, None, mode.integrity
    if match["started_at"] is not None:
        minutes = (match["ended_at"] - match["started_at"]) / 60_000
    limits = _limits_of_match(match, minutes, now_ms, rules)
    if limits := limits + _limits_of_sides(match, mode):
        broken[None] = limits
    of_score = rules.highest_score, rules.lowest_score, rules.points_per_minute
    for one in match["participants"] if rules.stats or of_score != (None, None, None) else ():
        limits = _limits_of_number(one["score"], minutes, of_score, _OF_A_SCORE)
        if limits := limits + _limits_of_stats(one["stats"], minutes, rules):
            broken[one["player_id"]] = limits
    return broken


def suspects(readings: pl.DataFrame, rules: Callable[[str], Integrity]) -> Iterator[dict[str, Any]]:
    """Yields those rows of the detector's readings that could lead to a finding."""
    for (mode,), rows in readings.partition_by("mode", as_dict=True).items():
        its = rules(mode)
        built_in = sum(its.weight(name) * rows[name].to_numpy() for name in SIGNALS)
        most = built_in + sum(map(its.weight, its.signals))  # should a team's own all be at 1
        is_suspect = (most >= its.flag_at) | (rows["overlap_s"].to_numpy() > its.overlap_s)
        for name in THRESHOLDS:
            is_suspect |= rows[name].to_numpy() > 0
        yield from rows[np.flatnonzero(is_suspect)].iter_rows(named=True)


def judged(evidence: Evidence, rules: Integrity) -> tuple[Verdict, list[Finding]]:
    """Returns a result's verdict, and the findings behind it."""
    broken, readings, own = evidence.limits, evidence.readings, evidence.own
    findings = [_finding(None, broken[None], {}, {}, rules)] if None in broken else []
    for player_id in sorted(filter(None, {*broken, *readings, *own})):
        limits, values, passed = [*broken.get(player_id, ())], {}, {}
        if player_id in readings:
            values = {name: readings[player_id][name] for name in SIGNALS}
            passed = {name: count for name in THRESHOLDS if (count := readings[player_id][name])}
            if (overlap_s := readings[player_id]["overlap_s"]) > rules.overlap_s:
                limits.append(Reading(name="overlap_s", value=overlap_s))
        values |= own.get(player_id, {})
        if limits or passed or _vote(values, rules) >= rules.flag_at:
            findings.append(_finding(player_id, limits, values, passed, rules))
    is_held = any(one["limits"] or one["vote"] >= rules.hold_at for one in findings)
    return "held" if is_held else "flagged" if findings else "accepted", findings


def _finding(
    player_id: str | None,
    limits: list[Reading],
    values: dict[str, float],
    passed: dict[str, float],
    rules: Integrity,
) -> Finding:
    """`passed` has the counts that are past their thresholds, which stand among the signals."""
    vote = _vote(values, rules)
    return Finding(
        player_id=player_id,
        limits=limits,
        vote=vote,
        signals=[
            Reading(name=name, value=round(value, 3)) for name, value in (values | passed).items()
        ],
        is_flagged=bool(passed) or vote >= rules.flag_at,
    )


def _vote(values: dict[str, float], rules: Integrity) -> float:
    return sum((rules.weight(name) * value for name, value in values.items()), 0.0)


def _limits_of_match(
    match: Match, minutes: float | None, now_ms: int, rules: Integrity
) -> list[Reading]:
    limits, ahead_s = [], (match["ended_at"] - now_ms) / 1000
    if ahead_s > rules.future_s:
        limits.append(Reading(name="future_s", value=ahead_s))
    is_forfeit = rules.shortest_s and any(one["left"] for one in match["participants"])
    if minutes is not None and 60 * minutes < (rules.shortest_s or 0) and not is_forfeit:
        limits.append(Reading(name="shortest_s", value=60 * minutes))
    return limits


def _limits_of_sides(match: Match, mode: ModeSettings) -> list[Reading]:
    """A match may be short of players, but may not have more than its mode seats.

    A leaver does not count, since a substitute may have had their seat.
    """
    if not (seats := mode.seats):
        return []
    sizes: dict[str | int, int] = {}
    for seat, one in enumerate(match["participants"]):
        side = one["team"] or seat
        sizes[side] = sizes.get(side, 0) + (not one["left"])
    limits = [Reading(name="teams", value=len(sizes))] if len(sizes) > len(seats) else []
    for size, most in zip(sorted(sizes.values(), reverse=True), seats, strict=False):
        if size > most:
            return [*limits, Reading(name="team_size", value=size)]
    return limits


def _limits_of_stats(
    stats: dict[str, float], minutes: float | None, rules: Integrity
) -> list[Reading]:
    limits = []
    for name, its in rules.stats.items():
        names = [f"stats.{name}.{limit}" for limit in ("highest", "lowest", "per_minute")]
        bounds = its.highest, its.lowest, its.per_minute
        limits += _limits_of_number(stats.get(name), minutes, bounds, names)
    return limits


def _limits_of_number(
    value: float | None, minutes: float | None, bounds: Sequence[float | None], names: Sequence[str]
) -> list[Reading]:
    """`bounds` and `names` are those of the highest value, the lowest, and the most a minute."""
    if value is None:
        return []
    limits, (highest, lowest, per_minute) = [], bounds
    if highest is not None and value > highest:
        limits.append(Reading(name=names[0], value=value))
    if lowest is not None and value < lowest:
        limits.append(Reading(name=names[1], value=value))
    if per_minute and minutes is not None and (rate := value / max(minutes, 1 / 60)) > per_minute:
        limits.append(Reading(name=names[2], value=rate))
    return limits


def own_readings(match: Match, signals: Mapping[str, Signal]) -> Readings:
    """Runs a team's own signals. Raises `Unsafe` if one fails, so nothing passes unchecked."""
    if not signals or any(one["left"] for one in match["participants"]):
        return {}
    return {
        player_id: {name: _own(name, signal, match, player_id) for name, signal in signals.items()}
        for player_id in (one["player_id"] for one in match["participants"])
    }


def _own(name: str, signal: Signal, match: Match, player_id: str) -> float:
    where = f"the signal {name!r}, on match {match['match_id']!r},"
    try:
        value = float(signal(deepcopy(match), player_id))
    except Exception as error:
        raise Unsafe(f"{where} raised {error!r}") from error
    if not 0 <= value <= 1:
        raise Unsafe(f"{where} gave {value}, which is not between 0 and 1")
    return value
