"""Describes the matches of one tick in one mode, and why each was made."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..ratings.odds import match_drift, team_odds
from ..ratings.sides import SIZE, SUMS_WIDTH, TOTAL, VARIANCE
from .balance import balance
from .lineups import lineup_of
from .pool import Groups, Pool
from .queue import Queue
from .seating import Seated
from .ticket import WaitingTicket

STALE_NOTE = "the store was down, so some ratings are last known or starting ones"
Rows = Iterator[dict[str, Any]]
Texts = dict[int, list[str]]


def described(
    queue: Queue, pool: Pool, seated: Seated, leaving: Iterator[WaitingTicket], now_ms: int
) -> Rows:
    """Balances the teams, and yields the matches as `matched.avsc` has them, but unsigned.

    They are made on demand, since a tick's worth of dicts would not fit the processor's cache.
    `leaving` takes their tickets out of the queue, so it is drawn on only after that has been read.
    """
    policy, groups = queue.policy, seated.groups
    slots, mode = groups.slots, policy.mode
    balance(pool, policy.conditions, policy.shapes.sizes, groups, policy.advantages)
    team_counts = np.count_nonzero(policy.shapes.sizes, axis=1)[groups.shapes]
    gaps, odds = _odds(queue, pool, groups, team_counts)
    low, high = groups.each(np.maximum, pool.low[slots]), groups.each(np.minimum, pool.high[slots])
    figures = groups.sizes, team_counts, low, high, groups.spread(pool.rating[slots]), gaps
    tickets, odds = placed(leaving, queue, pool, slots, groups.teams), iter(odds.data)
    lineups = _lineups(queue, pool, groups)
    relaxations, notes = _remarks(queue, pool, seated, lineups, now_ms)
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
            "lineup": lineups.pop(at, None),
        }


def _rows(*columns: Iterable[Any], figures: Iterable[Any]) -> Iterator[Any]:
    """Zips columns with arrays. Through a `memoryview`, those give Python's own numbers."""
    return zip(*columns, *map(memoryview, figures), strict=False)


def _lineups(queue: Queue, pool: Pool, groups: Groups) -> dict[int, Any]:
    """Returns the line-up of each match that has more than its tickets, by its number."""
    policy, lineups, starts = queue.policy, {}, groups.starts
    has_more = groups.each(np.logical_or, queue["has_extras"][groups.slots])
    has_more |= _has_bots(queue, pool, groups) | policy.is_external
    for at in np.flatnonzero(has_more | (not policy.rules.one_match_at_a_time)).tolist():
        rows, sizes = slice(starts[at], groups.ends[at]), policy.shapes.sizes[groups.shapes[at]]
        bots = [size for size in sizes.tolist() if size]
        teams: list[list[WaitingTicket]] = [[] for _ in bots]
        for slot, team in zip(
            groups.slots[rows].tolist(), groups.teams[rows].tolist(), strict=True
        ):
            teams[team].append(ticket := queue.tickets[slot])
            bots[team] -= len(ticket.players)
        lineups[at] = lineup_of(policy, teams, bots, float(pool.wait_s[groups.slots[rows]].min()))
    return lineups


def _has_bots(queue: Queue, pool: Pool, groups: Groups) -> Bools:
    return groups.each(np.add, pool.size[groups.slots]) < queue.policy.shapes.seats[groups.shapes]


def placed(
    tickets: Iterator[WaitingTicket], queue: Queue, pool: Pool, slots: Ints, teams: Ints
) -> Rows:
    """Yields tickets as `placed.avsc` has them."""
    ratings, requests = pool.rating[slots], queue["request"][slots]
    columns = requests, teams, pool.wait_s[slots], ratings, pool.high[slots] - ratings
    for ticket, request, team, wait_s, rating, window in _rows(tickets, figures=columns):
        members = []
        for one in ticket.players:
            rated = {
                "player_id": one.id,
                "rating": one.rating,
                "uncertainty": one.uncertainty,
                "source": one.source,
            }
            members.append(rated)
        yield {
            "ticket_id": ticket.id,
            "request": request,
            "party_id": ticket.party_id,
            "team": team,
            "wait_s": wait_s,
            "rating": rating,
            "window": window,
            "members": members,
        }


