"""Says how things stand: for one waiting ticket, and for each queue."""

import math
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ..address import GLOBAL
from .demand import HORIZON_S
from .matchmaker import TICK_MS, Matchmaker
from .pool import Pool
from .queue import Queue

MAX_LISTED_SERVERS = 2000
_OVERLAP = "have a band that overlaps this one"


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
    ticket = matchmaker.tickets[ticket_id]
    queue, slot = matchmaker.queues[ticket.mode], ticket.slot
    policy, pool = queue.policy, queue.pool(now_ms, matchmaker.open_regions(queue.policy))
    wait_s, rating = float(pool.wait_s[slot]), float(pool.rating[slot])
    left_s = max(policy.rules.expire_s - wait_s, 0.0)
    estimates = {"its expiry": left_s}
    if not queue.is_present(now_ms)[slot]:
        reason = f"a member has left, or has sent no heartbeat for {policy.rules.presence_s:g} s"
    elif not pool.reach[slot]:
        reason = "no healthy server within reach has enough free seats"
    else:
        reason, widening_s = _too_few(queue, pool, slot, now_ms)
        recent_s = matchmaker.waits[ticket.mode].more_s(len(ticket.players), rating, wait_s)
        estimates["widening windows"] = widening_s
        estimates["recent waits"] = math.inf if recent_s is None else recent_s
    basis = min(estimates, key=estimates.__getitem__)
    region, window = policy.regions[queue["region"][slot]], float(pool.high[slot]) - rating
    figures = round(wait_s, 1), round(rating, 3), round(window, 3)
    more_s = round(estimates[basis], 1)
    return Waiting(ticket.mode, region, *figures, reason, more_s, basis, round(left_s, 1))


def _too_few(queue: Queue, pool: Pool, slot: int, now_ms: int) -> tuple[str, float]:
    """Names the first condition that leaves too few players, and when widening would mend it."""
    policy, mixes = queue.policy, queue.mixes(pool.wait_s)
    gap = np.maximum(pool.low - pool.high[slot], pool.low[slot] - pool.high)
    pairs = np.stack([pool.clashes >> 32, pool.clashes & (2**32 - 1)], axis=1)
    may_meet = np.ones(len(gap), np.bool_)
    may_meet[pairs[(pairs == slot).any(axis=1)]] = False
    may_meet[slot] = True
    conditions = {
        "are waiting in this mode and region": queue["region"] == queue["region"][slot],
        "are in parties that this one may meet": (pool.size == pool.size[slot])
        | (mixes & mixes[slot]),
        "can reach the same server": pool.reach & pool.reach[slot] != 0,
        "are neither blocked nor a last opponent": may_meet,
        f"are within the cap of {policy.cap:g}": abs(pool.rating - pool.rating[slot]) <= policy.cap,
        _OVERLAP: gap <= 0,
    }
    others = queue.is_present(now_ms)
    for text, condition in conditions.items():
        found = int(pool.size[others & condition].sum())
        if found < policy.seats:
            wait_s = math.inf
            if text == _OVERLAP and policy.widen_by:
                needed_gap = np.sort(np.repeat(gap[others], pool.size[others]))[policy.seats - 1]
                wait_s = _widening_s(queue, needed_gap, pool.wait_s[slot], now_ms)
            return f"{policy.seats} players are needed, and only {found} {text}", wait_s
        others &= condition
    return "enough players are near, but no match has been made of them yet", TICK_MS / 1000


def _widening_s(queue: Queue, gap: float, waited_s: float, now_ms: int) -> float:
    """Returns the seconds until two bands that are this far apart meet."""
    policy = queue.policy
    every_s = policy.rules.widen_every_s / policy.speedup(now_ms, queue.waiting)[0]
    return float(math.ceil(gap / (2 * policy.widen_by)) * every_s - waited_s % every_s)


def outlook(matchmaker: Matchmaker, now_ms: int) -> dict[str, Any]:
    """Returns a zone's queues and servers, as `outlook.avsc` has them."""
    fleet = matchmaker.fleet
    servers = [
        {name: lease[name] for name in ("server_id", "region", "capacity", "load", "healthy")}
        | {"reserved": fleet.reserved.get(lease["server_id"], 0)}
        for lease in islice(fleet.leases(), MAX_LISTED_SERVERS)
    ]
    return {
        "game": matchmaker.game,
        "at": now_ms,
        "horizon_s": HORIZON_S,
        "queues": [_forecast(matchmaker, *where) for where in sorted(matchmaker.demand)],
        "servers": servers,
    }


def _forecast(matchmaker: Matchmaker, mode: str, region: str) -> dict[str, Any]:
    fleet, queue = matchmaker.fleet, matchmaker.queues[mode]
    demand = matchmaker.demand[mode, region]
    is_here = queue["is_live"] & (queue["region"] == queue.policy.regions.index(region))
    players = int(queue["size"][is_here].sum())
    usable = [some for name, some in fleet.with_room(mode, 1).items() if region in (name, GLOBAL)]
    median_s = slow_s = None
    if waits_s := [wait_s for _, _, wait_s in matchmaker.waits[mode].seen]:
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
