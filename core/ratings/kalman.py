"""A Kalman filter that learns from the margin, and from each player's own performance."""

import math

from ..arrays import Floats, Ints
from ..compiled import kernel
from ..times import DAY_MS
from .row import LAST_PLAYED, PERFORMANCE, SCORE, UNCERTAINTY, VALUE, Settings
from .sides import SIZE, TOTAL, VARIANCE, sum_sides

SIDE_SCORE, INNOVATION, SPREAD, COUNT, PERFORMANCES, VALUES = range(4, 10)
MOST_TYPICAL = 5.0  # no one result tells more than so many typical ones, or so many spreads


@kernel
def kalman(
    settings: Settings,
    lobby: Floats,
    terms: Floats,
    side: Ints,
    rank: Ints,
    sums: Floats,
    time_ms: int,
) -> None:
    """Takes each side's mean margin over the others for its lead in mean rating, plus noise.

    Players' errors are taken to be independent, so each row stays a mean and a deviation.
    """
    for i in range(len(lobby)):
        drift(settings, lobby, i, time_ms)
    sum_sides(lobby, side, sums, 0.0)
    for i in range(len(lobby)):
        sums[side[i], SIDE_SCORE] = terms[i, SCORE]
    others = len(rank) - 1
    for ours in range(len(rank)):
        innovation, variance = 0.0, 0.0
        for theirs in range(len(rank)):
            lead = sums[ours, TOTAL] / sums[ours, SIZE] - sums[theirs, TOTAL] / sums[theirs, SIZE]
            margin = sums[ours, SIDE_SCORE] - sums[theirs, SIDE_SCORE]
            innovation += (_observed(settings, rank[theirs] - rank[ours], margin) - lead) / others
            share = 1.0 if theirs == ours else 1 / others
            variance += share**2 * (
                sums[theirs, VARIANCE] / sums[theirs, SIZE] ** 2 + settings.noise**2 / 2
            )
        sums[ours, INNOVATION], sums[ours, SPREAD] = innovation, variance
    for i in range(len(lobby)):
        ours = side[i]
        _correct(lobby, i, 1 / sums[ours, SIZE], sums[ours, INNOVATION], sums[ours, SPREAD])
    if settings.performance_spread:
        _compare_teammates(settings, lobby, terms, side, sums)


@kernel
def drift(settings: Settings, lobby: Floats, i: int, time_ms: int) -> None:
    idle_days = (time_ms - lobby[i, LAST_PLAYED]) / DAY_MS
    grown = math.sqrt(lobby[i, UNCERTAINTY] ** 2 + idle_days * settings.tau**2)
    lobby[i, UNCERTAINTY] = min(grown, settings.uncertainty)


@kernel
def _observed(settings: Settings, places_ahead: int, margin: float) -> float:
    """Returns a result in rating points. A win that the scores do not bear out is a typical one."""
    if not places_ahead:
        return 0.0
    size = 1.0
    if margin * places_ahead > 0:  # and is not NaN
        size = min((abs(margin) / settings.typical_margin) ** settings.power, MOST_TYPICAL)
    return math.copysign(settings.noise * size, places_ahead)


@kernel
def _compare_teammates(
    settings: Settings, lobby: Floats, terms: Floats, side: Ints, sums: Floats
) -> None:
    """Takes how far a player outdid their team's mean for their lead over it, plus noise."""
    for i in range(len(lobby)):
        if not math.isnan(terms[i, PERFORMANCE]):
            sums[side[i], COUNT] += 1
            sums[side[i], PERFORMANCES] += terms[i, PERFORMANCE]
            sums[side[i], VALUES] += lobby[i, VALUE]
    for i in range(len(lobby)):
        count = sums[side[i], COUNT]
        if count > 1 and not math.isnan(terms[i, PERFORMANCE]):
            better = (
                terms[i, PERFORMANCE] - sums[side[i], PERFORMANCES] / count
            ) / settings.performance_spread
            observed = settings.noise * min(max(better, -MOST_TYPICAL), MOST_TYPICAL)
            lead, share = lobby[i, VALUE] - sums[side[i], VALUES] / count, 1 - 1 / count
            variance = share * (lobby[i, UNCERTAINTY] ** 2 + settings.noise**2)
            _correct(lobby, i, share, observed - lead, variance)


@kernel
def _correct(lobby: Floats, i: int, share: float, innovation: float, variance: float) -> None:
    """Updates a row by an observation that holds this `share` of its value."""
    gain = share * lobby[i, UNCERTAINTY] ** 2 / variance
    lobby[i, VALUE] += gain * innovation
    lobby[i, UNCERTAINTY] *= math.sqrt(max(1 - gain * share, 0.0))
