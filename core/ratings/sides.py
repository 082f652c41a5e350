"""Sums over the sides of a match."""

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from .row import UNCERTAINTY, VALUE

SIZE, TOTAL, VARIANCE = range(3)


@kernel
def sum_sides(lobby: Floats, side: Ints, sides: int, drift: float) -> Floats:
    """For each side: its players, their values, and their variances, each plus `drift` squared."""
    sums = np.zeros((sides, 3))
    for i in range(len(lobby)):
        sums[side[i], SIZE] += 1
        sums[side[i], TOTAL] += lobby[i, VALUE]
        sums[side[i], VARIANCE] += lobby[i, UNCERTAINTY] ** 2 + drift**2
    return sums


@kernel
def share(rank: int, other_rank: int) -> float:
    """What one side took from another: 1 for a win, a half for a tie."""
    return 1.0 if rank < other_rank else 0.5 if rank == other_rank else 0.0
