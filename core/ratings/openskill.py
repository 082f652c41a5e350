"""Weng and Lin's Bayesian update under the Plackett-Luce model: openskill's default."""

import math

from ..arrays import Floats, Ints
from ..compiled import kernel
from .row import UNCERTAINTY, VALUE, Settings
from .sides import ORDER, TOTAL, VARIANCE, order_sides, sum_sides

CHANCE, REST, OMEGA, DELTA = range(4, 8)
LEAST_VARIANCE_KEPT = 1e-4  # kappa


@kernel
def openskill(settings: Settings, lobby: Floats, side: Ints, rank: Ints, sums: Floats) -> None:
    """With s^2 = sigma^2 + tau^2: mu += s^2 omega / c, sigma^2 = s^2 (1 - s^2 gamma delta / c^2).

    For each side that did at least as well, p is our chance to beat all the sides that it did not
    lose to. Then omega = 1 - sum p, delta = sum p (1 - p), and gamma is our side's deviation
    over c.

    So each of several tied sides has beaten the field behind it, as in Breslow's rule. Weng and
    Lin share one such win among them, which can leave them below the next place. Their rule is
    kept for a tie for last, which has beaten no one: its terms are divided by its size.
    """
    sum_sides(lobby, side, sums, settings.tau)
    order_sides(sums, rank)
    c2 = len(rank) * settings.beta**2
    for one in range(len(rank)):
        c2 += sums[one, VARIANCE]
    c = math.sqrt(c2)
    _add_chances(sums, c)
    _add_terms(sums, rank)
    for i in range(len(lobby)):
        ours = side[i]
        gamma = math.sqrt(sums[ours, VARIANCE]) / c
        variance = lobby[i, UNCERTAINTY] ** 2 + settings.tau**2
        kept = max(1 - variance * gamma * sums[ours, DELTA] / c2, LEAST_VARIANCE_KEPT)
        lobby[i, VALUE] += variance * sums[ours, OMEGA] / c
        lobby[i, UNCERTAINTY] = math.sqrt(variance * kept)


@kernel
def _add_chances(sums: Floats, c: float) -> None:
    """Writes each side's chance to beat all who stand behind it, and the rest of that chance.

    A side's strength is exp(mu / c). It is taken relative to the strongest so far, so that no gap
    is too wide.
    """
    strongest, field = -math.inf, 0.0
    for at in range(len(sums) - 1, -1, -1):
        one = int(sums[at, ORDER])
        lead = (sums[one, TOTAL] - strongest) / c
        strength, behind = (1.0, field * math.exp(-lead)) if lead > 0 else (math.exp(lead), field)
        strongest, field = max(strongest, sums[one, TOTAL]), strength + behind
        sums[one, CHANCE], sums[one, REST] = strength / field, behind / field


@kernel
def _add_terms(sums: Floats, rank: Ints) -> None:
    """Writes each side's omega and delta, in one pass down the places.

    A side's sum of p is its chance times `ahead`, and its sum of p^2 is the square of that chance
    times `ahead_squared`. Both shrink as a side leaves the field.
    """
    start, ahead, ahead_squared = 0, 0.0, 0.0
    for end in range(1, len(rank) + 1):
        if end < len(rank) and rank[int(sums[end, ORDER])] == rank[int(sums[start, ORDER])]:
            continue
        wins = end - start if end < len(rank) else 1
        ahead, ahead_squared = ahead + wins, ahead_squared + wins
        for at in range(start, end):
            one = int(sums[at, ORDER])
            chance, rest = sums[one, CHANCE], sums[one, REST]
            sums[one, OMEGA] = wins / (end - start) - chance * ahead
            sums[one, DELTA] = chance * (ahead - chance * ahead_squared)
            ahead, ahead_squared = ahead * rest, ahead_squared * rest**2
        start = end
