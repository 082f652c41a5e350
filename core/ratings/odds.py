"""What each system expects of a match, and how good those forecasts prove."""

import math

from ..arrays import Floats, Ints
from ..compiled import kernel
from .glicko2 import SCALE, age
from .kalman import drift
from .rate import Room, carry
from .row import ELO, GLICKO2, KALMAN, TRUESKILL, VALUE, Settings
from .sides import SIZE, TOTAL, VARIANCE, share, sum_sides

EXPECTED, TAKEN = range(2)  # of a participation
LOSS, RIGHT = range(2)  # of a match
_EXPECTED, _TAKEN = 8, 9  # among the sums


@kernel
def chance(settings: Settings, sums: Floats, one: int, other: int) -> float:
    """Returns the share that one side can expect from another, by the system's own model."""
    size, other_size = sums[one, SIZE], sums[other, SIZE]
    if settings.system in (ELO, GLICKO2):
        lead = sums[one, TOTAL] / size - sums[other, TOTAL] / other_size
        variance = sums[one, VARIANCE] / size + sums[other, VARIANCE] / other_size
        scale = math.sqrt(SCALE**2 + 3 * variance / math.pi**2)  # with none, Elo's 400 / ln 10
        return 1 / (1 + math.exp(-lead / scale))
    if settings.system == KALMAN:
        lead = sums[one, TOTAL] / size - sums[other, TOTAL] / other_size
        variance = sums[one, VARIANCE] / size**2 + sums[other, VARIANCE] / other_size**2
        return math.erfc(-lead / math.sqrt(2 * (variance + settings.noise**2))) / 2
    lead = sums[one, TOTAL] - sums[other, TOTAL]
    variance = sums[one, VARIANCE] + sums[other, VARIANCE]
    if settings.system == TRUESKILL:
        variance += (size + other_size) * settings.beta**2
        return math.erfc(-lead / math.sqrt(2 * variance)) / 2
    return 1 / (1 + math.exp(-lead / math.sqrt(variance + 2 * settings.beta**2)))


@kernel
def forecast(
    settings: Settings,
    rows: Floats,
    advantage: Floats,
    starts: Ints,
    side: Ints,
    rank: Ints,
    times_ms: Ints,
    room: Room,
    shares: Floats,
    scores: Floats,
) -> None:
    """Takes the rows with which players began, and uses them up.

    It writes the share of the other sides that each player could expect, and that they took. For
    each match it writes the log-loss, and the share of its decided pairs whose favourite won.
    """
    for match in range(len(starts) - 1):
        start, end = starts[match], starts[match + 1]
        sides = 0
        for i in range(start, end):
            room.rank[side[i]] = rank[i]
            sides = max(sides, side[i] + 1)
            _age(settings, rows, i, times_ms[i])
            rows[i, VALUE] += advantage[i]
        sum_sides(rows[start:end], side[start:end], room.sums[:sides], match_drift(settings))
        _score_match(settings, room.sums, room.rank, sides, scores[match])
        for i in range(start, end):
            shares[i, EXPECTED] = room.sums[side[i], _EXPECTED] / (sides - 1)
            shares[i, TAKEN] = room.sums[side[i], _TAKEN] / (sides - 1)


@kernel
def _score_match(settings: Settings, sums: Floats, ranks: Ints, sides: int, scores: Floats) -> None:
    loss, decided, right = 0.0, 0, 0.0
    for one in range(sides):
        for other in range(one):
            p = min(max(chance(settings, sums, one, other), 1e-15), 1 - 1e-15)
            took = share(ranks[one], ranks[other])
            loss -= took * math.log(p) + (1 - took) * math.log(1 - p)
            for column, ours in ((_EXPECTED, p), (_TAKEN, took)):
                sums[one, column] += ours
                sums[other, column] += 1 - ours
            if took != 0.5:
                decided += 1
                right += 0.5 if p == 0.5 else took if p > 0.5 else 1 - took
    scores[LOSS] = loss / (sides * (sides - 1) / 2)
    scores[RIGHT] = right / decided if decided else math.nan


@kernel
def match_drift(settings: Settings) -> float:
    """Returns the deviation that a system adds at each match, and not over time."""
    return settings.tau if settings.caution else 0.0


@kernel
def _age(settings: Settings, rows: Floats, i: int, time_ms: int) -> None:
    if settings.system == GLICKO2:
        age(settings, rows, i, time_ms)
    elif settings.system == KALMAN:
        drift(settings, rows, i, time_ms)


@kernel
def team_odds(settings: Settings, sums: Floats, ends: Ints, odds: Floats) -> None:
    """Writes each side's chance to come first, from its odds against its match's first side."""
    start = 0
    for end in ends:
        total = 0.0
        for one in range(start, end):
            p = min(max(chance(settings, sums, one, start), 1e-9), 1 - 1e-9)
            odds[one] = p / (1 - p)
            total += odds[one]
        for one in range(start, end):
            odds[one] /= total
        start = end


@kernel
def as_of_now(settings: Settings, rows: Floats, time_ms: int) -> None:
    """Updates rows to those with which their players would start a match now."""
    for i in range(len(rows)):
        carry(settings, rows, i, time_ms)
        _age(settings, rows, i, time_ms)
