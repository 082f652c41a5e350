"""The rules of a mode's rating system, and of its visible ranks."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .address import DIVISION_POINTS
from .board_rules import NumberOfRows
from .tables import Drift, Name, Number, Spread, Table

ELO_BETA = 200  # the spread of a player's performance, in Elo points
MOST_GAMES = 63  # of a placement, or of a shield


class System(Table):
    advantage: Annotated[dict[Name, Number], Field(max_length=100)] = {}  # by side, for each player
    weight: NumberOfRows | None = None

    @property
    def by_side(self) -> dict[str, float]:
        """The advantages, by their sides in lower case."""
        return {side.lower(): points for side, points in self.advantage.items()}

    @property
    def formulas(self) -> list[str]:
        return [one for one in (self.weight, getattr(self, "performance", None)) if one]

    @property
    def scale(self) -> float:
        """Its units for one Elo point."""
        return 1.0


class Elo(System):
    system: Literal["elo"]
    start: Number = 1500.0
    k: Spread = 32.0
    margin: bool = False
    first_games: Annotated[int, Field(ge=0, le=10**6)] = 0
    first_k: Spread = 64.0


class Glicko2(System):
    system: Literal["glicko2"] = "glicko2"
    start: Number = 1500.0
    deviation: Spread = 350.0
    volatility: Annotated[float, Field(ge=1e-3, le=1)] = 0.06
    tau: Annotated[float, Field(ge=0.01, le=10)] = 0.5
    period_days: Spread = 1.0
    min_deviation: Drift = 45.0
    max_volatility: Annotated[float, Field(ge=1e-3, le=1)] = 0.1

    @model_validator(mode="after")
    def _starts_within_bounds(self) -> Self:
        if self.min_deviation > self.deviation:
            raise ValueError("min_deviation is above deviation")
        if self.volatility > self.max_volatility:
            raise ValueError("volatility is above max_volatility")
        return self


class Kalman(System):
    system: Literal["kalman"]
    typical_margin: Spread
    start: Number = 1500.0
    deviation: Spread = 200.0
    drift: Drift = 3.0
    power: Annotated[float, Field(ge=0, le=1)] = 0.5
    noise: Spread = 280.0
    performance: NumberOfRows | None = None
    performance_spread: Spread | None = None

    @model_validator(mode="after")
    def _has_keys_that_go_together(self) -> Self:
        if bool(self.performance) != bool(self.performance_spread):
            raise ValueError("performance and performance_spread go together")
        return self


class Gaussian(System):
    mu: Number = 25.0
    sigma: Spread = 25 / 3
    beta: Spread = 25 / 6
    tau: Drift = 25 / 300

    @property
    def scale(self) -> float:
        return self.beta / ELO_BETA


class TrueSkill(Gaussian):
    system: Literal["trueskill"]
    draw_probability: Annotated[float, Field(ge=0, le=0.99)] = 0.1


class OpenSkill(Gaussian):
    system: Literal["openskill"]


class Unrated(Table):
    system: Literal["none"]


Rated = Elo | Glicko2 | Kalman | TrueSkill | OpenSkill
Rating = Rated | Unrated
Games = Annotated[int, Field(ge=0, le=MOST_GAMES)]


class Ranks(Table):
    tiers: Annotated[list[Name], Field(min_length=1, max_length=50)]  # lowest first
    divisions: Annotated[int, Field(ge=1, le=20)] = 4
    placement_games: Games = 5
    shield_games: Games = 3
    points: Annotated[int, Field(ge=1, le=1000)] = 20  # of a win, before it leans
    floors: list[Name] = []
    ratings: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    new_season: Literal["placement"] | Annotated[int, Field(ge=0, le=1000)] = "placement"

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if len({"placement", *self.tiers}) <= len(self.tiers):
            raise ValueError("name each tier once, and none 'placement'")
        if unknown := set(self.floors) - set(self.tiers):
            raise ValueError(f"floors: {min(unknown)!r} is not a tier")
        if self.ratings and self.ratings[0] >= self.ratings[1]:
            raise ValueError("ratings are those of the bottom and of the top, in that order")
        return self

    @property
    def tier_points(self) -> int:
        return self.divisions * DIVISION_POINTS
