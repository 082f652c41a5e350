"""A line-up in the making, and the kernels that say who may join it.

Each ticket has a row, which holds what the line-up is with it. A row follows from the one before
and from that of the ticket's last teammate, so taking the last ticket out again costs nothing.
A mode without sides, roles or rules has `None` for its conditions, and Numba then compiles none
of the code for them.
"""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from . import conditions as c
from .conditions import Conditions
from .pool import Pool, clash

SLOT, TEAM, MATE, REACH, PLAYERS, IN_TEAM, BROKEN, PICKY, PICK, OPENER = range(10)
LOW, HIGH, LEAST, MOST, WAIT_S = range(5)
SEATS, SPENT = range(2)
NO_TEAM = NO_ROW = -1
PARTY_GAP = 2  # by which a picky party may be larger than the largest of another team


class Lineup(NamedTuple):
    path: Ints
    bounds: Floats  # the shared band, the ratings, and the shortest wait
    state: Floats  # of each test
    slack: Ints  # for each set of roles, the seats that those who take no other leave free
    last: Ints  # by team, its last row
    sizes: Ints  # by team, as they are to be
    largest: Ints  # by team; this and the next are scratch
    takers: Ints  # by team and role
    totals: Ints  # the seats to fill, and a count of the work done so far


def new_lineup(conditions: Conditions | None, teams: int, seats: int) -> Lineup:
    rows = seats + 2
    width, sets = (conditions.state_width, conditions.seats.shape[1]) if conditions else (0, 0)
    by_row = np.zeros((rows, OPENER + 1), np.int64), np.zeros((rows, WAIT_S + 1))
    state, slack = np.empty((rows, width)), np.empty((rows, sets), np.int16)
    by_team = *np.zeros((3, teams), np.int64), np.zeros((teams, sets.bit_length()), np.int64)
    return Lineup(*by_row, state, slack, *by_team, np.zeros(2, np.int64))  # pyright: ignore


@kernel
def begin(lineup: Lineup, sizes: Ints) -> None:
    lineup.totals[SEATS] = 0
    for team in range(len(sizes)):
        lineup.last[team], lineup.sizes[team] = NO_ROW, sizes[team]
        lineup.totals[SEATS] += sizes[team]


@kernel
def room_in(lineup: Lineup, team: int) -> int:
    mate = lineup.last[team]
    return lineup.sizes[team] - (lineup.path[mate, IN_TEAM] if mate != NO_ROW else 0)


@kernel
def fits(pool: Pool, lineup: Lineup, row: int, slot: int) -> bool:
    """Tells whether a ticket's band, rating and reach suit the line-up as of a row."""
    bounds, rating, doubt = lineup.bounds, pool.rating[slot], pool.doubt[slot]
    overlaps = pool.low[slot] <= bounds[row, HIGH] and pool.high[slot] >= bounds[row, LOW]
    spread = max(rating - doubt, bounds[row, MOST]) - min(rating + doubt, bounds[row, LEAST])
    return overlaps and spread <= pool.cap and pool.reach[slot] & lineup.path[row, REACH] != 0


@kernel
def clashes(pool: Pool, lineup: Lineup, row: int, slot: int) -> bool:
    found = 0
    for earlier in range(row + 1 if pool.may_clash[slot] else 0):
        found += clash(pool, slot, lineup.path[earlier, SLOT])
    return found > 0


@kernel
def push(pool: Pool, lineup: Lineup, row: int, slot: int, team: int) -> None:
    """Adds a ticket. Under conditions, `obeys` must have been asked about it last."""
    bounds, path, above, size = lineup.bounds, lineup.path, row - 1, pool.size[slot]
    rating, doubt, mate = pool.rating[slot], pool.doubt[slot], lineup.last[team]
    bounds[row, LOW], bounds[row, HIGH] = pool.low[slot], pool.high[slot]
    bounds[row, LEAST], bounds[row, MOST] = rating + doubt, rating - doubt
    path[row, SLOT], path[row, TEAM], path[row, MATE] = slot, team, mate
    path[row, REACH], path[row, PLAYERS] = pool.reach[slot], size
    path[row, IN_TEAM] = size + (path[mate, IN_TEAM] if mate != NO_ROW else 0)
    path[row, PICKY] = size if is_picky(pool, slot) else 0
    lineup.last[team] = row
    if row:
        for column in (LOW, MOST):
            bounds[row, column] = max(bounds[row, column], bounds[above, column])
        for column in (HIGH, LEAST):
            bounds[row, column] = min(bounds[row, column], bounds[above, column])
        path[row, REACH] &= path[above, REACH]
        path[row, PLAYERS] += path[above, PLAYERS]
        path[row, PICKY] = max(path[row, PICKY], path[above, PICKY])


@kernel
def pop(lineup: Lineup, row: int) -> None:
    lineup.last[lineup.path[row, TEAM]] = lineup.path[row, MATE]


