"""Says how things stand: for one waiting ticket, and for each queue."""

import math
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ..address import GLOBAL
from ..arrays import Bools
from .blockers import Blocker, blocker, widening_s
from .demand import HORIZON_S
from .matchmaker import TICK_MS, Matchmaker
from .pool import Pool
from .queue import UNRATED, Queue
from .ticket import WaitingTicket

MAX_LISTED_SERVERS = 2000
_NOTHING = Blocker("", "enough players are near, but no match has been made of them yet")


class Waiting(NamedTuple):
    mode: str
    region: str
    wait_s: float
    rating: float
    window: float
    reason: str
    estimate_s: float  # how much longer; at most the time until it expires
    estimate_from: str
    expires_in_s: float


def waiting(matchmaker: Matchmaker, ticket_id: str, now_ms: int) -> Waiting:
    ticket = matchmaker.waiting[ticket_id]
    queue, slot = matchmaker.queues[ticket.mode], ticket.slot
    queue.widen_reach(now_ms)
    policy, pool = queue.policy, matchmaker.pool(queue, now_ms)
    wait_s, rating = float(pool.wait_s[slot]), float(pool.rating[slot])
    region, left_s = policy.regions[queue["region"][slot]], max(policy.rules.expire_s - wait_s, 0.0)
    estimates = {"its expiry": left_s}
    if not (found := kept_out_by(matchmaker, pool, ticket, now_ms)):
        found = blocker(queue, pool, slot, now_ms) or _NOTHING
        more_s = widening_s(queue, found.gap, wait_s, now_ms)
        estimates["widening windows"] = TICK_MS / 1000 if found is _NOTHING else more_s
        recent_s = matchmaker.waits[ticket.mode, region].more_s(len(ticket.players), rating, wait_s)
        estimates["recent waits"] = math.inf if recent_s is None else recent_s
        if (bots_s := policy.rules.bots_after_s) is not None:
            estimates["bots"] = max(bots_s - wait_s, TICK_MS / 1000)
    basis = min(estimates, key=estimates.__getitem__)
    figures = round(wait_s, 1), round(rating, 3), round(float(pool.high[slot]) - rating, 3)
    more_s = round(estimates[basis], 1)
    return Waiting(ticket.mode, region, *figures, found.reason, more_s, basis, round(left_s, 1))


def kept_out_by(
    matchmaker: Matchmaker, pool: Pool, ticket: WaitingTicket, now_ms: int
) -> Blocker | None:
    """Returns what leaves a ticket out of the search, whoever else is waiting."""
    queue, slot = matchmaker.queues[ticket.mode], ticket.slot
    policy = queue.policy
    if not queue.is_present(now_ms)[slot]:
        why = f"a member has left, or has sent no heartbeat for {policy.rules.presence_s:g} s"
        return Blocker("silent members", why)
    if queue["hold"][slot] == UNRATED:
        return Blocker("ratings to come", "the result of a member's last match is not yet rated")
    if queue["hold"][slot] and (found := matchmaker.tickets.occupation(ticket)):
        return Blocker("live matches", f"{found[0]!r} is still in match {found[1].id}")
    if pool.reach[slot]:
        return None
    if queue.reach(matchmaker.open_regions(policy))[slot]:
        rules = " and ".join(map(str, policy.server_rules))
        return Blocker(f"servers for {rules}", f"no server within reach has room and keeps {rules}")
    return Blocker("servers", "no healthy server within reach has enough free seats")


def outlook(matchmaker: Matchmaker, now_ms: int) -> dict[str, Any]:
    """Returns a zone's queues and servers, as `outlook.avsc` has them."""
    fleet, places = matchmaker.fleet, sorted(matchmaker.tickets.demand)
    servers = [
        {name: lease[name] for name in ("server_id", "region", "capacity", "load", "healthy")}
        | {"reserved": fleet.reserved.get(lease["server_id"], 0)}
        for lease in islice(fleet.leases(), MAX_LISTED_SERVERS)
    ]
    short = {f"{mode}:{at}": _short_role(matchmaker.queues[mode], at) for mode, at in places}
    return {
        "game": matchmaker.game,
        "at": now_ms,
        "horizon_s": HORIZON_S,
        "queues": [_forecast(matchmaker, *where) for where in places],
        "servers": servers,
        "short_roles": {where: role for where, role in short.items() if role},
    }


def _waiting_in(queue: Queue, region: str) -> Bools:
    return queue["is_live"] & (queue["region"] == queue.policy.regions.index(region))


def _forecast(matchmaker: Matchmaker, mode: str, region: str) -> dict[str, Any]:
    fleet, queue = matchmaker.fleet, matchmaker.queues[mode]
    demand = matchmaker.tickets.demand[mode, region]
    players = int(queue["size"][_waiting_in(queue, region)].sum())
    with_room = {} if queue.policy.is_external else fleet.with_room(queue.policy, 1)
    usable = [some for name, some in with_room.items() if region in (name, GLOBAL)]
    median_s = slow_s = None
    if waits_s := [wait_s for _, _, wait_s in matchmaker.waits[mode, region].seen]:
        median_s, slow_s = np.percentile(waits_s, [50, 95]).round(1).tolist()
    return {
        "mode": mode,
        "region": region,
        "waiting": players,
        "arriving_per_min": round(60 * demand.per_s(), 1),
        "seats_wanted": players + round(demand.expected()),
        "seats_free": sum(map(fleet.free, chain(*usable))),
        "median_wait_s": median_s,
        "p95_wait_s": slow_s,
    }


def _short_role(queue: Queue, region: str) -> str | None:
    """Returns the role or side that those waiting fill least, if that is less than its share."""
    policy, is_here = queue.policy, _waiting_in(queue, region)
    if not policy.has_conditions or not is_here.any():
        return None
    (values, first, _), demand = queue.packed.arrays(), policy.shapes.full.demand[0]
    cells = first[is_here] + policy.compiled.conditions.needs_at
    matches = {None: queue["size"][is_here].sum() / demand[0]} | {
        need.seat: values[cells + at].sum() / demand[at]
        for at, need in enumerate(policy.compiled.needs, 1)
        if need.seat
    }
    return min(matches, key=matches.__getitem__)
