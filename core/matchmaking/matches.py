"""Describes the matches of one tick in one mode, and why each was made."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..ratings.odds import team_odds
from ..ratings.sides import SIZE, SUMS_WIDTH, TOTAL, VARIANCE
from .balance import balance
from .pool import Groups, Pool
from .queue import Queue
from .seating import Seated
from .ticket import Player

STALE_NOTE = "the store was down, so some ratings are last known or starting ones"


def described(queue: Queue, pool: Pool, seated: Seated, now_ms: int) -> list[dict[str, Any]]:
    """Balances the teams, and returns the matches as `matched.avsc` has them, but unsigned."""
    groups, slots, mode = seated.groups, seated.groups.slots, queue.policy.mode
    balance(pool, groups)
    team_ends = np.cumsum(groups.each(np.maximum, groups.teams) + 1)
    team_gaps, odds = _odds(queue, pool, groups, team_ends)
    band = groups.each(np.maximum, pool.low[slots]), groups.each(np.minimum, pool.high[slots])
    columns = (
        seated.match_ids,
        seated.servers,
        _cut(_tickets(queue, pool, groups), groups.ends),
        np.column_stack(band).tolist(),
        groups.spread(pool.rating[slots]).tolist(),
        team_gaps.tolist(),
        _cut(odds.tolist(), team_ends),
        seated.worst_pings_ms,
    )
    matches = [
        {
            "match_id": match_id,
            "mode": mode,
            "region": server["region"],
            "server_id": server["server_id"],
            "address": server["address"],
            "token": None,
            "tickets": tickets,
            "band": band,
            "spread": spread,
            "team_gap": gap,
            "odds": odds,
            "worst_ping_ms": None if ping_ms == np.inf else ping_ms,
            "relaxations": [],
            "notes": [],
        }
        for match_id, server, tickets, band, spread, gap, odds, ping_ms in zip(
            *columns, strict=True
        )
    ]
    for name, is_relaxed in _relaxed(queue, pool, seated, now_ms).items():
        for at in np.flatnonzero(is_relaxed):
            matches[at]["relaxations"].append(name)
            if name == "high_ping":
                matches[at]["notes"].append(_ping_note(matches[at]["worst_ping_ms"]))
    for at in np.flatnonzero(groups.each(np.logical_or, queue["has_stale"][slots])):
        matches[at]["notes"].append(STALE_NOTE)
    return matches


def _cut(items: list[Any], ends: Ints) -> Iterator[list[Any]]:
    return (items[start:end] for start, end in pairwise([0, *ends.tolist()]))


def _tickets(queue: Queue, pool: Pool, groups: Groups) -> list[dict[str, Any]]:
    slots = groups.slots
    tickets, ratings = map(queue.tickets.__getitem__, slots.tolist()), pool.rating[slots]
    numbers = queue["request"][slots], groups.teams, pool.wait_s[slots], ratings
    rows = zip(
        tickets, *(one.tolist() for one in (*numbers, pool.high[slots] - ratings)), strict=True
    )
    return [
        {
            "ticket_id": ticket.id,
            "request": request,
            "party_id": ticket.party_id,
            "team": team,
            "wait_s": wait_s,
            "rating": rating,
            "window": window,
            "members": list(map(Player.rated, ticket.players)),
        }
        for ticket, request, team, wait_s, rating, window in rows
    ]


def _odds(queue: Queue, pool: Pool, groups: Groups, team_ends: Ints) -> tuple[Floats, Floats]:
    """Returns each match's gap between its best and worst team's mean, and each team's odds."""
    slots, starts = groups.slots, np.append(0, team_ends[:-1])
    sums, size = np.zeros((team_ends[-1], SUMS_WIDTH)), pool.size[slots]
    sides = starts.repeat(groups.sizes) + groups.teams  # each ticket's team, among those of all
    sums[:, SIZE] = np.bincount(sides, size)
    sums[:, TOTAL] = np.bincount(sides, size * pool.rating[slots])
    sums[:, VARIANCE] = np.bincount(sides, size * queue["uncertainty"][slots] ** 2)
    odds = np.empty(team_ends[-1])
    team_odds(queue.policy.ratings, sums, team_ends, odds)
    means = sums[:, TOTAL] / sums[:, SIZE]
    return np.maximum.reduceat(means, starts) - np.minimum.reduceat(means, starts), odds


def _relaxed(queue: Queue, pool: Pool, seated: Seated, now_ms: int) -> dict[str, Bools]:
    """Returns, by relaxation, which matches needed it."""
    policy, groups, slots = queue.policy, seated.groups, seated.groups.slots
    all_fill = groups.each(np.logical_and, queue["fill"][slots])
    relaxed = {
        "merged_parties": (groups.spread(pool.size[slots]) > 0) & ~all_fill,
        "merged_regions": groups.spread(queue["region"][slots]) > 0,
        "short": groups.each(np.add, pool.size[slots]) < policy.seats,
    }
    _, cause = policy.speedup(now_ms, queue.waiting)
    if cause:
        window = pool.high[slots] - pool.rating[slots]
        usual = policy.windows(pool.wait_s[slots], queue["uncertainty"][slots])
        relaxed[cause] = groups.each(np.logical_or, window > usual + 1e-6 * policy.cap)
    relaxed["high_ping"] = np.array(seated.worst_pings_ms, float) > policy.rules.max_ping_ms
    return relaxed


def _ping_note(worst_ms: float | None) -> str:
    shown = "unknown" if worst_ms is None else f"{worst_ms:g} ms"
    return f"not fair to all: the worst ping is {shown}, and no nearer region had room"
