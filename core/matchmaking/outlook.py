"""Says how things stand: for one waiting ticket, and for each queue."""

import math
from typing import Any, NamedTuple

import numpy as np

from .demand import HORIZON_S
from .matchmaker import TICK_MS, Matchmaker
from .pool import Pool
from .queue import Queue

MAX_LISTED_SERVERS = 2000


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
        estimates |= {
            "widening windows": widening_s,
            "recent waits": math.inf if recent_s is None else recent_s,
        }
    basis = min(estimates, key=estimates.__getitem__)
    region, window = policy.regions[queue["region"][slot]], float(pool.high[slot]) - rating
    figures = round(wait_s, 1), round(rating, 3), round(window, 3)
    return Waiting(
        ticket.mode, region, *figures, reason, round(estimates[basis], 1), basis, round(left_s, 1)
    )


def _too_few(queue: Queue, pool: Pool, slot: int, now_ms: int) -> tuple[str, float]:
    """The first condition that leaves too few players, and when widening alone would mend it."""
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
        "have a band that overlaps this one": gap <= 0,
    }
    needed, others = policy.seats, queue.is_present(now_ms)
    for text, condition in conditions.items():
        if (found := int(pool.size[others & condition].sum())) < needed:
            wait_s = math.inf
            if "band" in text and policy.widen_by:
                widest = np.sort(np.repeat(gap[others], pool.size[others]))[needed - 1]
                every_s = policy.rules.widen_every_s / policy.haste(now_ms, queue.waiting)[0]
                wait_s = (
                    math.ceil(widest / (2 * policy.widen_by)) * every_s
                    - pool.wait_s[slot] % every_s
                )
            return f"{needed} players are needed, and only {found} {text}", float(wait_s)
        others &= condition
    return "enough players are near, but no match has been made of them yet", TICK_MS / 1000


def outlook(matchmaker: Matchmaker, now_ms: int) -> dict[str, Any]:
    """As `outlook.avsc`."""
    fleet, queues = matchmaker.fleet, []
    for (mode, region), demand in sorted(matchmaker.demand.items()):
        queue = matchmaker.queues[mode]
        here = queue["is_live"] & (queue["region"] == queue.policy.regions.index(region))
        servers = fleet.with_room(mode, 1)
        usable = [
            one for name, some in servers.items() for one in some if region in (name, "global")
        ]
        players = int(queue["size"][here].sum())
        waits = [one[2] for one in matchmaker.waits[mode].seen]
        median_s, slow_s = (
            np.percentile(waits, [50, 95]).round(1).tolist() if waits else (None, None)
        )
        queues.append(
            {
                "mode": mode,
                "region": region,
                "waiting": players,
                "arriving_per_min": round(60 * demand.per_s(), 1),
                "seats_wanted": players + round(demand.expected()),
                "seats_free": sum(map(fleet.free, usable)),
                "median_wait_s": median_s,
                "p95_wait_s": slow_s,
            }
        )
    servers = [
        {name: lease[name] for name in ("server_id", "region", "capacity", "load", "healthy")}
        | {"reserved": fleet.reserved[lease["server_id"]]}
        for lease, *_ in list(fleet.servers.values())[:MAX_LISTED_SERVERS]
    ]
    return {
        "game": matchmaker.game,
        "at": now_ms,
        "horizon_s": HORIZON_S,
        "queues": queues,
        "servers": servers,
    }
