"""The rules of a board."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from .address import BoardOutline
from .seasons import Period
from .tables import Name, Number, Spread, Table


class OutcomePoints(Table):
    win: Number = 3.0
    draw: Number = 1.0
    loss: Number = 0.0


Points = Annotated[
    Annotated[OutcomePoints, Tag("outcome")]
    | Annotated[list[Number], Field(min_length=1), Tag("place")],
    Discriminator(lambda points: "place" if isinstance(points, list) else "outcome"),
]
Tie = Literal["score_difference", "score_for", "wins", "countback", "first"]


class Tiers(Table):
    by: Literal["score", "rank", "percentile"]
    at: Annotated[dict[Name, float], Field(min_length=1)]

    @model_validator(mode="after")
    def _can_each_be_reached(self) -> Self:
        if len(set(self.at.values())) < len(self.at):
            raise ValueError("two tiers are at the same value")
        if self.by == "percentile" and not all(0 < one <= 100 for one in self.at.values()):
            raise ValueError("a percentile is above 0, and at most 100")
        return self


class Eligibility(Table):
    games: Annotated[int, Field(ge=0)] = 0
    active_days: Spread | None = None
    verified: bool = False
    not_flagged: bool = False


class Board(Table):
    by: Literal["points", "score", "best", "latest", "rating"]
    order: Literal["descending", "ascending"] = "descending"
    mode: str | None = None
    modes: Annotated[list[str], Field(min_length=1)] | None = None
    period: Period = "season"
    of: Literal["players", "clans"] = "players"
    eligible: Eligibility = Eligibility()
    tiers: Tiers | None = None
    milestones: list[Annotated[int, Field(ge=1, le=10**9)]] = []
    points: Points = OutcomePoints()
    ties: list[Tie] = ["first"]
    countback_modes: list[str] | None = None

    @model_validator(mode="after")
    def _has_no_idle_keys(self) -> Self:
        if self.by != "points" and self.points != OutcomePoints():
            raise ValueError(f'points has no effect on a board by "{self.by}"')
        if self.countback_modes is not None and "countback" not in self.ties:
            raise ValueError('countback_modes has no effect without "countback" in ties')
        if len(set(self.ties)) < len(self.ties):
            raise ValueError("ties names a rule twice")
        if self.modes and (self.mode or self.by == "rating"):
            raise ValueError("modes cannot go with mode, or with a board by rating")
        if self.of == "clans" and (self.by in ("latest", "rating") or self.eligible.not_flagged):
            raise ValueError("a board of clans is by points, score or best, and no clan is flagged")
        return self

    @property
    def outline(self) -> BoardOutline:
        is_ascending = self.order == "ascending"
        by = self.tiers.by if self.tiers else "rank"
        tiers = [list(pair) for pair in self.tiers.at.items()] if self.tiers else []
        tiers.sort(key=lambda pair: pair[1], reverse=by == "score" and not is_ascending)
        return BoardOutline(self.period, self.of == "clans", by, tiers, is_ascending)
