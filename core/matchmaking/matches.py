"""The matches of one tick in one mode, and why each was made."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import numpy as np

from ..address import GLOBAL
from ..arrays import Bools, Floats, Ints
from ..columns import Lists, cut, values
from ..ratings.odds import team_odds
from ..ratings.sides import SIZE, SUMS_WIDTH, TOTAL, VARIANCE
from ..tokens import Claims
from .balance import balance
from .pool import Groups, Pool
from .queue import Queue
from .records import Decision
from .seating import Seated
from .ticket_index import TicketIndex

STALE_NOTE = "the store was down, so some ratings are last known or starting ones"


class Matches:
    """Its `columns` are those of `matched.avsc`. A tick can make too many for a dict each."""

    def __init__(
        self, game: str, queue: Queue, pool: Pool, seated: Seated, index: TicketIndex, now_ms: int
    ) -> None:
        groups, policy, count = seated.groups, queue.policy, len(seated.match_ids)
        balance(pool, groups)
        self.game, self.mode, self.at = game, policy.mode, now_ms
        slots, tickets = groups.slots, _tickets(queue, pool, groups)
        team_ends = np.cumsum(groups.each(np.maximum, groups.teams) + 1)
        sides = np.append(0, team_ends)[:-1].repeat(groups.sizes) + groups.teams
        team_gap, odds = _odds(queue, pool, slots, sides, team_ends)
        band = groups.each(np.maximum, pool.low[slots]), groups.each(np.minimum, pool.high[slots])
        self.teams = _teams(tickets["members"], sides, team_ends)
        relaxed = _relaxed(queue, pool, seated, tickets["window"], now_ms)
        relaxed["rematch"] = np.array(index.are_rematches(self.teams))
        self.columns: dict[str, Any] = {
            "match_id": seated.match_ids,
            "mode": [policy.mode] * count,
            "region": [server["region"] or GLOBAL for server in seated.servers],
            "server_id": [server["server_id"] for server in seated.servers],
            "address": [server["address"] for server in seated.servers],
            "token": [None] * count,
            "tickets": Lists(tickets, groups.ends),
            "band": Lists(np.column_stack(band).ravel(), 2 * np.arange(1, count + 1)),
            "spread": groups.spread(pool.rating[slots]),
            "team_gap": team_gap,
            "odds": Lists(odds, team_ends),
            "worst_ping_ms": [None if ms == np.inf else ms for ms in seated.worst_pings_ms],
            "relaxations": _names_where(relaxed),
            "notes": _notes(queue, seated, relaxed["high_ping"]),
        }

    def __len__(self) -> int:
        return len(self.teams)

    @property
    def tickets(self) -> dict[str, Any]:
        return self.columns["tickets"].items

    def sign(self, sign: Callable[[Claims], str]) -> None:
        where = (self.columns[name] for name in ("match_id", "server_id", "mode", "region"))
        claims = map(Claims, repeat(self.game), *where, repeat(self.at), self.teams)
        self.columns["token"] = list(map(sign, claims))


def one_by_one(decided: Iterable[Decision | Matches]) -> Iterator[Decision]:
    for one in decided:
        if isinstance(one, Matches):
            yield from (Decision(one.game, "matched", one.at, row) for row in values(one.columns))
        else:
            yield one


def _tickets(queue: Queue, pool: Pool, groups: Groups) -> dict[str, Any]:
    slots = groups.slots
    tickets = [queue.tickets[slot] for slot in slots.tolist()]
    players = list(chain.from_iterable(map(attrgetter("players"), tickets)))
    members = {
        "player_id": [player.id for player in players],
        "rating": [player.rating for player in players],
        "uncertainty": [player.uncertainty for player in players],
        "source": [player.source for player in players],
    }
    return {
        "ticket_id": [ticket.id for ticket in tickets],
        "request": queue["request"][slots],
        "party_id": [ticket.party_id for ticket in tickets],
        "team": groups.teams,
        "wait_s": pool.wait_s[slots],
        "rating": pool.rating[slots],
        "window": pool.high[slots] - pool.rating[slots],
        "members": Lists(members, np.cumsum(pool.size[slots])),
    }


def _teams(members: Lists, sides: Ints, team_ends: Ints) -> list[list[list[str]]]:
    """The players of each team of each match. `sides` numbers each ticket's team among them all."""
    side_of_player = sides.repeat(members.sizes)
    ids, order = members.items["player_id"], np.argsort(side_of_player, kind="stable")
    teams = cut([ids[at] for at in order.tolist()], np.bincount(side_of_player).cumsum())
    return list(cut(list(teams), team_ends))


def _odds(
    queue: Queue, pool: Pool, slots: Ints, sides: Ints, team_ends: Ints
) -> tuple[Floats, Floats]:
    """The gap between the best and the worst team's mean in each match, and each team's odds."""
    sums, size = np.zeros((team_ends[-1], SUMS_WIDTH)), pool.size[slots]
    sums[:, SIZE] = np.bincount(sides, size)
    sums[:, TOTAL] = np.bincount(sides, size * pool.rating[slots])
    sums[:, VARIANCE] = np.bincount(sides, size * queue["uncertainty"][slots] ** 2)
    odds = np.empty(team_ends[-1])
    team_odds(queue.policy.ratings, sums, team_ends, odds)
    means, starts = sums[:, TOTAL] / sums[:, SIZE], np.append(0, team_ends)[:-1]
    return np.maximum.reduceat(means, starts) - np.minimum.reduceat(means, starts), odds


def _relaxed(
    queue: Queue, pool: Pool, seated: Seated, window: Floats, now_ms: int
) -> dict[str, Bools]:
    """By relaxation, the matches that needed it."""
    policy, groups, slots = queue.policy, seated.groups, seated.groups.slots
    all_fill = groups.each(np.logical_and, queue["fill"][slots])
    relaxed = {
        "merged_parties": (groups.spread(pool.size[slots]) > 0) & ~all_fill,
        "merged_regions": groups.spread(queue["region"][slots]) > 0,
        "short": groups.each(np.add, pool.size[slots]) < policy.seats,
    }
    _, speedup = policy.speedup(now_ms, queue.waiting)
    if speedup:
        usual = policy.windows(pool.wait_s[slots], queue["uncertainty"][slots])
        relaxed[speedup] = groups.each(np.logical_or, window > usual + 1e-6 * policy.cap)
    relaxed["high_ping"] = np.array(seated.worst_pings_ms, float) > policy.rules.max_ping_ms
    return relaxed


def _names_where(masks: dict[str, Bools]) -> Lists:
    table, names = np.column_stack(list(masks.values())), list(masks)
    return Lists([names[at] for at in table.nonzero()[1]], table.sum(axis=1).cumsum())


def _notes(queue: Queue, seated: Seated, has_high_ping: Bools) -> Lists:
    groups = seated.groups
    has_stale = groups.each(np.logical_or, queue["has_stale"][groups.slots])
    notes = []
    for match in np.flatnonzero(has_high_ping | has_stale):
        if has_high_ping[match]:
            worst_ms = seated.worst_pings_ms[match]
            shown = "unknown" if worst_ms == np.inf else f"{worst_ms:g} ms"
            notes.append(
                f"not fair to all: the worst ping is {shown}, and no nearer region had room"
            )
        if has_stale[match]:
            notes.append(STALE_NOTE)
    return Lists(notes, np.cumsum(has_high_ping.astype(int) + has_stale))
