"""Sums over the sides of a match, and the order in which they finished."""

from ..arrays import Floats, Ints
from ..compiled import kernel
from .row import UNCERTAINTY, VALUE

SIZE, TOTAL, VARIANCE, ORDER = range(4)  # down the ORDER column stand the sides as they finished
SUMS_WIDTH = 10  # the columns after those four are each system's own
_LOST = 3  # while a column is summed, its rounding errors gather so many columns further on
EVERY_SIDE = -1
ROUNDING = 1e-9  # ratings that differ by less are equal


@kernel
def sum_sides(lobby: Floats, side: Ints, sums: Floats, drift: float) -> None:
    """Sums each side's players, values and variances. Each variance gains `drift` squared.

    What rounding loses is added back, so that equal sides get equal sums however they are seated.
    """
    for one in range(len(sums)):
        for column in range(SUMS_WIDTH):
            sums[one, column] = 0.0
    for i in range(len(lobby)):
        sums[side[i], SIZE] += 1
        _add(sums, side[i], TOTAL, lobby[i, VALUE])
        _add(sums, side[i], VARIANCE, lobby[i, UNCERTAINTY] ** 2 + drift**2)
    for one in range(len(sums)):
        for column in range(TOTAL, VARIANCE + 1):
            sums[one, column] += sums[one, column + _LOST]
            sums[one, column + _LOST] = 0.0


@kernel
def _add(sums: Floats, one: int, column: int, amount: float) -> None:
    """Adds by Knuth's two-sum, which also gives the exact error of the addition."""
    old = sums[one, column]
    new = sums[one, column] = old + amount
    added = new - old
    sums[one, column + _LOST] += (old - (new - added)) + (amount - added)


@kernel
def share(rank: int, other_rank: int) -> float:
    """Returns what one side took from another: 1 for a win, a half for a tie."""
    return 1.0 if rank < other_rank else 0.5 if rank == other_rank else 0.0


@kernel
def order_sides(sums: Floats, rank: Ints) -> None:
    """Fills the ORDER column, with tied sides strongest first.

    This is Shell's sort, since Numba's own sorts allocate.
    """
    for one in range(len(rank)):
        sums[one, ORDER] = one
    step = len(rank)
    while step > 1:
        step = step // 3 + 1
        for start in range(step, len(rank)):
            one, at = int(sums[start, ORDER]), start
            while at >= step and order_gap(sums, rank, one, int(sums[at - step, ORDER])) < 0:
                sums[at, ORDER] = sums[at - step, ORDER]
                at -= step
            sums[at, ORDER] = one


@kernel
def order_gap(sums: Floats, rank: Ints, one: int, other: int) -> float:
    """Compares two sides: negative if `one` stands first, zero if they tied and are equal."""
    if rank[one] != rank[other]:
        return rank[one] - rank[other]
    return strength_gap(sums, one, other)


@kernel
def strength_gap(sums: Floats, one: int, other: int) -> float:
    """Compares two sides by total, variance and size. At zero, no system tells them apart."""
    for column in (TOTAL, VARIANCE, SIZE):
        if abs(sums[other, column] - sums[one, column]) > ROUNDING:
            return sums[other, column] - sums[one, column]
    return 0.0
