"""What each system expects of a match, and how good those forecasts prove."""

import math

from ..arrays import Floats, Ints
from ..compiled import inner_kernel, kernel
from .glicko2 import SCALE, age
from .rate import carry
from .row import ELO, GLICKO2, TRUESKILL, Settings
from .sides import SIZE, TOTAL, VARIANCE, share, sum_sides

MATCHES, LOSS, DECIDED, RIGHT = range(4)


@inner_kernel
def chance(settings: Settings, sums: Floats, one: int, other: int) -> float:
    """Returns the share that one side can expect from another, by the system's own model."""
    size, other_size = sums[one, SIZE], sums[other, SIZE]
    if settings.system in (ELO, GLICKO2):
        lead = sums[one, TOTAL] / size - sums[other, TOTAL] / other_size
        variance = sums[one, VARIANCE] / size + sums[other, VARIANCE] / other_size
        scale = math.sqrt(SCALE**2 + 3 * variance / math.pi**2)  # with none, Elo's 400 / ln 10
        return 1 / (1 + math.exp(-lead / scale))
    lead = sums[one, TOTAL] - sums[other, TOTAL]
    variance = sums[one, VARIANCE] + sums[other, VARIANCE]
    if settings.system == TRUESKILL:
        variance += (size + other_size) * settings.beta**2
        return math.erfc(-lead / math.sqrt(2 * variance)) / 2
    return 1 / (1 + math.exp(-lead / math.sqrt(variance + 2 * settings.beta**2)))


@kernel
def score_forecasts(
    settings: Settings,
    rows: Floats,
    starts: Ints,
    side: Ints,
    rank: Ints,
    times_ms: Ints,
    sums: Floats,
    ranks: Ints,
    totals: Floats,
) -> None:
    """Adds up each match's log-loss, and the share of its decided pairs whose favourite won."""
    drift = 0.0 if settings.system in (ELO, GLICKO2) else settings.tau
    for match in range(len(starts) - 1):
        start, end = starts[match], starts[match + 1]
        sides = 0
        for i in range(start, end):
            ranks[side[i]] = rank[i]
            sides = max(sides, side[i] + 1)
            if settings.system == GLICKO2:
                age(settings, rows, i, times_ms[i])
        sum_sides(rows[start:end], side[start:end], sums[:sides], drift)
        _score_match(settings, sums, ranks, sides, totals)


@inner_kernel
def _score_match(settings: Settings, sums: Floats, ranks: Ints, sides: int, totals: Floats) -> None:
    loss, decided, right = 0.0, 0, 0.0
    for one in range(sides):
        for other in range(one):
            p = min(max(chance(settings, sums, one, other), 1e-15), 1 - 1e-15)
            took = share(ranks[one], ranks[other])
            loss -= took * math.log(p) + (1 - took) * math.log(1 - p)
            if took != 0.5:
                decided += 1
                right += 0.5 if p == 0.5 else took if p > 0.5 else 1 - took
    totals[MATCHES] += 1
    totals[LOSS] += loss / (sides * (sides - 1) / 2)
    if decided:
        totals[DECIDED] += 1
        totals[RIGHT] += right / decided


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
        if settings.system == GLICKO2:
            age(settings, rows, i, time_ms)
