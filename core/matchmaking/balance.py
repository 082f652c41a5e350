"""Evens out the teams of matches, without splitting a party or breaking a condition.

Of two splits, the better keeps the conditions, then gives more players their favourite side and
role, and then has closer ratings, each side's advantage included.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel, outlined_kernel
from . import conditions as c
from .conditions import Conditions
from .lineup import Lineup, begin, imbalance, is_picky, new_lineup, obeys, party_gap, push
from .pool import Groups, Pool

TRY_ALL_UP_TO = 12  # tickets, in two teams
GUESSED_ROWS = 50_000  # of one match: those checked for swaps that may not bring ratings closer
BROKEN = 1e18
PLAYERS, STRENGTH, ADVANTAGE = range(3)  # the columns of a team's sums


def balance(
    pool: Pool, rules: Conditions | None, shapes: Ints, groups: Groups, advantages: Floats
) -> None:
    """`shapes` holds the size of each team, for each shape."""
    teams, seats = shapes.shape[1], shapes[0].sum()
    sums = np.stack([np.empty(teams), np.empty(teams), advantages], axis=1)
    _balance(pool, rules, shapes, groups, new_lineup(rules, teams, seats), sums)


@kernel
def _balance(
    pool: Pool, rules: Conditions | None, shapes: Ints, groups: Groups, lineup: Lineup, sums: Floats
) -> None:
    start = 0
    for match in range(len(groups.ends)):
        end, sizes = groups.ends[match], shapes[groups.shapes[match]]
        slots, teams, count = groups.slots[start:end], groups.teams[start:end], 0
        is_bound = rules is not None
        for row in range(len(slots)):
            count, is_bound = max(count, teams[row] + 1), is_bound or is_picky(pool, slots[row])
        if count == 2 and len(slots) <= TRY_ALL_UP_TO:
            _try_all(
                pool,
                rules,
                lineup,
                sizes,
                slots,
                teams,
                is_bound,
                sums[1, ADVANTAGE] - sums[0, ADVANTAGE],
            )
        else:
            _swap(pool, rules, lineup, sizes, slots, teams, is_bound, sums[:count])
        start = end


@outlined_kernel
def mend(
    pool: Pool, rules: Conditions, lineup: Lineup, sizes: Ints, slots: Ints, teams: Ints
) -> bool:
    """Swaps parties of one size until the teams keep their `balance` rules, if that gets there."""
    least, guesses = _flaw(pool, rules, lineup, sizes, slots, teams), GUESSED_ROWS // len(slots)
    for _ in range(len(slots)):
        before = least
        for i in range(len(slots)):
            for j in range(i):
                if teams[i] != teams[j] and pool.size[slots[i]] == pool.size[slots[j]]:
                    teams[i], teams[j], guesses = teams[j], teams[i], guesses - 1
                    flaw = _flaw(pool, rules, lineup, sizes, slots, teams)
                    if flaw >= least:
                        teams[i], teams[j] = teams[j], teams[i]
                    least = min(least, flaw)
                    if not least or guesses < 0:
                        return not least
        if least == before:
            break
    return False


@kernel
def _flaw(
    pool: Pool, rules: Conditions | None, lineup: Lineup, sizes: Ints, slots: Ints, teams: Ints
) -> float:
    """Returns how far a split is from keeping the conditions."""
    begin(lineup, sizes)
    for row in range(len(slots)):
        if rules is not None and not obeys(pool, rules, lineup, row, slots[row], teams[row]):
            return BROKEN
        push(pool, lineup, row, slots[row], teams[row])
    flaw = float(party_gap(pool, lineup, len(slots) - 1))
    return flaw if rules is None else flaw + imbalance(rules, lineup, len(slots) - 1, c.MEAN)


@kernel
def _regret(pool: Pool, rules: Conditions | None, lineup: Lineup, slots: Ints, teams: Ints) -> int:
    """Counts the sides passed over, and the players who cannot have their favourite role."""
    if rules is None:
        return 0
    regret, takers = 0, lineup.takers
    for team in teams:
        for role in range(takers.shape[1]):
            takers[team, role] = 0
    for row in range(len(slots)):
        first, team = pool.first[slots[row]], teams[row]
        regret += int(pool.values[first + c.COSTS + rules.kinds[team]])
        for member in range(pool.size[slots[row]]):
            role = int(pool.values[first + rules.members_at + member * rules.stride + c.FIRST_ROLE])
            if role >= 0:
                takers[team, role] += 1
                regret += takers[team, role] > rules.seats[rules.kinds[team], 1 << role]
    return regret


@kernel
def _try_all(
    pool: Pool,
    rules: Conditions | None,
    lineup: Lineup,
    sizes: Ints,
    slots: Ints,
    teams: Ints,
    is_bound: bool,
    lead: float,
) -> None:
    """Bit i of a split says that ticket i is in the second team, whose advantage is this `lead`."""
    best, players, total, seconds = 0, 0, 0.0, 0
    for i in range(len(slots)):
        size = pool.size[slots[i]]
        best, players, seconds = best | teams[i] << i, players + size, seconds + size * teams[i]
        total += size * pool.rating[slots[i]]
    if seconds == players:  # bots have all of the first team
        return
    is_even = 2 * seconds == players and (rules is None or rules.kinds[0] == rules.kinds[1])
    least_flaw = _flaw(pool, rules, lineup, sizes, slots, teams) if is_bound else 0.0
    least = 2**62, np.inf
    for split in range(0, 1 << len(slots), 2 if is_even else 1):
        count, strength = 0, 0.0
        for i in range(len(slots)):
            size = (split >> i & 1) * pool.size[slots[i]]
            count, strength = count + size, strength + size * pool.rating[slots[i]]
        if count != seconds:
            continue
        for i in range(len(slots)):
            teams[i] = split >> i & 1
        gap = abs(lead + strength / seconds - (total - strength) / (players - seconds))
        cost = _regret(pool, rules, lineup, slots, teams), gap
        if not cost < least:
            continue
        if not is_bound or _flaw(pool, rules, lineup, sizes, slots, teams) <= least_flaw:
            best, least = split, cost
    for i in range(len(slots)):
        teams[i] = best >> i & 1


@kernel
def _swap(
    pool: Pool,
    rules: Conditions | None,
    lineup: Lineup,
    sizes: Ints,
    slots: Ints,
    teams: Ints,
    is_bound: bool,
    sums: Floats,
) -> None:
    """Swaps parties of one size for as long as that makes the split better."""
    for team in range(len(sums)):
        sums[team, PLAYERS] = sums[team, STRENGTH] = 0.0
    for i in range(len(slots)):
        sums[teams[i], PLAYERS] += pool.size[slots[i]]
        sums[teams[i], STRENGTH] += pool.size[slots[i]] * (
            pool.rating[slots[i]] + sums[teams[i], ADVANTAGE]
        )
    least_flaw = _flaw(pool, rules, lineup, sizes, slots, teams) if is_bound else 0.0
    least, guesses = _regret(pool, rules, lineup, slots, teams), GUESSED_ROWS // len(slots)
    checks = 10 * guesses
    for _ in range(20 if len(slots) > len(sums) or least else 0):
        swaps = 0
        for i in range(len(slots)):
            for j in range(i):
                one, other, size = teams[i], teams[j], pool.size[slots[i]]
                if one == other or size != pool.size[slots[j]]:
                    continue
                moved = size * (pool.rating[slots[i]] - pool.rating[slots[j]])
                gap = (
                    sums[one, STRENGTH] / sums[one, PLAYERS]
                    - sums[other, STRENGTH] / sums[other, PLAYERS]
                )
                is_closer = (
                    moved * (2 * gap - moved / sums[one, PLAYERS] - moved / sums[other, PLAYERS])
                    > 1e-9
                )
                is_guess = not is_closer and least > 0 and guesses > 0
                if not (is_closer or is_guess) or (is_bound and checks < 0):
                    continue
                teams[i], teams[j], guesses, checks = other, one, guesses - is_guess, checks - 1
                regret = _regret(pool, rules, lineup, slots, teams)
                is_better = regret < least + is_closer
                if is_better and is_bound:
                    is_better = _flaw(pool, rules, lineup, sizes, slots, teams) <= least_flaw
                if is_better:
                    sums[one, STRENGTH] -= moved
                    sums[other, STRENGTH] += moved
                    least, swaps = regret, swaps + 1
                else:
                    teams[i], teams[j] = one, other
        if not swaps:
            return