def _remarks(
    queue: Queue, pool: Pool, seated: Seated, lineups: dict[int, Any], now_ms: int
) -> tuple[Texts, Texts]:
    """Returns the relaxations and the notes of each match, by its number."""
    relaxations, notes, groups = defaultdict(list), defaultdict(list), seated.groups
    for name, is_relaxed in _relaxed(queue, pool, seated, now_ms).items():
        for at in np.flatnonzero(is_relaxed).tolist():
            relaxations[at].append(name)
            if name == "high_ping":
                notes[at].append(_ping_note(seated.worst_pings_ms[at]))
    for at in np.flatnonzero(groups.each(np.logical_or, queue["has_stale"][groups.slots])).tolist():
        notes[at].append(STALE_NOTE)
    for at, lineup in lineups.items():
        if relaxed := lineup.pop("relaxed"):
            relaxations[at].append("rules")
            notes[at] += (f"the rule {rule} had relaxed" for rule in relaxed)
    return relaxations, notes


def _odds(queue: Queue, pool: Pool, groups: Groups, team_counts: Ints) -> tuple[Floats, Floats]:
    """Returns each match's gap between its best and worst team's mean, and each team's odds.

    A bot counts as the mean of its match's players.
    """
    team_ends = np.cumsum(team_counts)
    slots, starts = groups.slots, np.append(0, team_ends[:-1])
    sums, size = np.zeros((team_ends[-1], SUMS_WIDTH)), pool.size[slots]
    sides = starts.repeat(groups.sizes) + groups.teams  # each ticket's team, among those of all
    shapes, strength = queue.policy.shapes.sizes[groups.shapes], size * pool.rating[slots]
    sums[:, SIZE] = shapes[shapes > 0]
    mean = (groups.each(np.add, strength) / groups.each(np.add, size)).repeat(team_counts)
    bots = sums[:, SIZE] - np.bincount(sides, size, len(sums))
    sums[:, TOTAL] = np.bincount(sides, strength, len(sums)) + bots * mean
    sums[:, TOTAL] += (shapes * queue.policy.advantages)[shapes > 0]
    variance = queue["uncertainty"][slots] ** 2 + match_drift(queue.policy.ratings) ** 2
    sums[:, VARIANCE] = np.bincount(sides, size * variance, len(sums))
    odds = np.empty(team_ends[-1])
    team_odds(queue.policy.ratings, sums, team_ends, odds)
    means = sums[:, TOTAL] / sums[:, SIZE]
    return np.maximum.reduceat(means, starts) - np.minimum.reduceat(means, starts), odds


def _relaxed(queue: Queue, pool: Pool, seated: Seated, now_ms: int) -> dict[str, Bools]:
    """Returns, by relaxation, which matches needed it."""
    policy, groups, slots = queue.policy, seated.groups, seated.groups.slots
    all_fill = groups.each(np.logical_and, queue["fill"][slots]) | bool(policy.settings.sides)
    relaxed = {
        "merged_parties": (groups.spread(pool.size[slots]) > 0) & ~all_fill,
        "merged_regions": groups.spread(queue["region"][slots]) > 0,
        "short": groups.shapes >= policy.shapes.usual,
        "bots": _has_bots(queue, pool, groups),
    }
    speed, cause = policy.speedup(now_ms, queue.waiting)

    def is_wider(than_at_speed: float) -> Bools:
        usual = policy.windows(pool.wait_s[slots], pool.doubt[slots], than_at_speed)
        excess = pool.high[slots] - pool.rating[slots] - usual
        return groups.each(np.logical_or, excess > 1e-6 * policy.cap)

    is_opened = np.zeros(len(groups.ends), np.bool_)
    if policy.shapes.later:  # which a short match, or one with bots, need not say
        is_opened = is_wider(speed)
        relaxed["open_windows"] = is_opened & ~relaxed["short"] & ~relaxed["bots"]
    if cause:
        relaxed[cause] = is_wider(1.0) & ~is_opened
    relaxed["high_ping"] = np.array(seated.worst_pings_ms, float) > policy.most_ping_ms
    return relaxed


def _ping_note(worst_ms: float | None) -> str:
    shown = "unknown" if worst_ms == math.inf else f"{worst_ms:g} ms"
    return f"not fair to all: the worst ping is {shown}, and no nearer region had room"
