"""Gives matches their servers."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from .conditions import code_of
from .fleet import Fleet, values_of
from .match_rules import Attributes, Rule
from .policy import Policy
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


def seat(queue: Queue, pool: Pool, groups: Groups, fleet: Fleet, new_ids: Iterator[str]) -> Seated:
    """Reserves seats for as many as fit, those with the oldest ticket first."""
    policy, least = queue.policy, queue.policy.least_seats
    with_room, starts = fleet.with_room(policy, least), groups.starts
    open_regions, players_left = policy.mask(with_room), MAX_PLAYERS_A_TICK
    chosen, match_ids, servers, worst_pings_ms = [], [], [], []
    for match, seats, reach, needs_pings in _oldest_first(queue, pool, groups):
        if not open_regions or players_left <= 0:
            break
        regions, pings_ms = policy.named(reach & open_regions), {}
        wanted = None
        if needs_pings or policy.server_rules:
            slots = groups.slots[starts[match] : groups.ends[match]]
            if policy.server_rules:
                wanted = _wanted(queue, pool, slots)
            if needs_pings:
                regions = pings_ms = _by_ping(queue, slots.tolist(), regions)
        for region in regions:
            if lease := fleet.take(with_room[region], seats, least, wanted):
                chosen.append(match)
                match_ids.append(next(new_ids))
                servers.append(lease)
                worst_pings_ms.append(pings_ms.get(region))
                players_left -= seats
                if not with_room[region]:
                    open_regions &= ~policy.mask([region])
                break
    return Seated(groups.picked(np.array(chosen, np.int64)), match_ids, servers, worst_pings_ms)


def reach_of_servers(policy: Policy, pool: Pool, fleet: Fleet) -> Ints:
    """Narrows each ticket's reach to the regions with a server that has the values it needs."""
    reach = pool.reach
    for rule in policy.server_rules:
        masks = defaultdict[float, int](int, {math.inf: 0})
        for region, leases in fleet.with_room(policy, policy.least_seats).items():
            for value in {one for lease in leases for one in values_of(lease, rule.attribute)}:
                masks[code_of(value)] |= policy.mask([region])
        codes = np.array(sorted(masks))
        own = pool.values[pool.first + policy.compiled.place_of(rule.attribute)]
        at = np.minimum(np.searchsorted(codes, own), len(codes) - 1)
        regions = np.where(codes[at] == own, np.array([masks[one] for one in codes])[at], 0)
        reach = np.where(_applies(rule, pool.wait_s), reach & regions, reach)
    return reach


def _applies(rule: Rule, wait_s: Any) -> Any:
    return wait_s < (math.inf if rule.until_s is None else rule.until_s)


def _wanted(queue: Queue, pool: Pool, slots: Ints) -> Attributes:
    """Returns the attributes that a match's server must have."""
    rules = (one for one in queue.policy.server_rules if _applies(one, pool.wait_s[slots].min()))
    return {
        one.attribute: queue.tickets[slots[0]].wishes[0].attributes[one.attribute] for one in rules
    }


def _oldest_first(queue: Queue, pool: Pool, groups: Groups) -> Iterator[tuple[int, ...]]:
    """Yields each match's number, seats and reachable regions, and whether pings matter."""
    by_age = np.argsort(groups.each(np.minimum, groups.slots))
    for start in range(0, min(len(by_age), 10 * MAX_PLAYERS_A_TICK), 5000):
        matches = by_age[start : start + 5000]
        some = groups.picked(matches)
        columns = (
            matches,
            queue.policy.shapes.seats[some.shapes],
            some.each(np.bitwise_and, pool.reach[some.slots]),
            some.each(np.logical_or, queue["has_pings"][some.slots]) | queue.policy.rules.casual,
        )
        yield from zip(*(column.tolist() for column in columns), strict=True)


def _by_ping(queue: Queue, slots: list[int], regions: list[str]) -> dict[str, float | None]:
    """Returns each region's worst ping, the lowest first; None where it is assumed."""
    policy, queued_in, players, ranked = queue.policy, queue["region"], [], []
    for slot in slots:
        ticket, home = queue.tickets[slot], policy.regions[queued_in[slot]]
        players += zip(ticket.pings or [{}] * len(ticket.players), repeat(home))
    for name in regions:
        pings_ms, is_known = [], True
        for its, home in players:
            is_known &= name in its
            pings_ms.append(ping(its, name, home, policy))
        worst_ms = max(pings_ms)
        shown_ms = worst_ms if is_known or worst_ms > policy.most_ping_ms else None
        ranked.append((worst_ms, sum(pings_ms), len(ranked), name, shown_ms))
    return {name: shown_ms for *_, name, shown_ms in sorted(ranked)}
