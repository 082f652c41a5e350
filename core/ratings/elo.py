"""Elo."""

import math

from ..arrays import Floats, Ints
from ..compiled import inner_kernel
from .row import VALUE, Settings
from .sides import EVERY_SIDE, SIZE, TOTAL, share, sum_sides

SURPRISE = 4


@inner_kernel
def elo(settings: Settings, lobby: Floats, side: Ints, rank: Ints, sums: Floats, only: int) -> None:
    """Each player gains K (S - E), averaged over the opposing sides.

    E = 1 / (1 + 10^((theirs - ours) / 400)), where a side is rated by its mean.
    """
    sum_sides(lobby, side, sums, 0.0)
    for ours in range(len(rank)):
        if only != EVERY_SIDE and ours != only:
            continue
        surprise = 0.0
        for theirs in range(len(rank)):
            # A side ties with itself as expected, which adds nothing. Not skipping it keeps the
            # sum the same, to the bit, for equal sides that tied.
            gap = sums[theirs, TOTAL] / sums[theirs, SIZE] - sums[ours, TOTAL] / sums[ours, SIZE]
            surprise += share(rank[ours], rank[theirs]) - 1 / (1 + math.pow(10, gap / 400))
        sums[ours, SURPRISE] = surprise
    for i in range(len(lobby)):
        lobby[i, VALUE] += settings.k * sums[side[i], SURPRISE] / (len(rank) - 1)
