"""Sums over the sides of a match."""

from ..arrays import Floats, Ints
from ..compiled import inner_kernel, kernel
from .row import UNCERTAINTY, VALUE

SIZE, TOTAL, VARIANCE = range(3)
SUMS_WIDTH = 10  # the columns after those three are each system's own


@kernel
def sum_sides(lobby: Floats, side: Ints, sums: Floats, drift: float) -> None:
    """For each side: its players, their values, and their variances, each plus `drift` squared."""
    for one in range(len(sums)):
        for column in range(SUMS_WIDTH):
            sums[one, column] = 0.0
    for i in range(len(lobby)):
        sums[side[i], SIZE] += 1
        sums[side[i], TOTAL] += lobby[i, VALUE]
        sums[side[i], VARIANCE] += lobby[i, UNCERTAINTY] ** 2 + drift**2


@inner_kernel
def share(rank: int, other_rank: int) -> float:
    """What one side took from another: 1 for a win, a half for a tie."""
    return 1.0 if rank < other_rank else 0.5 if rank == other_rank else 0.0
