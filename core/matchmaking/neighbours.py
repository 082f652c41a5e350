"""Gathers the tickets near an anchor from which a search may build its match."""

import numpy as np

from ..arrays import Ints
from ..compiled import kernel
from .conditions import Conditions
from .lineup import NO_TEAM, SPENT, Lineup, begin, clashes, fits, obeys, push
from .pool import Pool
from .scratch import ABOVE, BELOW, HIGHEST, LOWEST, NO_LIMIT, SHUFFLED, Effort, Scratch
from .shapes import Stage


@kernel
def link(pool: Pool, rules: Conditions | None, listed: Ints, stage: Stage, work: Scratch) -> None:
    """Links the tickets that meet each need, and puts the needs in order."""
    links, end, last = work.links, len(listed) + 1, len(work.needs) - 1
    for need in range(len(work.needs)):
        links[BELOW, need, 0], links[ABOVE, need, 0], takers = 0, 0, 0
        links[BELOW, need, end] = links[ABOVE, need, end] = end
        for place in range(1, end):
            is_met, work.seen[place] = supply_of(pool, rules, listed[place - 1], need) > 0, 0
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


@kernel
def gather(
    pool: Pool,
    rules: Conditions | None,
    listed: Ints,
    anchor: int,
    stage: Stage,
    effort: Effort,
    work: Scratch,
) -> int:
    """Gathers for each need the nearest that the anchor can meet. Returns 0 if too few can."""
    slot, lineup, count = listed[anchor - 1], work.lineup, 1
    work.near[0], work.places[0], work.seen[anchor] = slot, anchor, anchor
    begin(lineup, stage.sizes[0])
    if rules is not None and not obeys(pool, rules, lineup, 0, slot, NO_TEAM):
        return 0
    push(pool, lineup, 0, slot, 0)
    for need in range(len(work.supply)):
        work.supply[need] = supply_of(pool, rules, slot, need)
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
            if is_new and might_join(pool, rules, lineup, 0, other):
                _insert(work, count, other, place, _preference(pool, effort, slot, other, gap))
                count += 1
                for its in range(len(work.supply)):
                    work.supply[its] += supply_of(pool, rules, other, its)
        if work.supply[need] < stage.least[need]:
            return 0
    return count


@kernel
def might_join(pool: Pool, rules: Conditions | None, lineup: Lineup, row: int, slot: int) -> bool:
    """Tells whether a ticket could follow a row, in some team."""
    if rules is not None:
        lineup.totals[SPENT] += 1
    if not fits(pool, lineup, row, slot) or clashes(pool, lineup, row, slot):
        return False
    return rules is None or obeys(pool, rules, lineup, row + 1, slot, NO_TEAM)


@kernel
def supply_of(pool: Pool, rules: Conditions | None, slot: int, need: int) -> int:
    if rules is not None and need:
        return int(pool.values[pool.first[slot] + rules.needs_at + need])
    return int(pool.size[slot])


@kernel
def _next(work: Scratch, direction: int, need: int, place: int) -> int:
    """Returns the nearest free place that meets a need, and shortens the way to it."""
    links = work.links
    while links[direction, need, place] != place:
        following = links[direction, need, place]
        links[direction, need, place] = links[direction, need, following]
        place = following
    return place


@kernel
def _gap(pool: Pool, rules: Conditions | None, listed: Ints, slot: int, place: int) -> float:
    if not 0 < place <= len(listed):
        return np.inf
    if rules is not None and pool.key[listed[place - 1]] != pool.key[slot]:
        return np.inf
    return abs(pool.rating[listed[place - 1]] - pool.rating[slot])


@kernel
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


@kernel
def _insert(work: Scratch, at: int, slot: int, place: int, key: float) -> None:
    while at > 1 and key < work.order[at - 1]:
        work.near[at], work.places[at] = work.near[at - 1], work.places[at - 1]
        work.order[at] = work.order[at - 1]
        at -= 1
    work.near[at], work.places[at], work.order[at] = slot, place, key
