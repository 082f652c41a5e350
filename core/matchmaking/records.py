"""What the matchmaker is asked, and what it decides. These mirror the records in `schemas/`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from ..address import GLOBAL
from ..match import MAX_ID_LENGTH
from .match_rules import Attributes

RequestKind = Literal[
    "ticket",
    "cancel",
    "heartbeat",
    "lease",
    "release",
    "accept",
    "decline",
    "assign",
    "leave",
    "refill",
    "abort",
]
ChangeKind = Literal[
    "proposed", "accepted", "allocating", "left", "refilled", "aborted", "locked_out"
]
DecisionKind = Literal["matched", "ended", "cancel_lost", "tick", ChangeKind]
Source = Literal["request", "store", "starting", "last_known", "store_down", "raised"]
TicketState = Literal["waiting", "matched", "cancelled", "expired", "refused"]
OFFSET_BITS = 48
MEMORY_MS = 3_600_000  # for how each ticket and each match ended


class Member(TypedDict):
    player_id: str
    rating: float | None
    uncertainty: float | None
    pings: dict[str, float]
    blocked: list[str]
    attributes: Attributes
    roles: list[str]
    sides: list[str]
    source: NotRequired[Source]  # set with the rating, where that is looked up


class TicketRequest(TypedDict):
    ticket_id: str
    mode: str | None
    region: str | None
    party_id: str | None
    fill: bool
    members: list[Member]


class ServerLease(TypedDict):
    server_id: str
    address: str | None
    region: str | None
    modes: list[str]
    capacity: int
    load: int
    healthy: bool
    seconds: float
    attributes: Attributes
    max_matches: int | None


@dataclass(slots=True)
class Request:
    game: str
    kind: RequestKind | Literal["invalid"]  # then its body is the reason, and it has no game
    body: Any
    position: int = 0  # in the log, as `position_of` gives it
    time_ms: int = 0  # at which it was appended
    key: bytes | None = None  # this and the value are its record's
    value: bytes | None = None


class Decision(NamedTuple):
    game: str
    kind: DecisionKind
    at: int
    body: Any


class Outbox:
    """Takes what a zone decides. Whoever records that clears the lists, or replaces `decide`.

    `decide` may raise `TooLarge` for a match.
    """

    def __init__(self, game: str) -> None:
        self.game, self.decided = game, list[Decision]()
        self.decide: Callable[[Decision], None] = self.decided.append
        self.repeats: list[int] = []  # the positions of requests that must not be taken again
        self.released: list[str] = []  # the matches that have ended

    def add(self, kind: DecisionKind, at_ms: int, body: Any) -> Decision:
        self.decide(decision := Decision(self.game, kind, at_ms, body))
        return decision


def queue_region(request: TicketRequest, regions: list[str]) -> str:
    """Returns the region that a ticket names, or else the one where its worst ping is lowest."""
    if request["region"] or not regions:
        return request["region"] or GLOBAL
    nearest, lowest_ms = GLOBAL, math.inf
    for region in regions:
        worst_ms = -math.inf
        for member in request["members"]:
            if member["pings"] and (ping_ms := member["pings"].get(region, math.inf)) > worst_ms:
                worst_ms = ping_ms
        if worst_ms > -math.inf and (worst_ms < lowest_ms or nearest == GLOBAL):
            nearest, lowest_ms = region, worst_ms
    return nearest


def position_of(partition: int, offset: int) -> int:
    """Names a request by one number, which in the first partition is its offset."""
    return partition << OFFSET_BITS | offset


def split_position(position: int) -> tuple[int, int]:
    """Returns the partition and the offset of a position."""
    return divmod(position, 1 << OFFSET_BITS)


def ended(game: str, at: int, ticket_id: str, request: int, state: str, reason: str) -> Decision:
    """Says that a ticket got no match. One that was refused may have an id of any length."""
    ticket = {"ticket_id": ticket_id[:MAX_ID_LENGTH], "request": request}
    return Decision(game, "ended", at, ticket | {"state": state, "reason": reason})


def state_after(decision: Decision) -> TicketState:
    """Returns the state in which a decision leaves the tickets that it ends."""
    return decision.body.get("state", "matched")


def is_id_free(state: TicketState | None) -> bool:
    """Says whether a ticket's id may be sent again. Only a refusal allows that."""
    return state in (None, "refused")


def tickets_of(decision: Decision) -> list[Any]:
    """Returns the tickets that a decision ends, each with its `ticket_id` and `request`."""
    if decision.kind in ("matched", "refilled"):
        return decision.body["tickets"]
    return [decision.body] if decision.kind == "ended" else []


def teams_of(match: Any) -> list[list[str]]:
    teams: list[list[str]] = [[] for _ in match["odds"]]
    for ticket in match["tickets"]:
        for member in ticket["members"]:
            teams[ticket["team"]].append(member["player_id"])
    return teams
