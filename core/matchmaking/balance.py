"""Evens out the teams of matches, without splitting a party."""

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import inner_kernel, kernel
from ..match import MAX_PARTICIPANTS
from .pool import Groups, Pool

TRY_ALL_UP_TO = 12  # tickets, in two teams


def balance(pool: Pool, groups: Groups) -> None:
    sizes = pool.size[groups.slots]
    strengths = sizes * pool.rating[groups.slots]
    _balance(groups.teams, groups.ends, sizes, strengths, np.empty(MAX_PARTICIPANTS))


@kernel
def _balance(teams: Ints, ends: Ints, sizes: Ints, strengths: Floats, totals: Floats) -> None:
    start = 0
    for end in ends:
        team, size, strength, count = teams[start:end], sizes[start:end], strengths[start:end], 0
        for one in team:
            count = max(count, one + 1)
        if count == 2 and len(team) <= TRY_ALL_UP_TO:
            _try_all(team, size, strength)
        else:
            _swap(team, size, strength, totals[:count])
        start = end


@inner_kernel
def _try_all(team: Ints, size: Ints, strength: Floats) -> None:
    """Bit i of a split says that ticket i is in the second team. The first ticket never is."""
    best, least = 0, np.inf
    for split in range(0, 1 << len(team), 2):
        players, lead = 0, 0.0
        for i in range(len(team)):
            sign = 1 - 2 * (split >> i & 1)
            players, lead = players + sign * size[i], lead + sign * strength[i]
        if players == 0 and abs(lead) < least:
            best, least = split, abs(lead)
    for i in range(len(team)):
        team[i] = best >> i & 1


@inner_kernel
def _swap(team: Ints, size: Ints, strength: Floats, totals: Floats) -> None:
    """Swaps parties of one size for as long as that brings two teams closer."""
    for one in range(len(totals)):
        totals[one] = 0.0
    for i in range(len(team)):
        totals[team[i]] += strength[i]
    for _ in range(20 if len(team) > len(totals) else 0):
        swaps = 0
        for i in range(len(team)):
            for j in range(i):
                moved, gap = strength[i] - strength[j], totals[team[i]] - totals[team[j]]
                if size[i] == size[j] and moved * (gap - moved) > 1e-9:
                    totals[team[i]] -= moved
                    totals[team[j]] += moved
                    team[i], team[j] = team[j], team[i]
                    swaps += 1
        if not swaps:
            return
