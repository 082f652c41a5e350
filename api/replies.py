"""Models of the main replies, for the OpenAPI document."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ..core.matchmaking.match_rules import Attributes
from ..core.matchmaking.match_states import MatchState
from ..core.matchmaking.records import TicketState


class Entry(BaseModel):
    rank: int
    player_id: str
    score: float
    name: str | None = None
    avatar: str | None = None
    tier: str | None = None
    change: int | None = Field(None, description="Ranks gained since the day began.")
    division: int | None = Field(None, description="On a board by rank. 1 is the highest.")
    points: int | None = Field(None, description="Within that division.")
    placement_games_left: int | None = None
    move: Literal["up", "down"] | None = Field(None, description="Were the cohort to end now.")
    show: dict[str, float | str | bool | None] | None = Field(None, description="The board's own.")


class Read(BaseModel):
    board: str
    group: str | None = None
    size: int
    offset: int = Field(description="It takes in every ledger entry before this one.")
    age_s: float | None = Field(description="It takes in all that the ledger held so long ago.")


class Page(Read):
    entries: list[Entry]
    next_cursor: str | None


class Ranked(Entry):
    exact: bool
    bounds: list[int] = Field(description="The best and the worst that the rank can be.")
    percentile: float


class Rank(Read, Ranked):
    pass


class Ranks(Read):
    ranks: list[Ranked | None] = Field(description="In the order asked; null if not on the board.")


class Groups(BaseModel):
    groups: list[str] = Field(description="In order. Give the last as `after` for more.")


class Lineup(BaseModel):
    teams: list[list[str]] = []
    sides: list[str] = Field([], description="Of each team, in a mode that has sides.")
    roles: dict[str, str] = Field({}, description="By player.")
    bots: list[int] = Field([], description="How many each team has.")
    attributes: Attributes = Field({}, description="That all its players share.")


class Ticket(Lineup):
    ticket_id: str
    state: TicketState | Literal["proposed", "accepted", "allocating"]
    reason: str | None = None
    match_id: str | None
    match_state: MatchState | None = None
    server: str | None
    address: str | None = None
    mode: str | None = None
    region: str | None = None
    players: list[str]


class Member(BaseModel):
    player_id: str
    rating: float
    uncertainty: float
    role: str | None
    attributes: Attributes


class Party(BaseModel):
    ticket_id: str
    party_id: str | None
    team: int
    members: list[Member]


class Match(Lineup):
    match_id: str
    state: MatchState
    since: str = Field(description="When it came to that state.")
    reason: str | None = Field(description="Why it was aborted.")
    mode: str
    region: str
    server: str | None
    address: str | None
    bot_ids: list[list[str]] = Field(description="By team. A result names its bots so.")
    parties: list[Party]
    accepted: list[str] = Field(description="The tickets that have, while it is proposed.")
    gone: list[str] = Field(description="The players who have left.")
    vacant: list[str] = Field(description="Those of them whose seats are to be refilled.")
    replaced: list[str] = Field(description="Those whose seats have been.")


class Assignment(Match):
    match_token: str | None
    made_at: str
    offset: int | None


class Change(BaseModel, extra="allow"):
    """Beside these, it has the fields of a `Ticket` or a `Match`, or `player_id` and `until`."""

    offset: int
    at: str
    kind: Literal["ticket", "match", "lockout"]


class Changes(BaseModel):
    changes: list[Change]
    next: int = Field(description="The `start` for the next call.")


class Assignments(BaseModel):
    matches: list[Assignment]
    aborted: list[str] = Field(description="The ids of its matches that were, from `start` on.")
    next: int = Field(description="The `start` for the next call.")


class Receipt(BaseModel):
    match_id: str
    state: Literal["recorded", "accepted", "held", "conflict", "rejected", "aborted"]
    standings: list[dict[str, Any]] = Field(
        [], description="With `wait`: each rank, and how it has moved."
    )