@kernel
def is_picky(pool: Pool, slot: int) -> bool:
    """A large party holds out for a while, for others like it to play against."""
    return pool.size[slot] > 1 + PARTY_GAP and pool.wait_s[slot] < pool.picky_s


@kernel
def party_gap(pool: Pool, lineup: Lineup, row: int) -> int:
    """Returns by how much more than is allowed a picky party exceeds another team's largest."""
    picky = lineup.path[row, PICKY]
    if not picky:
        return 0
    for team in range(len(lineup.largest)):
        lineup.largest[team] = 0
    for at in range(row + 1):
        team = lineup.path[at, TEAM]
        lineup.largest[team] = max(lineup.largest[team], pool.size[lineup.path[at, SLOT]])
    smallest = picky
    for largest in lineup.largest:
        smallest = min(smallest, largest if largest else picky)
    return max(picky - smallest - PARTY_GAP, 0)


@kernel
def obeys(pool: Pool, rules: Conditions, lineup: Lineup, row: int, slot: int, team: int) -> bool:
    """Tells whether a ticket may take a row. With `NO_TEAM`, whether it might in some team."""
    path, first, size = lineup.path, pool.first[slot], pool.size[slot]
    lineup.totals[SPENT] += 1
    if team != NO_TEAM and not _has_seats(pool, rules, lineup, row, slot, team):
        return False
    wait_s = min(pool.wait_s[slot], lineup.bounds[row - 1, WAIT_S] if row else np.inf)
    broken = path[row - 1, BROKEN] if row else 0
    path[row, SLOT], path[row, TEAM], lineup.bounds[row, WAIT_S] = slot, team, wait_s
    for test in range(len(rules.tests)):
        kind, is_per_team = rules.tests[test, c.KIND], rules.tests[test, c.PER_TEAM]
        if is_per_team and team == NO_TEAM:
            continue
        cell, passes = first + rules.members_at + rules.tests[test, c.COLUMN], True
        if kind == c.SPAN:
            passes = _span(pool, rules, lineup, row, test, cell, size)
        elif kind == c.SHARE:
            passes = _share(pool, rules, lineup, row, test, cell, slot)
        elif kind < c.COUNT:
            passes = _pairs(pool, rules, lineup, row, test)
        else:
            passes = _accumulate(pool, rules, lineup, row, test, cell, size)
        broken |= (not passes) << test
    path[row, BROKEN] = broken
    return not broken or _all_hold(rules, broken, wait_s)


@kernel
def imbalance(rules: Conditions, lineup: Lineup, row: int, only: int) -> float:
    """Returns how far the teams are from keeping their `balance` tests, from a kind on."""
    broken, excess = lineup.path[row, BROKEN], 0.0
    for test in range(len(rules.tests)):
        kind, at = rules.tests[test, c.KIND], rules.tests[test, c.STATE]
        if kind < only or lineup.bounds[row, WAIT_S] >= rules.limits[test, c.UNTIL_S]:
            continue
        lowest, highest = np.inf, -np.inf
        for last in lineup.last:
            if last != NO_ROW:
                players = lineup.path[last, IN_TEAM] if kind == c.MEAN else 1
                figure = lineup.state[last, at] / players
                lowest, highest = min(lowest, figure), max(highest, figure)
        over = highest - lowest - 1e-9 - rules.limits[test, c.HIGH]
        if over > 0:
            broken, excess = broken | 1 << test, excess + over
    return 0.0 if not excess or _all_hold(rules, broken, lineup.bounds[row, WAIT_S]) else excess


@kernel
def _all_hold(rules: Conditions, broken: int, wait_s: float) -> bool:
    for test in range(len(rules.tests)):
        broken &= ~((wait_s >= rules.limits[test, c.UNTIL_S]) << test)
    holds = True
    for way in range(len(rules.ways)):
        if not way or rules.ways[way, 0] != rules.ways[way - 1, 0]:
            if not holds:
                break
            holds = False
        holds |= rules.ways[way, 1] & broken == 0
    return holds


@kernel
def _has_seats(
    pool: Pool, rules: Conditions, lineup: Lineup, row: int, slot: int, team: int
) -> bool:
    """By Hall's theorem, roles can be given out unless some set of them has too many takers."""
    first, kind, mate = pool.first[slot], rules.kinds[team], lineup.last[team]
    if not int(pool.values[first + c.KINDS]) >> kind & 1:
        return False
    sets, least = lineup.slack.shape[1], 0
    for roles in range(sets if sets > 1 else 0):
        slack = rules.seats[kind, roles] if mate == NO_ROW else lineup.slack[mate, roles]
        for member in range(pool.size[slot]):
            taken = int(pool.values[first + rules.members_at + member * rules.stride + c.ROLES])
            slack -= taken & (sets - 1) & ~roles == 0
        lineup.slack[row, roles], least = slack, min(least, slack)
    return least >= 0


