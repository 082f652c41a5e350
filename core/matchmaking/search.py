"""Builds a match around one ticket after another, by a bounded search among its neighbours."""

import numpy as np

from ..arrays import Ints
from ..compiled import kernel
from .conditions import Conditions
from .filling import fill_any_way, fill_some
from .lineup import PICK, SPENT, new_lineup
from .neighbours import gather, link
from .pool import Groups, Pool
from .scratch import ABOVE, BELOW, Effort, Scratch, is_spent
from .shapes import Stage


class Searcher:
    """Searches one mode's tickets. It keeps its scratch arrays, so only one thread may use it."""

    def __init__(self, rules: Conditions | None, full: Stage) -> None:
        seats, teams = full.demand[0, 0], full.sizes.shape[1]
        width, needs = full.quota.sum() + 1, len(full.quota)
        lengths = {"near": width, "places": width, "turns": teams, "slots": seats, "teams": seats}
        lengths |= dict.fromkeys(("needs", "supply", "spare"), needs)
        self._work = Scratch(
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
    work: Scratch,
    groups: Groups,
) -> int:
    count = rows = work.lineup.totals[SPENT] = work.other.totals[SPENT] = 0
    link(pool, rules, listed, stage, work)
    for anchor in anchors:
        if is_spent(work, effort):
            break
        if work.links[ABOVE, 0, anchor] != anchor:  # it is in a match already
            continue
        near, picks = gather(pool, rules, listed, anchor, stage, effort, work), 0
        if near and stage.has_bots:
            picks = fill_some(pool, rules, near, stage.sizes[0], work)
            groups.shapes[count] = stage.numbers[0]
        for shape in range(len(stage.sizes) if near and not stage.has_bots else 0):
            is_supplied = stage.demand[shape, 0] <= effort.most_seats
            for need in range(len(work.supply)):
                is_supplied &= work.supply[need] >= stage.demand[shape, need]
            if is_supplied:
                picks = fill_any_way(pool, rules, near, stage, shape, effort, work)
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
