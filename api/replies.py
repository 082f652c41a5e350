"""Models of the main replies, for the OpenAPI document."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ..core.matchmaking.records import TicketState


class Entry(BaseModel):
    rank: int
    player_id: str
    score: float
    name: str | None = None
    avatar: str | None = None
    tier: str | None = None
    change: int | None = Field(None, description="Ranks gained since the day began.")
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


class Ticket(BaseModel):
    ticket_id: str
    state: TicketState
    reason: str | None = None
    match_id: str | None
    server: str | None
    address: str | None = None
    mode: str | None = None
    region: str | None = None
    players: list[str]
    teams: list[list[str]] = []


class Assignment(BaseModel):
    match_id: str
    mode: str
    region: str
    teams: list[list[str]]
    match_token: str | None
    made_at: str
    offset: int


class Assignments(BaseModel):
    matches: list[Assignment]
    next: int = Field(description="The `start` for the next call.")


class Receipt(BaseModel):
    match_id: str
    state: Literal["recorded", "accepted", "held", "rejected"]
    standings: list[dict[str, Any]] = Field([], description="With `wait`: each rank on each board.")
