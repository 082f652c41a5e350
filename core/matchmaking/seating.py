"""Gives matches their servers, and writes down why each was made."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..address import GLOBAL
from ..arrays import Ints
from ..ratings.odds import team_odds
from ..ratings.sides import SIZE, SUMS_WIDTH, TOTAL, VARIANCE
from .balance import balance
from .fleet import Fleet, Reservation
from .pool import Groups, Pool
from .queue import Queue
from .records import Lease
from .ticket import ping

MAX_PLAYERS_A_TICK = 50_000  # of one mode; the other matches are found again at the next


class Seated(NamedTuple):
    match_id: str
    server: Lease
    worst_ping_ms: float | None  # if anyone gave pings


def seat(
    queue: Queue, pool: Pool, groups: Groups, fleet: Fleet, match_ids: Iterator[str], now_ms: int
) -> tuple[Groups, list[Seated]]:
    """Reserve seats for as many as fit, those with the oldest ticket first."""
    policy, starts = queue.policy, groups.starts
    least = policy.least_teams * policy.least_team_size
    by_age = np.argsort(np.minimum.reduceat(groups.slots, starts))[: 10 * MAX_PLAYERS_A_TICK]
    columns = (
        by_age,
        np.add.reduceat(pool.size[groups.slots], starts)[by_age],
        np.bitwise_and.reduceat(pool.reach[groups.slots], starts)[by_age],
        np.logical_or.reduceat(queue["has_pings"][groups.slots], starts)[by_age]
        | policy.rules.casual,
    )
    servers, chosen, seated, left = fleet.with_room(policy.mode, least), [], [], MAX_PLAYERS_A_TICK
    is_open = policy.mask(servers)
    for match, needed, reach, needs_pings in zip(*(one.tolist() for one in columns), strict=True):
        if not is_open or left <= 0:
            break
        options = [(name, None) for name in policy.named(reach & is_open)]
        if needs_pings:
            options = _by_ping(
                queue, groups.slots[starts[match] : groups.ends[match]], reach & is_open
            )
        for name, worst_ms in options:
            if lease := fleet.take(servers[name], needed, least):
                seated.append(Seated(next(match_ids), lease, worst_ms))
                fleet.reserve(
                    policy.mode,
                    seated[-1].match_id,
                    Reservation(lease["server_id"], needed, now_ms),
                )
                is_open &= -1 if servers[name] else ~policy.mask([name])
                chosen.append(match)
                left -= needed
                break
    return groups.picked(np.array(chosen, np.int64)), seated


def _by_ping(queue: Queue, slots: Ints, options: int) -> list[tuple[str, float | None]]:
    """The regions of a mask with their worst ping, the lowest first; None where it is assumed."""
    policy, region, names = queue.policy, queue["region"], list(queue.policy.named(options))
    players = [
        (one, policy.regions[region[slot]]) for slot in slots for one in queue.tickets[slot].players
    ]
    pings = {name: [ping(player, name, home, policy) for player, home in players] for name in names}
    names.sort(key=lambda name: (max(pings[name]), sum(pings[name])))
    is_known = {name: all(name in player.pings for player, _ in players) for name in names}
    limit_ms = policy.rules.max_ping_ms
    return [(n, max(pings[n]) if is_known[n] or max(pings[n]) > limit_ms else None) for n in names]


def matches(
    queue: Queue, pool: Pool, groups: Groups, seated: list[Seated], now_ms: int
) -> Iterator[dict[str, Any]]:
    """Each seated match with its teams balanced, as `matched.avsc` but for the token."""
    balance(pool, groups)
    policy, slots, starts = queue.policy, groups.slots, groups.starts
    window = (pool.high - pool.rating)[slots]
    tickets = _tickets(queue, pool, groups, window)
    low = np.maximum.reduceat(pool.low[slots], starts)
    high = np.minimum.reduceat(pool.high[slots], starts)
    spread = np.maximum.reduceat(pool.rating[slots], starts) - np.minimum.reduceat(
        pool.rating[slots], starts
    )
    stale = np.logical_or.reduceat(queue["has_stale"][slots], starts)
    figures = np.stack([starts, groups.ends, stale, low, high, spread], axis=1).tolist()
    relaxations = _relaxations(queue, pool, groups, window, now_ms)
    for (match_id, server, worst_ms), (start, end, has_stale, *band, span), (
        gap,
        odds,
    ), relaxed in zip(seated, figures, _odds(queue, pool, groups), relaxations, strict=True):
        its, notes = tickets[int(start) : int(end)], []
        if worst_ms is not None and worst_ms > policy.rules.max_ping_ms:
            relaxed.append("high_ping")
            shown = f"{worst_ms:g} ms" if worst_ms < np.inf else "unknown"
            notes.append(
                f"not fair to all: the worst ping is {shown}, and no nearer region had room"
            )
        if has_stale:
            notes.append("the store was down, so some ratings are last known or starting ones")
        yield {
            "match_id": match_id,
            "mode": policy.mode,
            "region": server["region"] or GLOBAL,
            "server_id": server["server_id"],
            "address": server["address"],
            "token": None,
            "tickets": its,
            "band": band,
            "spread": span,
            "team_gap": gap,
            "odds": odds,
            "worst_ping_ms": None if worst_ms == np.inf else worst_ms,
            "relaxations": relaxed,
            "notes": notes,
        }


def _tickets(queue: Queue, pool: Pool, groups: Groups, window: Any) -> list[dict[str, Any]]:
    slots = groups.slots
    columns = (
        slots,
        queue["request"][slots],
        groups.teams,
        pool.wait_s[slots],
        pool.rating[slots],
        window,
    )
    return [
        {
            "ticket_id": ticket.id,
            "request": request,
            "party_id": ticket.party_id,
            "team": team,
            "wait_s": wait_s,
            "rating": rating,
            "window": width,
            "members": [
                {
                    "player_id": one.id,
                    "rating": one.rating,
                    "uncertainty": one.uncertainty,
                    "source": one.source,
                }
                for one in ticket.players
            ],
        }
        for slot, request, team, wait_s, rating, width in zip(
            *(one.tolist() for one in columns), strict=True
        )
        for ticket in [queue.tickets[slot]]
    ]


def _odds(queue: Queue, pool: Pool, groups: Groups) -> Iterator[tuple[float, list[float]]]:
    """For each match: the gap between its best and worst team's mean, and each one's odds."""
    slots, starts = groups.slots, groups.starts
    teams = np.maximum.reduceat(groups.teams, starts) + 1
    ends = np.cumsum(teams)
    side = np.repeat(ends - teams, groups.ends - starts) + groups.teams
    sums, odds, size = np.zeros((ends[-1], SUMS_WIDTH)), np.empty(ends[-1]), pool.size[slots]
    for column, values in [
        (SIZE, 1.0),
        (TOTAL, pool.rating[slots]),
        (VARIANCE, queue["uncertainty"][slots] ** 2),
    ]:
        sums[:, column] = np.bincount(side, size * values)
    team_odds(queue.policy.ratings, sums, ends, odds)
    means, flat = sums[:, TOTAL] / sums[:, SIZE], odds.tolist()
    gaps = np.maximum.reduceat(means, ends - teams) - np.minimum.reduceat(means, ends - teams)
    for gap, end, count in zip(gaps.tolist(), ends.tolist(), teams.tolist(), strict=True):
        yield gap, flat[end - count : end]


def _relaxations(
    queue: Queue, pool: Pool, groups: Groups, window: Any, now_ms: int
) -> list[list[str]]:
    def differ(values: Any) -> Any:
        return np.maximum.reduceat(values[slots], starts) > np.minimum.reduceat(
            values[slots], starts
        )

    policy, slots, starts = queue.policy, groups.slots, groups.starts
    usual = policy.windows(pool.wait_s[slots], queue["uncertainty"][slots])
    applies = {
        "merged_parties": differ(pool.size)
        & ~np.logical_and.reduceat(queue["fill"][slots], starts),
        "merged_regions": differ(queue["region"]),
        "short": np.add.reduceat(pool.size[slots], starts) < policy.teams * policy.team_size,
    }
    if haste := policy.haste(now_ms, queue.waiting)[1]:
        applies[haste] = np.logical_or.reduceat(window > usual + 1e-6 * policy.cap, starts)
    found: list[list[str]] = [[] for _ in starts]
    for name, mask in applies.items():
        for match in np.flatnonzero(mask).tolist():
            found[match].append(name)
    return found
