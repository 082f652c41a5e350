"""Builds a match around one ticket after another, by a bounded search among its neighbours."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..compiled import inner_kernel, kernel
from . import conditions as c
from .balance import mend
from .conditions import Conditions
from .lineup import (
    NO_TEAM,
    OPENER,
    PICK,
    PLAYERS,
    SEATS,
    SLOT,
    SPENT,
    TEAM,
    Lineup,
    begin,
    clashes,
    fits,
    imbalance,
    new_lineup,
    obeys,
    party_gap,
    pop,
    push,
    room_in,
)
from .pool import Groups, Pool
from .shapes import Stage

STEPS = 300  # tickets tried in the search around one anchor, besides one for each seat
NEAREST, LOWEST, HIGHEST, SHUFFLED = range(4)  # which neighbours to prefer
NO_LIMIT = 2**62
BELOW, ABOVE = range(2)


class Effort(NamedTuple):
    lean: int = NEAREST
    steps: int = STEPS
    budget: int = NO_LIMIT  # of checks of the conditions, for the whole search
    is_thorough: bool = False  # it looks through all the tickets within an anchor's cap
    most_seats: int = NO_LIMIT
    salt: int = 0  # for a shuffle


class _Work(NamedTuple):
    """A *place* is an index into the list of slots, plus one. A *pick* is an index into `near`."""

    links: Ints  # by direction, need and place: towards the nearest free ticket that meets the need
    needs: Ints  # the scarcest first
    seen: Ints  # by place, the last anchor that looked at it
    near: Ints  # the slots of the anchor and its neighbours, in order of preference
    places: Ints  # of the same
    order: Floats
    is_picked: Bools
    supply: Ints  # by need, of those near
    spare: Ints  # by need; scratch
    turns: Ints  # the teams, in the order in which they are filled
    slots: Ints  # this and the next have the line-up that was found
    teams: Ints
    lineup: Lineup
    other: Lineup  # for trying other splits


class Searcher:
    """Searches one mode's tickets. It keeps its scratch arrays, so only one thread may use it."""

    def __init__(self, rules: Conditions | None, full: Stage) -> None:
        seats, teams = full.demand[0, 0], full.sizes.shape[1]
        width, needs = full.quota.sum() + 1, len(full.quota)
        lengths = {"near": width, "places": width, "turns": teams, "slots": seats, "teams": seats}
        lengths |= dict.fromkeys(("needs", "supply", "spare"), needs)
        self._work = _Work(
            links=np.empty((2, needs, 0), np.int32),
            seen=np.empty(0, np.int32),
            order=np.empty(width),
            is_picked=np.empty(width, np.bool_),
            lineup=new_lineup(rules, teams, seats),
            other=new_lineup(rules, teams, seats),
            **{name: np.empty(length, np.int64) for name, length in lengths.items()},
        )

    def search(
        self,
        pool: Pool,
        rules: Conditions | None,
        listed: Ints,
        anchors: Ints,
        stage: Stage,
        effort: Effort,
    ) -> Groups:
        """Builds a match around each of the `anchors`: indexes into `listed`, slots by rating."""
        work, places, groups = self._work, len(listed) + 2, Groups.room_for(len(listed))
        if len(work.seen) < places:
            links = np.empty((2, len(work.needs), 2 * places), np.int32)
            work = self._work = work._replace(links=links, seen=np.empty(2 * places, np.int32))
        return groups.first(_search(pool, rules, listed, anchors + 1, stage, effort, work, groups))


@kernel
def _search(
    pool: Pool,
    rules: Conditions | None,
    listed: Ints,
    anchors: Ints,
    stage: Stage,
    effort: Effort,
    work: _Work,
    groups: Groups,
) -> int:
    count = rows = work.lineup.totals[SPENT] = work.other.totals[SPENT] = 0
    _link(pool, rules, listed, stage, work)
    for anchor in anchors:
        if _is_spent(work, effort):
            break
        if work.links[ABOVE, 0, anchor] != anchor:  # it is in a match already
            continue
        near, picks = _gather(pool, rules, listed, anchor, stage, effort, work), 0
        if near and stage.has_bots:
            picks = _fill_some(pool, rules, near, stage.sizes[0], work)
            groups.shapes[count] = stage.numbers[0]
        for shape in range(len(stage.sizes) if near and not stage.has_bots else 0):
            is_supplied = stage.demand[shape, 0] <= effort.most_seats
            for need in range(len(work.supply)):
                is_supplied &= work.supply[need] >= stage.demand[shape, need]
            if is_supplied:
                picks = _fill_any_way(pool, rules, near, stage, shape, effort, work)
            if picks:
                groups.shapes[count] = stage.numbers[shape]
                break
        for row in range(picks):
            groups.slots[rows], groups.teams[rows] = work.slots[row], work.teams[row]
            rows += 1
            place = work.places[work.lineup.path[row, PICK]]
            for need in range(len(work.needs)):
                work.links[BELOW, need, place] = min(work.links[BELOW, need, place], place - 1)
                work.links[ABOVE, need, place] = max(work.links[ABOVE, need, place], place + 1)
        if picks:
            groups.ends[count] = rows
            count += 1
    return count


