"""Describes the matches of one tick in one mode, and why each was made."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..ratings.odds import team_odds
from ..ratings.sides import SIZE, SUMS_WIDTH, TOTAL, VARIANCE
from .balance import balance
from .pool import Groups, Pool
from .queue import Queue
from .seating import Seated
from .ticket import Player, WaitingTicket

STALE_NOTE = "the store was down, so some ratings are last known or starting ones"
Rows = Iterator[dict[str, Any]]
Texts = dict[int, list[str]]


def described(
    queue: Queue, pool: Pool, seated: Seated, leaving: Iterator[WaitingTicket], now_ms: int
) -> Rows:
    """Balances the teams, and yields the matches as `matched.avsc` has them, but unsigned.

    They are made one by one, since a tick's worth of dicts would not fit the processor's cache.
    `leaving` takes their tickets out of the queue, so it is drawn on only after that has been read.
    """
    groups, slots, mode = seated.groups, seated.groups.slots, queue.policy.mode
    balance(pool, groups)
    team_counts = groups.each(np.maximum, groups.teams) + 1
    gaps, odds = _odds(queue, pool, groups, np.cumsum(team_counts))
    low, high = groups.each(np.maximum, pool.low[slots]), groups.each(np.minimum, pool.high[slots])
    figures = groups.sizes, team_counts, low, high, groups.spread(pool.rating[slots]), gaps
    tickets, odds = _placed(leaving, queue["request"], pool, groups), iter(odds.data)
    relaxations, notes = _remarks(queue, pool, seated, now_ms)
    rows = _rows(count(), seated.match_ids, seated.servers, seated.worst_pings_ms, figures=figures)
    for at, match_id, server, ping_ms, size, teams, low, high, spread, gap in rows:
        yield {
            "match_id": match_id,
            "mode": mode,
            "region": server["region"],
            "server_id": server["server_id"],
            "address": server["address"],
            "token": None,
            "tickets": [*islice(tickets, size)],
            "band": [low, high],
            "spread": spread,
            "team_gap": gap,
            "odds": [*islice(odds, teams)],
            "worst_ping_ms": None if ping_ms == math.inf else ping_ms,
            "relaxations": relaxations.pop(at, []),
            "notes": notes.pop(at, []),
        }


def _rows(*columns: Iterable[Any], figures: Iterable[Any]) -> Iterator[Any]:
    """Zips columns with arrays. Through a `memoryview`, those give Python's own numbers."""
    return zip(*columns, *map(memoryview, figures), strict=False)


def _placed(tickets: Iterator[WaitingTicket], requests: Ints, pool: Pool, groups: Groups) -> Rows:
    slots, ratings = groups.slots, pool.rating[groups.slots]
    columns = requests[slots], groups.teams, pool.wait_s[slots], ratings, pool.high[slots] - ratings
    for ticket, request, team, wait_s, rating, window in _rows(tickets, figures=columns):
        yield {
            "ticket_id": ticket.id,
            "request": request,
            "party_id": ticket.party_id,
            "team": team,
            "wait_s": wait_s,
            "rating": rating,
            "window": window,
            "members": [*map(Player.rated, ticket.players)],
        }


def _remarks(queue: Queue, pool: Pool, seated: Seated, now_ms: int) -> tuple[Texts, Texts]:
    """Returns the relaxations and the notes of each match, by its number."""
    relaxations, notes, groups = defaultdict(list), defaultdict(list), seated.groups
    for name, is_relaxed in _relaxed(queue, pool, seated, now_ms).items():
        for at in np.flatnonzero(is_relaxed).tolist():
            relaxations[at].append(name)
            if name == "high_ping":
                notes[at].append(_ping_note(seated.worst_pings_ms[at]))
    for at in np.flatnonzero(groups.each(np.logical_or, queue["has_stale"][groups.slots])).tolist():
        notes[at].append(STALE_NOTE)
    return relaxations, notes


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
    shown = "unknown" if worst_ms == math.inf else f"{worst_ms:g} ms"
    return f"not fair to all: the worst ping is {shown}, and no nearer region had room"
