"""Elo."""

import math

from ..arrays import Floats, Ints
from ..compiled import inner_kernel
from .row import VALUE, Settings
from .sides import SIZE, TOTAL, share, sum_sides


@inner_kernel
def elo(settings: Settings, lobby: Floats, side: Ints, rank: Ints, sums: Floats) -> None:
    """Each player gains K (S - E), averaged over the opposing sides.

    E = 1 / (1 + 10^((theirs - ours) / 400)), where a side is rated by its mean.
    """
    sum_sides(lobby, side, sums, 0.0)
    for i in range(len(lobby)):
        ours = int(side[i])
        surprise = 0.0
        for theirs in range(len(rank)):
            # A side ties with itself as expected, which adds nothing. Not skipping it keeps the
            # sum the same, to the bit, for equal sides that tied.
            gap = sums[theirs, TOTAL] / sums[theirs, SIZE] - sums[ours, TOTAL] / sums[ours, SIZE]
            surprise += share(rank[ours], rank[theirs]) - 1 / (1 + math.pow(10, gap / 400))
        lobby[i, VALUE] += settings.k * surprise / (len(rank) - 1)
