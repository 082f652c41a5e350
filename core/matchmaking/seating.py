"""Gives matches their servers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .fleet import Fleet, Reservation
from .pool import Groups, Pool
from .queue import Queue
from .records import ServerLease
from .ticket import ping

MAX_PLAYERS_A_TICK = 50_000  # of one mode; the other matches are found again at the next


class Seated(NamedTuple):
    """The matches that got seats, with an item for each in every list."""

    groups: Groups
    match_ids: list[str]
    servers: list[ServerLease]
    worst_pings_ms: list[float | None]  # None unless someone gave pings


def seat(
    queue: Queue, pool: Pool, groups: Groups, fleet: Fleet, new_ids: Iterator[str], now_ms: int
) -> Seated:
    """Reserves seats for as many as fit, those with the oldest ticket first."""
    policy, least = queue.policy, queue.policy.least_seats
    with_room, starts = fleet.with_room(policy.mode, least), groups.starts
    open_regions, players_left = policy.mask(with_room), MAX_PLAYERS_A_TICK
    chosen, match_ids, servers, worst_pings_ms = [], [], [], []
    for match, seats, reach, needs_pings in _oldest_first(queue, pool, groups):
        if not open_regions or players_left <= 0:
            break
        regions, pings_ms = policy.named(reach & open_regions), {}
        if needs_pings:
            slots = groups.slots[starts[match] : groups.ends[match]]
            regions = pings_ms = _by_ping(queue, slots, regions)
        for region in regions:
            if lease := fleet.take(with_room[region], seats, least):
                match_id = next(new_ids)
                fleet.reserve(policy.mode, match_id, Reservation(lease["server_id"], seats, now_ms))
                chosen.append(match)
                match_ids.append(match_id)
                servers.append(lease)
                worst_pings_ms.append(pings_ms.get(region))
                players_left -= seats
                if not with_room[region]:
                    open_regions &= ~policy.mask([region])
                break
    return Seated(groups.picked(np.array(chosen, np.int64)), match_ids, servers, worst_pings_ms)


def _oldest_first(queue: Queue, pool: Pool, groups: Groups) -> Iterator[tuple[int, ...]]:
    """Yields each match's number, seats and reachable regions, and whether pings matter."""
    by_age = np.argsort(groups.each(np.minimum, groups.slots))
    for start in range(0, min(len(by_age), 10 * MAX_PLAYERS_A_TICK), 5000):
        matches = by_age[start : start + 5000]
        some = groups.picked(matches)
        columns = (
            matches,
            some.each(np.add, pool.size[some.slots]),
            some.each(np.bitwise_and, pool.reach[some.slots]),
            some.each(np.logical_or, queue["has_pings"][some.slots]) | queue.policy.rules.casual,
        )
        yield from zip(*(column.tolist() for column in columns), strict=True)


def _by_ping(queue: Queue, slots: Ints, regions: list[str]) -> dict[str, float | None]:
    """Returns each region's worst ping, the lowest first; None where it is assumed."""
    policy, queued_in = queue.policy, queue["region"]
    players = [
        (pings, policy.regions[queued_in[slot]])
        for slot in slots
        for pings in queue.tickets[slot].pings or [{}] * queue["size"][slot]
    ]
    pings = {name: [ping(one, name, home, policy) for one, home in players] for name in regions}
    worst_ms: dict[str, float | None] = {}
    for name in sorted(regions, key=lambda name: (max(pings[name]), sum(pings[name]))):
        is_known = all(name in its for its, _ in players)
        is_too_high = max(pings[name]) > policy.rules.max_ping_ms
        worst_ms[name] = max(pings[name]) if is_known or is_too_high else None
    return worst_ms
