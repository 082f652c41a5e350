"""TrueSkill: expectation propagation along the sides in finishing order."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from .normal import tied, won
from .row import UNCERTAINTY, VALUE, Settings
from .sides import SIZE, TOTAL, VARIANCE, sum_sides

PULL, SHRINK = range(2)
# A message to a side is a precision, and after it the precision times the mean.
FROM_ABOVE, FROM_BELOW = 0, 2
MAX_SWEEPS = 100


@kernel
def trueskill(settings: Settings, lobby: Floats, side: Ints, rank: Ints) -> None:
    """With s^2 = sigma^2 + tau^2: mu += s^2 pull, and sigma^2 = s^2 (1 - s^2 shrink).

    The model compares only neighbours in the order, so it treats tied sides by where they happen
    to stand. Here they stand strongest first, and equal ones share their update equally.
    """
    sums = sum_sides(lobby, side, len(rank), settings.tau)
    order = _finishing_order(sums, rank)
    updates = propagate(settings, sums, rank, order)
    _share_among_equals(updates, sums, rank, order)
    for i in range(len(lobby)):
        variance = lobby[i, UNCERTAINTY] ** 2 + settings.tau**2
        lobby[i, VALUE] += variance * updates[side[i], PULL]
        lobby[i, UNCERTAINTY] = math.sqrt(variance * (1 - variance * updates[side[i], SHRINK]))


@kernel
def propagate(settings: Settings, sums: Floats, rank: Ints, order: Ints) -> Floats:
    """Each side's pull and shrink, from comparing neighbours down and up until nothing moves."""
    messages = np.zeros((len(order), 4))
    links = len(order) - 1
    for _ in range(MAX_SWEEPS):
        moved = 0.0
        for step in range(2 * links - 1):
            link = links - 1 - abs(step - (links - 1))
            upper, lower = order[link], order[link + 1]
            is_tie = rank[upper] == rank[lower]
            moved = max(moved, _compare(settings, sums, messages, upper, lower, is_tie))
        if links == 1 or moved < 1e-7:
            break
    updates = np.empty((len(order), 2))
    for one in range(len(order)):
        precision = messages[one, FROM_ABOVE] + messages[one, FROM_BELOW]
        weighted = messages[one, FROM_ABOVE + 1] + messages[one, FROM_BELOW + 1]
        scale = 1 + _performance_variance(settings, sums, one) * precision
        updates[one, PULL] = (weighted - sums[one, TOTAL] * precision) / scale
        updates[one, SHRINK] = precision / scale
    return updates


@kernel
def _compare(
    settings: Settings, sums: Floats, messages: Floats, upper: int, lower: int, is_tie: bool
) -> float:
    """Renew the messages between two neighbours. Returns how far they moved, without unit."""
    upper_mean, upper_variance = _belief(settings, sums, messages, upper, FROM_ABOVE)
    lower_mean, lower_variance = _belief(settings, sums, messages, lower, FROM_BELOW)
    c2 = upper_variance + lower_variance
    c = math.sqrt(c2)
    players = sums[upper, SIZE] + sums[lower, SIZE]
    margin = settings.draw_quantile * math.sqrt(players) * settings.beta / c
    lead = (upper_mean - lower_mean) / c
    v, w = tied(lead, margin) if is_tie else won(lead, margin)
    previous = messages[upper, FROM_BELOW + 1]
    messages[upper, FROM_BELOW] = w / (c2 - w * upper_variance)
    messages[upper, FROM_BELOW + 1] = (upper_mean * w + c * v) / (c2 - w * upper_variance)
    messages[lower, FROM_ABOVE] = w / (c2 - w * lower_variance)
    messages[lower, FROM_ABOVE + 1] = (lower_mean * w - c * v) / (c2 - w * lower_variance)
    return abs(messages[upper, FROM_BELOW + 1] - previous) * c


@kernel
def _belief(
    settings: Settings, sums: Floats, messages: Floats, one: int, heard: int
) -> tuple[float, float]:
    """The mean and variance of a side's performance, given one of its two messages."""
    prior = _performance_variance(settings, sums, one)
    variance = 1 / (1 / prior + messages[one, heard])
    return (sums[one, TOTAL] / prior + messages[one, heard + 1]) * variance, variance


@kernel
def _performance_variance(settings: Settings, sums: Floats, one: int) -> float:
    return sums[one, VARIANCE] + sums[one, SIZE] * settings.beta**2


@kernel
def _finishing_order(sums: Floats, rank: Ints) -> Ints:
    order = np.empty(len(rank), np.int64)
    for one in range(len(rank)):
        at = one
        while at > 0 and _gap(sums, rank, one, order[at - 1]) < 0:
            order[at] = order[at - 1]
            at -= 1
        order[at] = one
    return order


@kernel
def _gap(sums: Floats, rank: Ints, one: int, other: int) -> float:
    """Negative if `one` stands first. Zero if they tied and are equal, but for rounding."""
    if rank[one] != rank[other]:
        return rank[one] - rank[other]
    for column in (TOTAL, VARIANCE, SIZE):
        if abs(sums[other, column] - sums[one, column]) > 1e-9:
            return sums[other, column] - sums[one, column]
    return 0.0


@kernel
def _share_among_equals(updates: Floats, sums: Floats, rank: Ints, order: Ints) -> None:
    start = 0
    for end in range(1, len(order) + 1):
        if end == len(order) or _gap(sums, rank, order[start], order[end]) != 0:
            for column in (PULL, SHRINK):
                total = 0.0
                for at in range(start, end):
                    total += updates[order[at], column]
                for at in range(start, end):
                    updates[order[at], column] = total / (end - start)
            start = end
