"""Builds a match around one ticket after another, by a bounded search among its neighbours."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..compiled import inner_kernel, kernel
from .pool import Groups, Pool, clash

STEPS = 300  # tickets tried in the search around one anchor, besides one for each seat
LOW, HIGH, LEAST, MOST = range(4)
PICK, REACH, PLAYERS, OPENER = range(4)
NEAREST, LOWEST, HIGHEST = 0, 1, -1  # which neighbours to prefer


class Shapes(NamedTuple):
    teams: int
    team_size: int
    least_teams: int
    least_team_size: int
    most_seats: int = 2**62


class _Work(NamedTuple):
    before: Ints  # this and the next link the listed tickets that are still free
    after: Ints
    near: Ints  # the anchor, then its neighbours in order of preference; as places in the list
    order: Floats
    is_picked: Bools
    bounds: Floats  # for each depth: the band and the ratings of the tickets so far
    path: Ints  # for each depth: the pick, the reach and players so far, its team's first pick


def search(pool: Pool, listed: Ints, anchors: Ints, shapes: Shapes, lean: int = NEAREST) -> Groups:
    """Builds a match around each of the `anchors`: indexes into `listed`, slots by rating."""
    width, places = 3 * shapes.teams * shapes.team_size + 10, np.arange(len(listed))
    scratch = np.empty(width, np.int64), np.empty(width), np.empty(width, np.bool_)
    work = _Work(
        places - 1, places + 1, *scratch, np.empty((width, 4)), np.empty((width, 4), np.int64)
    )
    groups = Groups.room_for(len(listed))
    return groups.first(_search(pool, listed, anchors, shapes, lean, work, groups))


@kernel
def _search(
    pool: Pool, listed: Ints, anchors: Ints, shapes: Shapes, lean: int, work: _Work, groups: Groups
) -> int:
    count = rows = 0
    for anchor in anchors:
        if work.after[anchor] == anchor:  # it is in a match already
            continue
        near, players = _gather(pool, listed, anchor, lean, work)
        picks, team_size = 0, shapes.team_size + 1
        while not picks and team_size > max(shapes.least_team_size, pool.size[listed[anchor]]):
            team_size -= 1
            teams = min(shapes.teams, min(players, shapes.most_seats) // team_size)
            while not picks and teams >= shapes.least_teams:
                picks, teams = _fill(pool, listed, near, teams, team_size, work), teams - 1
        for depth in range(picks):
            place = int(work.near[work.path[depth, PICK]])
            groups.slots[rows] = listed[place]
            groups.teams[rows] = (work.path[depth, PLAYERS] - 1) // team_size
            rows += 1
            _unlink(work, place)
        if picks:
            groups.ends[count] = rows
            count += 1
    return count


@inner_kernel
def _gather(pool: Pool, listed: Ints, anchor: int, lean: int, work: _Work) -> tuple[int, int]:
    """Gathers the nearest that the anchor can meet, large parties first. Returns both counts."""
    slot, below, above = listed[anchor], work.before[anchor], work.after[anchor]
    work.near[0], count, players = anchor, 1, pool.size[slot]
    _extend(pool, work, 0, slot)
    for _ in range(4 * len(work.near)):
        down = pool.rating[slot] - pool.rating[listed[below]] if below >= 0 else np.inf
        up = pool.rating[listed[above]] - pool.rating[slot] if above < len(listed) else np.inf
        if count == len(work.near) or min(down, up) > pool.cap:
            break
        place = below if down <= up else above
        below, above = (work.before[below], above) if down <= up else (below, work.after[above])
        other = int(listed[place])
        if _fits(pool, work, 0, other) and not clash(pool, slot, other):
            edge = pool.high[other] if lean == LOWEST else -pool.low[other]
            key, at = min(down, up) - 1e-6 * pool.wait_s[other] if lean == NEAREST else edge, count
            while at > 1 and (-pool.size[other], key) < (
                -pool.size[_slot(listed, work, at - 1)],
                work.order[at - 1],
            ):
                work.near[at], work.order[at] = work.near[at - 1], work.order[at - 1]
                at -= 1
            work.near[at], work.order[at] = place, key
            count, players = count + 1, players + pool.size[other]
    return count, int(players)


@inner_kernel
def _fill(pool: Pool, listed: Ints, near: int, teams: int, team_size: int, work: _Work) -> int:
    """Fills one team after another, depth first. Returns how many tickets it took, or 0.

    To meet each line-up once, picks rise within a team, and so do the teams' first picks.
    """
    path, seats = work.path, teams * team_size
    for pick in range(near):
        work.is_picked[pick] = pick == 0
    path[0, PICK] = path[0, OPENER] = 0
    depth, pick, steps = 0, 1, STEPS + seats
    while path[depth, PLAYERS] < seats:
        room = team_size - path[depth, PLAYERS] % team_size
        while pick < near and not _may_join(pool, listed, work, depth, pick, room):
            pick += 1
        if pick < near:
            depth, steps = depth + 1, steps - 1
            _extend(pool, work, depth, _slot(listed, work, pick))
            path[depth, PICK], work.is_picked[pick] = pick, True
            path[depth, OPENER] = pick if room == team_size else path[depth - 1, OPENER]
            is_full = path[depth, PLAYERS] % team_size == 0
            pick = 1 + (path[depth, OPENER] if is_full else pick)
            if path[depth, PLAYERS] + _spare(pool, listed, work, depth, near) >= seats:
                continue
        if not depth or steps < 0:
            return 0
        work.is_picked[path[depth, PICK]] = False
        depth, pick = depth - 1, path[depth, PICK] + 1
    return depth + 1


@inner_kernel
def _may_join(pool: Pool, listed: Ints, work: _Work, depth: int, pick: int, room: int) -> bool:
    slot = _slot(listed, work, pick)
    if work.is_picked[pick] or pool.size[slot] > room or not _fits(pool, work, depth, slot):
        return False
    clashes = 0
    for earlier in range(depth + 1 if pool.may_clash[slot] else 0):
        clashes += clash(pool, slot, _slot(listed, work, work.path[earlier, PICK]))
    return clashes == 0


@inner_kernel
def _spare(pool: Pool, listed: Ints, work: _Work, depth: int, near: int) -> int:
    """Counts the players who could still join."""
    players = 0
    for pick in range(near):
        slot = _slot(listed, work, pick)
        if not work.is_picked[pick] and _fits(pool, work, depth, slot):
            players += pool.size[slot]
    return players


@inner_kernel
def _fits(pool: Pool, work: _Work, depth: int, slot: int) -> bool:
    bounds, rating = work.bounds, pool.rating[slot]
    overlaps = pool.low[slot] <= bounds[depth, HIGH] and pool.high[slot] >= bounds[depth, LOW]
    spread = max(rating, bounds[depth, MOST]) - min(rating, bounds[depth, LEAST])
    return overlaps and spread <= pool.cap and pool.reach[slot] & work.path[depth, REACH] != 0


@inner_kernel
def _extend(pool: Pool, work: _Work, depth: int, slot: int) -> None:
    bounds, path, above = work.bounds, work.path, depth - 1
    bounds[depth, LOW], bounds[depth, HIGH] = pool.low[slot], pool.high[slot]
    bounds[depth, LEAST] = bounds[depth, MOST] = pool.rating[slot]
    path[depth, REACH], path[depth, PLAYERS] = pool.reach[slot], pool.size[slot]
    if depth:
        for column in (LOW, MOST):
            bounds[depth, column] = max(bounds[depth, column], bounds[above, column])
        for column in (HIGH, LEAST):
            bounds[depth, column] = min(bounds[depth, column], bounds[above, column])
        path[depth, REACH] &= path[above, REACH]
        path[depth, PLAYERS] += path[above, PLAYERS]


@inner_kernel
def _slot(listed: Ints, work: _Work, pick: int) -> int:
    return int(listed[work.near[pick]])


@inner_kernel
def _unlink(work: _Work, place: int) -> None:
    before, after = work.before[place], work.after[place]
    if before >= 0:
        work.after[before] = after
    if after < len(work.after):
        work.before[after] = before
    work.after[place] = place
