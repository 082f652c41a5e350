"""Fills the teams of one match from the neighbours of its anchor."""

from ..arrays import Ints
from ..compiled import kernel
from . import conditions as c
from .balance import mend
from .conditions import Conditions
from .lineup import (
    OPENER,
    PICK,
    PLAYERS,
    SEATS,
    SLOT,
    TEAM,
    Lineup,
    begin,
    clashes,
    fits,
    imbalance,
    obeys,
    party_gap,
    pop,
    push,
    room_in,
)
from .neighbours import might_join, supply_of
from .pool import Pool
from .scratch import Effort, Scratch, is_spent
from .shapes import Stage


@kernel
def fill_any_way(
    pool: Pool,
    rules: Conditions | None,
    near: int,
    stage: Stage,
    shape: int,
    effort: Effort,
    work: Scratch,
) -> int:
    """Tries the anchor in each kind of team. The first try of each never looks ahead or back."""
    sizes, demand = stage.sizes[shape], stage.demand[shape]
    for first in range(len(sizes)):
        if not sizes[first] or (first and _are_alike(rules, sizes, first, first - 1)):
            continue
        for turn in range(len(sizes)):
            work.turns[turn] = first if not turn else turn - (turn <= first)
        for steps in (0, effort.steps + demand[0]):
            begin(work.lineup, sizes)
            picks = _fill(pool, rules, near, demand, steps, effort, work)
            if picks:
                return picks
    return 0


@kernel
def fill_some(pool: Pool, rules: Conditions | None, near: int, sizes: Ints, work: Scratch) -> int:
    """Seats all who fit, each in the emptiest team of their favourite side. Bots take the rest."""
    lineup, rows = work.lineup, 0
    begin(lineup, sizes)
    for pick in range(near):
        work.is_picked[pick] = False
        for team in range(len(sizes)):
            work.turns[team] = 1000 * room_in(lineup, team) // sizes[team] + 1
            if rules is not None:
                cost = pool.values[pool.first[work.near[pick]] + c.COSTS + rules.kinds[team]]
                work.turns[team] += 2000 * (10**6 - int(cost))
        for _ in range(len(sizes) if rows or not pick else 0):
            team = 0
            for other in range(len(sizes)):
                team = other if work.turns[other] > work.turns[team] else team
            if not room_in(lineup, team) and rules is None:
                break
            if _join(pool, rules, work, rows, pick, team):
                rows += 1
                break
            work.turns[team] = 0
    while rules is not None and rows and imbalance(rules, lineup, rows - 1, c.MEAN):
        rows -= 1
        _leave(work, rows)
    _note(work, rows)
    return rows


@kernel
def _fill(
    pool: Pool,
    rules: Conditions | None,
    near: int,
    demand: Ints,
    steps: int,
    effort: Effort,
    work: Scratch,
) -> int:
    """Fills one team after another, depth first. Returns how many tickets it took, or 0.

    To meet each line-up once, picks rise within a team, and so do the first picks of like teams.
    """
    lineup, path, is_greedy = work.lineup, work.lineup.path, not steps
    for pick in range(near):
        work.is_picked[pick] = False
    row = pick = turn = 0
    while True:
        team = work.turns[turn]
        opens, end = room_in(lineup, team) == lineup.sizes[team], near if row else 1
        while pick < end and not _join(pool, rules, work, row, pick, team):
            pick += 1
        if pick < end:
            path[row, OPENER], steps = pick if opens else path[row - 1, OPENER], steps - 1
            is_whole = path[row, PLAYERS] == lineup.totals[SEATS]
            is_hopeful = not (row and opens) or _parties_suit(pool, rules, lineup, row)
            if is_hopeful and is_whole and _is_balanced(pool, rules, work, row):
                return row + 1
            if (
                is_hopeful
                and not is_whole
                and (is_greedy or _can_finish(pool, rules, work, row, near, demand, pick))
            ):
                if not room_in(lineup, team):
                    turn += 1
                    is_alike = _are_alike(rules, lineup.sizes, team, work.turns[turn])
                    pick = path[row, OPENER] if is_alike else 0
                row, pick = row + 1, pick + 1
                continue
            row, opens = row + 1, False
        if row <= 1 or steps < 0 or is_spent(work, effort):
            return 0
        row, turn = row - 1, turn - opens
        _leave(work, row)
        pick = path[row, PICK] + 1


@kernel
def _join(
    pool: Pool, rules: Conditions | None, work: Scratch, row: int, pick: int, team: int
) -> bool:
    """Puts a ticket in a row, if it may be there."""
    slot, lineup = work.near[pick], work.lineup
    if work.is_picked[pick] or pool.size[slot] > room_in(lineup, team):
        return False
    if row and (not fits(pool, lineup, row - 1, slot) or clashes(pool, lineup, row - 1, slot)):
        return False
    if rules is not None and not obeys(pool, rules, lineup, row, slot, team):
        return False
    push(pool, lineup, row, slot, team)
    lineup.path[row, PICK], work.is_picked[pick] = pick, True
    return True


@kernel
def _leave(work: Scratch, row: int) -> None:
    work.is_picked[work.lineup.path[row, PICK]] = False
    pop(work.lineup, row)


@kernel
def _are_alike(rules: Conditions | None, sizes: Ints, one: int, other: int) -> bool:
    is_same_kind = rules is None or rules.kinds[one] == rules.kinds[other]
    return is_same_kind and sizes[one] == sizes[other]


@kernel
def _parties_suit(pool: Pool, rules: Conditions | None, lineup: Lineup, row: int) -> bool:
    """Judges a team by its first pick, since that is its largest party."""
    if party_gap(pool, lineup, row):
        return False
    return rules is None or not imbalance(rules, lineup, row, c.LARGEST_PARTY)


@kernel
def _is_balanced(pool: Pool, rules: Conditions | None, work: Scratch, row: int) -> bool:
    """Notes a whole line-up, and splits it anew if its teams break a `balance` rule."""
    _note(work, row + 1)
    if rules is not None and imbalance(rules, work.lineup, row, c.MEAN):
        slots, teams = work.slots[: row + 1], work.teams[: row + 1]
        return rules.may_swap and mend(pool, rules, work.other, work.lineup.sizes, slots, teams)
    return True


@kernel
def _note(work: Scratch, rows: int) -> None:
    for row in range(rows):
        work.slots[row], work.teams[row] = work.lineup.path[row, SLOT], work.lineup.path[row, TEAM]


@kernel
def _can_finish(
    pool: Pool,
    rules: Conditions | None,
    work: Scratch,
    row: int,
    near: int,
    demand: Ints,
    last: int,
) -> bool:
    """Tells whether those who have joined, and those who still could, meet every need."""
    lineup, team = work.lineup, work.lineup.path[row, TEAM]
    is_last_team = lineup.path[row, PLAYERS] + room_in(lineup, team) == lineup.totals[SEATS]
    for need in range(len(demand)):
        work.spare[need] = -demand[need]
    for pick in range(near):
        slot, is_passed = work.near[pick], is_last_team and pick < last
        if work.is_picked[pick] or (not is_passed and might_join(pool, rules, lineup, row, slot)):
            least = 0
            for need in range(len(demand)):
                work.spare[need] += supply_of(pool, rules, slot, need)
                least = min(least, work.spare[need])
            if least == 0:
                return True
    return False
