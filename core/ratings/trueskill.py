"""TrueSkill: expectation propagation along the sides in finishing order."""

import math

from ..arrays import Floats, Ints
from ..compiled import kernel
from .normal import tied, won
from .row import UNCERTAINTY, VALUE, Settings
from .sides import ORDER, SIZE, TOTAL, VARIANCE, order_gap, order_sides, sum_sides

PULL, SHRINK = range(4, 6)
# A message to a side is a precision, and after it the precision times the mean.
FROM_ABOVE, FROM_BELOW = 6, 8
MAX_SWEEPS = 100


@kernel
def trueskill(settings: Settings, lobby: Floats, side: Ints, rank: Ints, sums: Floats) -> None:
    """With s^2 = sigma^2 + tau^2: mu += s^2 pull, and sigma^2 = s^2 (1 - s^2 shrink).

    The model compares only neighbours in the order, so it treats tied sides by where they happen
    to stand. Here they stand strongest first, and equal ones share their update equally.
    """
    sum_sides(lobby, side, sums, settings.tau)
    order_sides(sums, rank)
    propagate(settings, sums, rank)
    _share_among_equals(sums, rank)
    for i in range(len(lobby)):
        variance = lobby[i, UNCERTAINTY] ** 2 + settings.tau**2
        kept = max(1 - variance * sums[side[i], SHRINK], 0.0)  # rounding can take it below zero
        lobby[i, VALUE] += variance * sums[side[i], PULL]
        lobby[i, UNCERTAINTY] = math.sqrt(variance * kept)


@kernel
def propagate(settings: Settings, sums: Floats, rank: Ints) -> None:
    """Finds each side's pull and shrink, comparing neighbours down and up until nothing moves."""
    links = len(rank) - 1
    for _ in range(MAX_SWEEPS):
        moved = 0.0
        for step in range(2 * links - 1):
            link = links - 1 - abs(step - (links - 1))
            upper, lower = int(sums[link, ORDER]), int(sums[link + 1, ORDER])
            is_tie = rank[upper] == rank[lower]
            moved = max(moved, _compare(settings, sums, upper, lower, is_tie))
        if links == 1 or moved < 1e-7:
            break
    for one in range(len(rank)):
        precision = sums[one, FROM_ABOVE] + sums[one, FROM_BELOW]
        weighted = sums[one, FROM_ABOVE + 1] + sums[one, FROM_BELOW + 1]
        scale = 1 + _performance_variance(settings, sums, one) * precision
        sums[one, PULL] = (weighted - sums[one, TOTAL] * precision) / scale
        sums[one, SHRINK] = precision / scale


@kernel
def _compare(settings: Settings, sums: Floats, upper: int, lower: int, is_tie: bool) -> float:
    """Renews the messages between two neighbours. Returns how far they moved, without unit."""
    upper_mean, upper_variance = _belief(settings, sums, upper, FROM_ABOVE)
    lower_mean, lower_variance = _belief(settings, sums, lower, FROM_BELOW)
    c = math.sqrt(upper_variance + lower_variance)
    players = sums[upper, SIZE] + sums[lower, SIZE]
    margin = settings.draw_quantile * math.sqrt(players) * settings.beta / c
    lead = (upper_mean - lower_mean) / c
    v, w = tied(lead, margin) if is_tie else won(lead, margin)
    previous = sums[upper, FROM_BELOW + 1]
    # Each is c^2 less w times a variance, in a form that cannot round to zero.
    upper_rest = lower_variance + (1 - w) * upper_variance
    lower_rest = upper_variance + (1 - w) * lower_variance
    sums[upper, FROM_BELOW] = w / upper_rest
    sums[upper, FROM_BELOW + 1] = (upper_mean * w + c * v) / upper_rest
    sums[lower, FROM_ABOVE] = w / lower_rest
    sums[lower, FROM_ABOVE + 1] = (lower_mean * w - c * v) / lower_rest
    return abs(sums[upper, FROM_BELOW + 1] - previous) * c


@kernel
def _belief(settings: Settings, sums: Floats, one: int, heard: int) -> tuple[float, float]:
    """Returns the mean and variance of a side's performance, given one of its two messages."""
    prior = _performance_variance(settings, sums, one)
    variance = 1 / (1 / prior + sums[one, heard])
    return (sums[one, TOTAL] / prior + sums[one, heard + 1]) * variance, variance


@kernel
def _performance_variance(settings: Settings, sums: Floats, one: int) -> float:
    return sums[one, VARIANCE] + sums[one, SIZE] * settings.beta**2


@kernel
def _share_among_equals(sums: Floats, rank: Ints) -> None:
    start = 0
    for end in range(1, len(rank) + 1):
        first = int(sums[start, ORDER])
        if end < len(rank) and not order_gap(sums, rank, first, int(sums[end, ORDER])):
            continue
        for column in (PULL, SHRINK):
            total = 0.0
            for at in range(start, end):
                total += sums[int(sums[at, ORDER]), column]
            for at in range(start, end):
                sums[int(sums[at, ORDER]), column] = total / (end - start)
        start = end
