"""Writes down what a match has beyond its tickets: sides, roles, bots and attributes."""

from collections.abc import Iterable
from itertools import islice
from typing import Any
from zlib import crc32

from .attributes import Team, holds, shared_attributes
from .conditions import Wishes
from .match_rules import Rule
from .policy import Policy
from .ticket import WaitingTicket
from .wishes import given_roles

MAX_BLOCKED_HASHES = 50_000  # that a match keeps, for its refills


def blank_lineup() -> dict[str, Any]:
    """Returns the line-up of a match that has nothing but its tickets, as `lineup.avsc` has it."""
    lists = {"sides": [], "bots": [], "blocked": []}
    maps = {"roles": {}, "attributes": {}, "member_attributes": {}}
    return lists | maps | {"wait_s": 0.0, "is_parallel": False, "is_external": False}


def lineup_of(
    policy: Policy, teams: list[list[WaitingTicket]], bots: list[int], wait_s: float
) -> dict[str, Any]:
    """`wait_s` is that of the match's newest ticket. The rules that it `relaxed` come too."""
    tickets, roles = [ticket for team in teams for ticket in team], {}
    for kind, team in zip(policy.kind_of_team, teams, strict=False):
        if kind.roles:
            members = wishes_by_player(team)
            given = given_roles(list(members.values()), kind.roles, policy) or []
            roles |= zip(members, given, strict=True)
    attributes = attributes_by_player(tickets)
    everyone = [attributes.get(one.id, {}) for ticket in tickets for one in ticket.players]
    return {
        "sides": [kind.side for kind in policy.kind_of_team if kind.side],
        "bots": bots if any(bots) else [],
        "blocked": hashes_of(one for ticket in tickets for one in sorted(ticket.blocked)),
        "roles": roles,
        "attributes": shared_attributes(policy.rules.simple_rules, everyone),
        "member_attributes": attributes,
        "wait_s": wait_s,
        "is_parallel": not policy.rules.one_match_at_a_time,
        "is_external": policy.is_external,
        "relaxed": _relaxed(policy, teams, bots, wait_s),
    }


def _relaxed(
    policy: Policy, teams: list[list[WaitingTicket]], bots: list[int], wait_s: float
) -> list[Rule]:
    """Returns the rules that a match keeps only because it has waited."""
    if not (rules := [one for one in policy.rules.rules if one.relaxes_after_s <= wait_s]):
        return []
    members = ([one.attributes for ticket in team for one in ticket.wishes] for team in teams)
    sides = list(map(Team, members, (kind.side for kind in policy.kind_of_team), bots))
    return [rule for rule in rules if not holds(rule, sides, 0)]


def wishes_by_player(tickets: list[WaitingTicket]) -> dict[str, Wishes]:
    pairs = (zip(ticket.player_ids, ticket.wishes, strict=False) for ticket in tickets)
    return {player_id: wishes for some in pairs for player_id, wishes in some}


def attributes_by_player(tickets: list[WaitingTicket]) -> dict[str, Any]:
    return {who: its.attributes for who, its in wishes_by_player(tickets).items() if its.attributes}


def hashes_of(player_ids: Iterable[str]) -> list[int]:
    """Hashes ids, so that a match's record shows no one's block list."""
    return [crc32(one.encode()) for one in islice(player_ids, MAX_BLOCKED_HASHES)]
