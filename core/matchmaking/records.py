"""What the matchmaker is asked, and what it decides. These mirror the records in `schemas/`."""

from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from ..match import MAX_ID_LENGTH

RequestKind = Literal["ticket", "cancel", "heartbeat", "lease", "release"]
DecisionKind = Literal["matched", "ended", "cancel_lost", "tick"]
Source = Literal["request", "store", "starting", "last_known", "store_down", "raised"]


class Member(TypedDict):
    player_id: str
    rating: float | None
    uncertainty: float | None
    pings: dict[str, float]
    blocked: list[str]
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


class Request(NamedTuple):
    game: str
    kind: RequestKind
    body: Any
    offset: int = 0  # its place in the log
    time_ms: int = 0  # and its time there


class Decision(NamedTuple):
    game: str
    kind: DecisionKind
    at: int
    body: Any


def ended(game: str, at: int, ticket_id: str, request: int, state: str, reason: str) -> Decision:
    """That a ticket got no match. One that was refused may have an id of any length."""
    ticket = {"ticket_id": ticket_id[:MAX_ID_LENGTH], "request": request}
    return Decision(game, "ended", at, ticket | {"state": state, "reason": reason})


def tickets_of(decision: Decision) -> list[Any]:
    """The tickets that a decision ends, each with its `ticket_id` and `request` offset."""
    if decision.kind == "matched":
        return decision.body["tickets"]
    return [decision.body] if decision.kind == "ended" else []


def teams_of(match: Any) -> list[list[str]]:
    teams: list[list[str]] = [[] for _ in match["odds"]]
    for ticket in match["tickets"]:
        teams[ticket["team"]] += [member["player_id"] for member in ticket["members"]]
    return teams
