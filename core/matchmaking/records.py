"""What the matchmaker is asked, and what it decides. These mirror the records in `schemas/`."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from ..address import GLOBAL
from ..match import MAX_ID_LENGTH

RequestKind = Literal["ticket", "cancel", "heartbeat", "lease", "release"]
DecisionKind = Literal["matched", "ended", "cancel_lost", "tick"]
Source = Literal["request", "store", "starting", "last_known", "store_down", "raised"]
TicketState = Literal["waiting", "matched", "cancelled", "expired", "refused"]
OFFSET_BITS = 48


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


def queue_region(request: TicketRequest, regions: list[str]) -> str:
    """Returns the region that a ticket names, or else the one where its worst ping is lowest."""
    if request["region"] or not regions:
        return request["region"] or GLOBAL
    if not (pings := [member["pings"] for member in request["members"] if member["pings"]]):
        return GLOBAL
    return min(regions, key=lambda region: max(one.get(region, math.inf) for one in pings))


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
    if decision.kind == "matched":
        return decision.body["tickets"]
    return [decision.body] if decision.kind == "ended" else []


def teams_of(match: Any) -> list[list[str]]:
    teams: list[list[str]] = [[] for _ in match["odds"]]
    for ticket in match["tickets"]:
        for member in ticket["members"]:
            teams[ticket["team"]].append(member["player_id"])
    return teams
