"""Elo."""

import math

from ..arrays import Floats, Ints
from ..compiled import kernel
from .row import GAMES, SCORE, VALUE, Settings
from .sides import EVERY_SIDE, SIZE, TOTAL, share, sum_sides

SURPRISE, SIDE_SCORE = 4, 5


@kernel
def elo(
    settings: Settings,
    lobby: Floats,
    terms: Floats,
    side: Ints,
    rank: Ints,
    sums: Floats,
    only: int,
) -> None:
    """Each player gains K (S - E), averaged over the opposing sides.

    E = 1 / (1 + 10^((theirs - ours) / 400)), where a side is rated by its mean.
    """
    sum_sides(lobby, side, sums, 0.0)
    for i in range(len(lobby) if settings.margin else 0):
        sums[side[i], SIDE_SCORE] = terms[i, SCORE]
    for ours in range(len(rank)):
        if only != EVERY_SIDE and ours != only:
            continue
        surprise = 0.0
        for theirs in range(len(rank)):
            # A side ties with itself as expected, which adds nothing. Not skipping it keeps the
            # sum the same, to the bit, for equal sides that tied.
            gap = sums[theirs, TOTAL] / sums[theirs, SIZE] - sums[ours, TOTAL] / sums[ours, SIZE]
            took, margin = (
                share(rank[ours], rank[theirs]),
                sums[ours, SIDE_SCORE] - sums[theirs, SIDE_SCORE],
            )
            factor = _margin_factor(took, margin, gap) if settings.margin else 1.0
            surprise += factor * (took - 1 / (1 + math.pow(10, gap / 400)))
        sums[ours, SURPRISE] = surprise
    for i in range(len(lobby)):
        k = settings.first_k if lobby[i, GAMES] < settings.first_games else settings.k
        lobby[i, VALUE] += k * sums[side[i], SURPRISE] / (len(rank) - 1)


@kernel
def _margin_factor(took: float, margin: float, gap: float) -> float:
    """Returns FiveThirtyEight's multiplier, which gives a favourite less for the same margin."""
    if math.isnan(margin):
        return 1.0
    damping = 1.0 if took == 0.5 else max(2.2 + 0.001 * (-gap if took else gap), 1.0)
    return math.log(max(abs(margin), 1.0) + 1) * 2.2 / damping