@inner_kernel
def _link(pool: Pool, rules: Conditions | None, listed: Ints, stage: Stage, work: _Work) -> None:
    """Links the tickets that meet each need, and puts the needs in order."""
    links, end, last = work.links, len(listed) + 1, len(work.needs) - 1
    for need in range(len(work.needs)):
        links[BELOW, need, 0], links[ABOVE, need, 0], takers = 0, 0, 0
        links[BELOW, need, end] = links[ABOVE, need, end] = end
        for place in range(1, end):
            is_met, work.seen[place] = _supply(pool, rules, listed[place - 1], need) > 0, 0
            links[BELOW, need, place] = place if is_met else place - 1
            links[ABOVE, need, place] = place if is_met else place + 1
            takers += is_met
        work.spare[need] = takers * 1000 // stage.least[need] if stage.least[need] else NO_LIMIT
    work.needs[last] = 0
    for need in range(1, last + 1):
        at = need - 1
        while at and work.spare[work.needs[at - 1]] > work.spare[need]:
            work.needs[at], at = work.needs[at - 1], at - 1
        work.needs[at] = need


@inner_kernel
def _is_spent(work: _Work, effort: Effort) -> bool:
    return work.lineup.totals[SPENT] + work.other.totals[SPENT] > effort.budget


@inner_kernel
def _gather(
    pool: Pool,
    rules: Conditions | None,
    listed: Ints,
    anchor: int,
    stage: Stage,
    effort: Effort,
    work: _Work,
) -> int:
    """Gathers for each need the nearest that the anchor can meet. Returns 0 if too few can."""
    slot, lineup, count = listed[anchor - 1], work.lineup, 1
    work.near[0], work.places[0], work.seen[anchor] = slot, anchor, anchor
    begin(lineup, stage.sizes[0])
    if rules is not None and not obeys(pool, rules, lineup, 0, slot, NO_TEAM):
        return 0
    push(pool, lineup, 0, slot, 0)
    for need in range(len(work.supply)):
        work.supply[need] = _supply(pool, rules, slot, need)
    for need in work.needs:
        below, above = _next(work, BELOW, need, anchor - 1), _next(work, ABOVE, need, anchor + 1)
        down, up = _gap(pool, rules, listed, slot, below), _gap(pool, rules, listed, slot, above)
        for _ in range(len(listed) if effort.is_thorough else stage.looks[need]):
            has_enough = (work.supply[need] if need else count) >= stage.quota[need]
            gap = min(down, up)
            if has_enough or gap > pool.widest:
                break
            place = below if down <= up else above
            if down <= up:
                below = _next(work, BELOW, need, below - 1)
                down = _gap(pool, rules, listed, slot, below)
            else:
                above = _next(work, ABOVE, need, above + 1)
                up = _gap(pool, rules, listed, slot, above)
            other, is_new, work.seen[place] = listed[place - 1], work.seen[place] != anchor, anchor
            if is_new and _might_join(pool, rules, lineup, 0, other):
                _insert(work, count, other, place, _preference(pool, effort, slot, other, gap))
                count += 1
                for its in range(len(work.supply)):
                    work.supply[its] += _supply(pool, rules, other, its)
        if work.supply[need] < stage.least[need]:
            return 0
    return count


@inner_kernel
def _next(work: _Work, direction: int, need: int, place: int) -> int:
    """Returns the nearest free place that meets a need, and shortens the way to it."""
    links = work.links
    while links[direction, need, place] != place:
        following = links[direction, need, place]
        links[direction, need, place] = links[direction, need, following]
        place = following
    return place


@inner_kernel
def _gap(pool: Pool, rules: Conditions | None, listed: Ints, slot: int, place: int) -> float:
    if not 0 < place <= len(listed):
        return np.inf
    if rules is not None and pool.key[listed[place - 1]] != pool.key[slot]:
        return np.inf
    return abs(pool.rating[listed[place - 1]] - pool.rating[slot])


@inner_kernel
def _supply(pool: Pool, rules: Conditions | None, slot: int, need: int) -> int:
    if rules is not None and need:
        return int(pool.values[pool.first[slot] + rules.needs_at + need])
    return int(pool.size[slot])


