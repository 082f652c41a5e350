"""Matches tickets of one size as runs of neighbours in rating, by dynamic programming."""

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from .pool import Groups, Pool, clash

QUALITY = 0.001  # what tightness and age weigh, beside one more match


def runs(pool: Pool, listed: Ints, teams: int, length: int, points_per_s: float) -> Groups:
    """Picks matches of `length` neighbours from `listed`, which are slots in order of rating."""
    best, waited_s = np.zeros(len(listed) + 1), np.append(0.0, np.cumsum(pool.wait_s[listed]))
    groups = Groups.room_for(len(listed))
    _score(pool, listed, length, waited_s * (points_per_s / length), best)
    return groups.first(_collect(listed, teams, length, best, groups))


@kernel
def _score(pool: Pool, listed: Ints, length: int, age: Floats, best: Floats) -> None:
    """best[i] = max(best[i - 1], best[i - length] + 1 + QUALITY (mean age - spread) / cap).

    `lowest_high` and `reach` may cover more than the run, so only a failure needs a closer look.
    """
    start, lowest_high, reach = 0, np.inf, -1
    for i in range(len(listed)):
        slot, first = listed[i], i - length + 1
        reach &= pool.reach[slot]
        if pool.low[slot] > lowest_high or not reach or pool.may_clash[slot]:
            start, lowest_high, reach = _look_back(pool, listed, max(start, first), i)
        lowest_high = min(lowest_high, pool.high[slot])
        best[i + 1] = best[i]
        spread = pool.rating[slot] - pool.rating[listed[max(first, 0)]]
        if first >= start and spread <= pool.cap:
            quality = min((age[i + 1] - age[first] - spread) / pool.cap, 100.0)
            best[i + 1] = max(best[i], best[first] + 1 + QUALITY * quality)


@kernel
def _look_back(pool: Pool, listed: Ints, earliest: int, i: int) -> tuple[int, float, int]:
    """Returns where the longest run that ends at `i` starts, its lowest high end and its reach."""
    slot = int(listed[i])
    lowest_high, reach = np.inf, pool.reach[slot]
    while i > earliest:
        other = int(listed[i - 1])
        is_near = pool.high[other] >= pool.low[slot] and reach & pool.reach[other] != 0
        if not is_near or clash(pool, slot, other):
            break
        lowest_high, reach, i = min(lowest_high, pool.high[other]), reach & pool.reach[other], i - 1
    return i, lowest_high, reach


@kernel
def _collect(listed: Ints, teams: int, length: int, best: Floats, groups: Groups) -> int:
    count, i = 0, len(listed)
    while i:
        if best[i] == best[i - 1]:
            i -= 1
            continue
        i -= length
        for seat in range(length):
            groups.slots[count * length + seat] = listed[i + seat]
            groups.teams[count * length + seat] = seat % teams
        groups.ends[count], groups.shapes[count] = (count + 1) * length, 0
        count += 1
    return count
