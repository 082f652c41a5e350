"""Sums up how the tickets of a simulation fared."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from .policy import Policy
from .records import Decision, tickets_of
from .ticket import WaitingTicket

SKILLS = ("lowest fifth", "low", "middle", "high", "highest fifth")


class Arrival(NamedTuple):
    mode: str
    size: int
    rating: float
    favourites: set[str]  # of its members, such as "role: tank"


class Summary(NamedTuple):
    group: str
    tickets: int
    matched: int
    expired: int
    median_wait_s: float | None
    p95_wait_s: float | None
    mean_spread: float | None
    mean_team_gap: float | None


def arrival(ticket: WaitingTicket, policy: Policy) -> Arrival:
    roles, sides, favourites = policy.compiled.roles, list(policy.settings.sides or ()), set()
    for one in ticket.wishes:
        for label, names, wanted in [("role", roles, one.roles), ("side", sides, one.sides)]:
            favourites |= {f"{label}: {names[wanted[0]] if wanted else 'any'}"} if names else set()
    rating = policy.party_rating([one.rating for one in ticket.players])
    return Arrival(ticket.mode, len(ticket.players), rating, favourites)


def summaries(decisions: list[Decision], tickets: dict[int, Arrival]) -> list[Summary]:
    """Sums up each mode: all its tickets, and those of each party size, skill, role and side."""
    ratings, groups = defaultdict(list), defaultdict(list)
    for one in tickets.values():
        ratings[one.mode].append(one.rating)
    cuts = {mode: np.percentile(some, [20, 40, 60, 80]) for mode, some in ratings.items()}
    for decision in decisions:
        for ticket in tickets_of(decision):
            if ticket["request"] in tickets:
                mode, size, rating, favourites = tickets[ticket["request"]]
                fifth = int(np.searchsorted(cuts[mode], rating))
                for key in [
                    (0, 0, "all"),
                    (1, size, f"parties of {size}"),
                    (2, fifth, f"skill: {SKILLS[fifth]}"),
                    *((3, 0, one) for one in favourites),
                ]:
                    groups[mode, *key].append((ticket, decision.body))
    return [_summary(f"{key[0]}, {key[-1]}", groups[key]) for key in sorted(groups)]


def _summary(group: str, endings: list[tuple[Any, Any]]) -> Summary:
    matched = ((one, match) for one, match in endings if "wait_s" in one)
    rows = np.array([(one["wait_s"], match["spread"], match["team_gap"]) for one, match in matched])
    expired = sum(ticket.get("state") == "expired" for ticket, _ in endings)
    if not len(rows):
        return Summary(group, len(endings), 0, expired, None, None, None, None)
    figures = [*np.percentile(rows[:, 0], [50, 95]), *rows[:, 1:].mean(axis=0)]
    return Summary(group, len(endings), len(rows), expired, *np.round(figures, 2).tolist())