@inner_kernel
def _preference(pool: Pool, effort: Effort, anchor: int, slot: int, gap: float) -> float:
    """Returns a key that sorts large parties first, and then by the lean."""
    key, span = gap - 1e-6 * pool.wait_s[slot], 4 * pool.widest + 1
    if effort.lean == LOWEST:
        key = min(pool.high[slot] - pool.rating[anchor], span / 2)
    elif effort.lean == HIGHEST:
        key = min(pool.rating[anchor] - pool.low[slot], span / 2)
    elif effort.lean == SHUFFLED:
        mixed = (slot + 977 * anchor + 7919 * effort.salt) * 0x2545F4914F6CDD1D
        key = ((mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D >> 40 & 0xFFFF) / 0x10000
    return key - span * pool.size[slot]


@inner_kernel
def _insert(work: _Work, at: int, slot: int, place: int, key: float) -> None:
    while at > 1 and key < work.order[at - 1]:
        work.near[at], work.places[at] = work.near[at - 1], work.places[at - 1]
        work.order[at] = work.order[at - 1]
        at -= 1
    work.near[at], work.places[at], work.order[at] = slot, place, key


@inner_kernel
def _might_join(pool: Pool, rules: Conditions | None, lineup: Lineup, row: int, slot: int) -> bool:
    """Tells whether a ticket could follow a row, in some team."""
    if rules is not None:
        lineup.totals[SPENT] += 1
    if not fits(pool, lineup, row, slot) or clashes(pool, lineup, row, slot):
        return False
    return rules is None or obeys(pool, rules, lineup, row + 1, slot, NO_TEAM)


@inner_kernel
def _join(
    pool: Pool, rules: Conditions | None, work: _Work, row: int, pick: int, team: int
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


@inner_kernel
def _leave(work: _Work, row: int) -> None:
    work.is_picked[work.lineup.path[row, PICK]] = False
    pop(work.lineup, row)


@inner_kernel
def _are_alike(rules: Conditions | None, sizes: Ints, one: int, other: int) -> bool:
    is_same_kind = rules is None or rules.kinds[one] == rules.kinds[other]
    return is_same_kind and sizes[one] == sizes[other]


@inner_kernel
def _fill_any_way(
    pool: Pool,
    rules: Conditions | None,
    near: int,
    stage: Stage,
    shape: int,
    effort: Effort,
    work: _Work,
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


@inner_kernel
def _fill(
    pool: Pool,
    rules: Conditions | None,
    near: int,
    demand: Ints,
    steps: int,
    effort: Effort,
    work: _Work,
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
        if row <= 1 or steps < 0 or _is_spent(work, effort):
            return 0
        row, turn = row - 1, turn - opens
        _leave(work, row)
        pick = path[row, PICK] + 1


@inner_kernel
def _parties_suit(pool: Pool, rules: Conditions | None, lineup: Lineup, row: int) -> bool:
    """Judges a team by its first pick, since that is its largest party."""
    if party_gap(pool, lineup, row):
        return False
    return rules is None or not imbalance(rules, lineup, row, c.LARGEST_PARTY)


@inner_kernel
def _is_balanced(pool: Pool, rules: Conditions | None, work: _Work, row: int) -> bool:
    """Notes a whole line-up, and splits it anew if its teams break a `balance` rule."""
    _note(work, row + 1)
    if rules is not None and imbalance(rules, work.lineup, row, c.MEAN):
        slots, teams = work.slots[: row + 1], work.teams[: row + 1]
        return rules.may_swap and mend(pool, rules, work.other, work.lineup.sizes, slots, teams)
    return True


@inner_kernel
def _note(work: _Work, rows: int) -> None:
    for row in range(rows):
        work.slots[row], work.teams[row] = work.lineup.path[row, SLOT], work.lineup.path[row, TEAM]


@inner_kernel
def _can_finish(
    pool: Pool, rules: Conditions | None, work: _Work, row: int, near: int, demand: Ints, last: int
) -> bool:
    """Tells whether those who have joined, and those who still could, meet every need."""
    lineup, team = work.lineup, work.lineup.path[row, TEAM]
    is_last_team = lineup.path[row, PLAYERS] + room_in(lineup, team) == lineup.totals[SEATS]
    for need in range(len(demand)):
        work.spare[need] = -demand[need]
    for pick in range(near):
        slot, is_passed = work.near[pick], is_last_team and pick < last
        if work.is_picked[pick] or (not is_passed and _might_join(pool, rules, lineup, row, slot)):
            least = 0
            for need in range(len(demand)):
                work.spare[need] += _supply(pool, rules, slot, need)
                least = min(least, work.spare[need])
            if least == 0:
                return True
    return False


@inner_kernel
def _fill_some(pool: Pool, rules: Conditions | None, near: int, sizes: Ints, work: _Work) -> int:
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
