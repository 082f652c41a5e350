"""Weng and Lin's Bayesian update under the Plackett-Luce model: openskill's default."""

import math

from ..arrays import Floats, Ints
from ..compiled import inner_kernel
from .row import UNCERTAINTY, VALUE, Settings
from .sides import TOTAL, VARIANCE, sum_sides

STRENGTH, FIELD, TIED = range(3, 6)
LEAST_VARIANCE_KEPT = 1e-4  # kappa


@inner_kernel
def openskill(settings: Settings, lobby: Floats, side: Ints, rank: Ints, sums: Floats) -> None:
    """With s^2 = sigma^2 + tau^2: mu += s^2 omega / c, sigma^2 = s^2 (1 - s^2 gamma delta / c^2).

    For each side q that did at least as well, p is our chance to beat all the sides that q did
    not lose to, and A counts the sides tied with q. Then omega = 1/A_ours - sum p/A, delta =
    sum p (1 - p) / A, and gamma is our side's deviation over c.
    """
    sum_sides(lobby, side, sums, settings.tau)
    c2 = len(rank) * settings.beta**2
    for one in range(len(rank)):
        c2 += sums[one, VARIANCE]
    c = math.sqrt(c2)
    _add_odds(sums, rank, c)
    for i in range(len(lobby)):
        ours = side[i]
        omega, delta = 1 / sums[ours, TIED], 0.0
        for q in range(len(rank)):
            if rank[q] <= rank[ours]:
                p = sums[ours, STRENGTH] / sums[q, FIELD]
                omega -= p / sums[q, TIED]
                delta += p * (1 - p) / sums[q, TIED]
        gamma = math.sqrt(sums[ours, VARIANCE]) / c
        variance = lobby[i, UNCERTAINTY] ** 2 + settings.tau**2
        kept = max(1 - variance * gamma * delta / c2, LEAST_VARIANCE_KEPT)
        lobby[i, VALUE] += variance * omega / c
        lobby[i, UNCERTAINTY] = math.sqrt(variance * kept)


@inner_kernel
def _add_odds(sums: Floats, rank: Ints, c: float) -> None:
    """For each side: exp(mu / c), its sum over the sides that did no better, and the sides tied."""
    strongest = -math.inf
    for one in range(len(rank)):
        strongest = max(strongest, sums[one, TOTAL])
    for one in range(len(rank)):
        sums[one, STRENGTH] = math.exp(max((sums[one, TOTAL] - strongest) / c, -700.0))
    for one in range(len(rank)):
        for other in range(len(rank)):
            if rank[other] >= rank[one]:
                sums[one, FIELD] += sums[other, STRENGTH]
                sums[one, TIED] += rank[other] == rank[one]