@kernel
def _span(
    pool: Pool, rules: Conditions, lineup: Lineup, row: int, test: int, cell: int, size: int
) -> bool:
    state, at, is_given = lineup.state, rules.tests[test, c.STATE], True
    lowest, highest = (state[row - 1, at], state[row - 1, at + 1]) if row else (np.inf, -np.inf)
    for member in range(size):
        value = pool.values[cell + member * rules.stride]
        is_given &= not np.isnan(value)
        lowest, highest = min(lowest, value), max(highest, value)
    state[row, at], state[row, at + 1] = lowest, highest
    return is_given and highest - lowest <= rules.limits[test, c.HIGH]


@kernel
def _share(
    pool: Pool, rules: Conditions, lineup: Lineup, row: int, test: int, cell: int, slot: int
) -> bool:
    """The state is how many values all the lists hold, and then those."""
    state, at, first = lineup.state, rules.tests[test, c.STATE], pool.first[slot]
    start, kept = first + int(pool.values[cell]), 0
    count = int(state[row - 1, at]) if row else first + int(pool.values[cell + 1]) - start
    for item in range(count):
        value: Any = state[row - 1, at + 1 + item] if row else pool.values[start + item]
        is_shared = True
        for member in range(pool.size[slot]):
            is_shared = is_shared and _lists(pool, first, cell + member * rules.stride, value)
        state[row, at + 1 + kept] = value
        kept += is_shared
    state[row, at] = kept
    lineup.totals[SPENT] += count // 8
    return kept >= rules.limits[test, c.LOW]


@kernel
def _lists(pool: Pool, first: int, cell: int, value: float) -> bool:
    start, end = first + int(pool.values[cell]), first + int(pool.values[cell + 1])
    while end - start > 8:
        middle = (start + end) // 2
        start, end = (middle, end) if pool.values[middle] <= value else (start, middle)
    found = False
    for item in range(start, end):
        found |= pool.values[item] == value
    return found


@kernel
def _pairs(pool: Pool, rules: Conditions, lineup: Lineup, row: int, test: int) -> bool:
    """Holds each new member against each one before, those of their own party too."""
    path, kind, other = lineup.path, rules.tests[test, c.KIND], rules.tests[test, c.OTHER]
    column, first = rules.tests[test, c.COLUMN], int(pool.first[path[row, SLOT]])
    values: Any = pool.values
    is_own_team_only = kind == c.DISTINCT and rules.tests[test, c.PER_TEAM] != 0
    lineup.totals[SPENT] += row // 4
    for member in range(pool.size[path[row, SLOT]]):
        ours = first + rules.members_at + member * rules.stride
        value = values[ours + column]
        if kind == c.EACH_IN and (
            np.isnan(value) or values[ours + other] == values[ours + other + 1]
        ):
            return False
        for earlier in range(row + 1):
            if is_own_team_only and path[earlier, TEAM] != path[row, TEAM]:
                continue
            its_first = int(pool.first[path[earlier, SLOT]])
            for mate in range(pool.size[path[earlier, SLOT]] if earlier < row else member):
                theirs = its_first + rules.members_at + mate * rules.stride
                its_value = values[theirs + column]
                if kind == c.DISTINCT:
                    passes = value != its_value
                elif kind == c.EACH_IN:
                    passes = _lists(pool, its_first, theirs + other, value)
                    passes = passes and _lists(pool, first, ours + other, its_value)
                else:
                    passes = _suffices(rules, test, path[row, TEAM], value, values[theirs + other])
                    its_team, wish = path[earlier, TEAM], values[ours + other]
                    passes = passes and _suffices(rules, test, its_team, its_value, wish)
                if not passes:
                    return False
    return True


@kernel
def _suffices(rules: Conditions, test: int, team: int, value: float, wish: float) -> bool:
    is_exempt = team != NO_TEAM and not rules.tests[test, c.SIDES] >> rules.kinds[team] & 1
    return is_exempt or np.isnan(wish) or value >= wish


@kernel
def _accumulate(
    pool: Pool, rules: Conditions, lineup: Lineup, row: int, test: int, cell: int, size: int
) -> bool:
    """Keeps a sum or a maximum. A count passes while the seats that are left could mend it."""
    kind, at, team = rules.tests[test, c.KIND], rules.tests[test, c.STATE], lineup.path[row, TEAM]
    before, left = row - 1, lineup.totals[SEATS] - (lineup.path[row - 1, PLAYERS] if row else 0)
    if rules.tests[test, c.PER_TEAM]:
        before, left = lineup.last[team], room_in(lineup, team)
    is_sum, is_given = kind in (c.COUNT, c.MEAN), True
    total = lineup.state[before, at] if before != NO_ROW else 0.0 if is_sum else -np.inf
    for member in range(size):
        value = pool.values[cell + member * rules.stride]
        is_given &= not np.isnan(value)
        total = total + value if is_sum else max(total, value)
    lineup.state[row, at] = total
    if kind != c.COUNT:
        return is_given
    return rules.limits[test, c.LOW] - (left - size) <= total <= rules.limits[test, c.HIGH]
