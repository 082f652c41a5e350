"""Finds substitutes for the seats that leavers have left in live matches."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Bools, Ints
from .attributes import Team, holds
from .lineups import attributes_by_player, blank_lineup, hashes_of
from .match_states import KnownMatch
from .matches import placed
from .pool import Pool
from .queue import Queue
from .ticket import WaitingTicket
from .wishes import given_roles, takes_side

MATCHES_A_TICK = 100  # of one mode; they take turns
CANDIDATES = 50  # for one match in a tick: half are the oldest, and half are drawn anew


def refills(
    queue: Queue, matches: list[KnownMatch], now_ms: int
) -> Iterator[tuple[KnownMatch, int, Any]]:
    """Yields a match, the slot of a ticket that may join it, and that as `refilled.avsc` has it.

    The caller takes each ticket out of the queue, and applies the refill, before it asks again.
    """
    pool, rng = queue.pool(now_ms, queue.policy.everywhere), np.random.default_rng(now_ms)
    ready = np.flatnonzero(queue.is_ready(now_ms))
    listed, mixes = ready[np.argsort(pool.rating[ready])], queue.mixes(pool.wait_s)
    ratings, turn = pool.rating[listed], rng.permutation(len(matches))[:MATCHES_A_TICK]
    for match in (matches[at] for at in sorted(turn.tolist())):
        ends = match.highest - pool.widest, match.lowest + pool.widest * (1 + 1e-9)
        slots = _suitable(queue, pool, listed[slice(*np.searchsorted(ratings, ends))], mixes, match)
        older, others = slots[: CANDIDATES // 2], slots[CANDIDATES // 2 :]
        for slot in np.append(older, rng.permutation(others)[: CANDIDATES // 2]).tolist():
            if not match.vacant:
                break
            is_near = len(_suitable(queue, pool, np.array([slot]), mixes, match))
            if is_near and (refill := _refill(queue, pool, slot, match, now_ms)):
                yield match, slot, refill


def _suitable(queue: Queue, pool: Pool, slots: Ints, mixes: Bools, match: KnownMatch) -> Ints:
    """Keeps the tickets whose band, rating, reach and size suit a match, the oldest first."""
    if match.region not in queue.policy.regions:
        return slots[:0]
    rating, doubt, size = pool.rating[slots], pool.doubt[slots], pool.size[slots]
    overlaps = (pool.low[slots] <= match.high) & (pool.high[slots] >= match.low)
    gap = np.maximum(match.highest - rating, rating - match.lowest) - doubt
    is_like_the_others = size * match.tickets == len(match.player_ids)
    suits = overlaps & (gap <= pool.cap) & (mixes[slots] | is_like_the_others)
    suits &= (pool.reach[slots] & queue.policy.mask([match.region]) != 0) & queue["is_live"][slots]
    return np.sort(slots[suits & (size <= len(match.vacant))])


def _refill(queue: Queue, pool: Pool, slot: int, match: KnownMatch, now_ms: int) -> Any:
    ticket: WaitingTicket = queue.tickets[slot]
    lineup, playing = match.lineup or blank_lineup(), set(match.player_ids)
    is_blocked = not set(hashes_of(ticket.player_ids)).isdisjoint(lineup["blocked"])
    if is_blocked or playing & {*ticket.player_ids} or (playing - {*match.gone}) & ticket.blocked:
        return None
    for team in range(min(len(match.teams), queue.policy.teams)):
        seats = _seats(queue, ticket, match, team, lineup["roles"])
        if seats and _keeps_the_rules(queue, ticket, match, team, now_ms):
            low, high = max(match.low, pool.low[slot]), min(match.high, pool.high[slot])
            roles = (lineup["roles"].get(leaver) for leaver in seats)
            return {
                "match_id": match.id,
                "server_id": match.server_id,
                "tickets": [
                    *placed(iter([ticket]), queue, pool, np.array([slot]), np.array([team]))
                ],
                "replaced": seats,
                "band": [float(low), float(high)],
                "roles": {who: it for who, it in zip(ticket.player_ids, roles, strict=True) if it},
                "member_attributes": attributes_by_player([ticket]),
                "blocked": hashes_of(sorted(ticket.blocked)),
            }
    return None


def _seats(
    queue: Queue, ticket: WaitingTicket, match: KnownMatch, team: int, roles: dict[str, str]
) -> list[str] | None:
    """Returns whose seat in a team each member would take, if the side and the roles suit them."""
    policy, vacant = queue.policy, [one for one in match.vacant if one in match.teams[team]]
    kind = policy.kind_of_team[team]
    if len(vacant) < len(ticket.players) or not takes_side(ticket.wishes, policy.kinds.index(kind)):
        return None
    if not kind.roles:
        return vacant[: len(ticket.players)]
    given = given_roles(ticket.wishes, Counter(roles.get(one, "") for one in vacant), policy)
    in_role = {role: [one for one in vacant if roles.get(one) == role] for role in given or ()}
    return given and [in_role[role].pop() for role in given]


def _keeps_the_rules(
    queue: Queue, ticket: WaitingTicket, match: KnownMatch, joined: int, now_ms: int
) -> bool:
    """The rules go on relaxing from the wait at which the match was made."""
    policy, lineup, teams = queue.policy, match.lineup or blank_lineup(), []
    for at, (team, kind) in enumerate(zip(match.teams, policy.kind_of_team, strict=False)):
        seated = (one for one in team if one not in match.vacant + match.replaced)
        members = [dict(lineup["member_attributes"].get(one, {})) for one in seated]
        new = [one.attributes for one in ticket.wishes] if at == joined else []
        spare = sum(one in team for one in match.vacant) - len(new) + match.bots[at]
        teams.append(Team(members + new, kind.side, spare))
    wait_s = lineup["wait_s"] + (now_ms - match.since_ms) / 1000
    return all(holds(rule, teams, wait_s) for rule in policy.rules.rules)
