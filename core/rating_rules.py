"""The rules of a mode's rating system, and of its visible ranks."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .address import DIVISION_POINTS
from .board_rules import NumberOfRows
from .tables import Drift, Name, Number, Spread, Table

ELO_BETA = 200  # the spread of a player's performance, in Elo points
MOST_GAMES = 63  # of a placement, or of a shield


class System(Table):
    advantage: Annotated[dict[Name, Number], Field(max_length=100)] = {}
    """By side, how many rating points stronger each of its players counts as."""
    weight: NumberOfRows | None = None
    """A formula about one participation, which multiplies the change in rating."""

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
    """A newcomer's rating."""
    k: Spread = 32.0
    """The most that one match changes a rating."""
    margin: bool = False
    """Whether a larger margin of victory counts for more."""
    first_games: Annotated[int, Field(ge=0, le=10**6)] = 0
    """How many of a player's first matches use `first_k`."""
    first_k: Spread = 64.0
    """K for those matches."""


class Glicko2(System):
    system: Literal["glicko2"] = "glicko2"
    start: Number = 1500.0
    """A newcomer's rating."""
    deviation: Spread = 350.0
    """A newcomer's deviation, and the most that idle time leads to."""
    volatility: Annotated[float, Field(ge=1e-3, le=1)] = 0.06
    """A newcomer's volatility."""
    tau: Annotated[float, Field(ge=0.01, le=10)] = 0.5
    """How fast volatility can change."""
    period_days: Spread = 1.0
    """The length of a rating period, for the growth of an idle deviation."""
    min_deviation: Drift = 45.0
    """The lowest deviation."""
    max_volatility: Annotated[float, Field(ge=1e-3, le=1)] = 0.1
    """The highest volatility."""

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
    """The usual margin of victory."""
    start: Number = 1500.0
    """A newcomer's rating."""
    deviation: Spread = 200.0
    """A newcomer's deviation, and the most that idle time leads to."""
    drift: Drift = 3.0
    """The variance grows by the square of this for each idle day."""
    power: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The power to which a margin is raised. 0 makes all wins equal."""
    noise: Spread = 280.0
    """The luck in one match, in rating points."""
    performance: NumberOfRows | None = None
    """A formula by which a player can outdo their teammates."""
    performance_spread: Spread | None = None
    """How much that varies by luck from match to match."""

    @model_validator(mode="after")
    def _has_keys_that_go_together(self) -> Self:
        if bool(self.performance) != bool(self.performance_spread):
            raise ValueError("performance and performance_spread go together")
        return self


class Gaussian(System):
    mu: Number = 25.0
    """A newcomer's skill."""
    sigma: Spread = 25 / 3
    """A newcomer's uncertainty."""
    beta: Spread = 25 / 6
    """The luck in one match."""
    tau: Drift = 25 / 300
    """Added to the uncertainty, in quadrature, before each match."""

    @property
    def scale(self) -> float:
        return self.beta / ELO_BETA


class TrueSkill(Gaussian):
    system: Literal["trueskill"]
    draw_probability: Annotated[float, Field(ge=0, le=0.99)] = 0.1
    """How often equal sides draw."""


class OpenSkill(Gaussian):
    system: Literal["openskill"]


class Unrated(Table):
    system: Literal["none"]


Rated = Elo | Glicko2 | Kalman | TrueSkill | OpenSkill
Rating = Rated | Unrated
Games = Annotated[int, Field(ge=0, le=MOST_GAMES)]


class Ranks(Table):
    tiers: Annotated[list[Name], Field(min_length=1, max_length=50)]
    """The names of the tiers, lowest first."""
    divisions: Annotated[int, Field(ge=1, le=20)] = 4
    """In each tier, with 100 points each. Division 1 is the highest."""
    placement_games: Games = 5
    """After so many matches, a player is placed by their hidden rating."""
    shield_games: Games = 3
    """For so many matches after reaching a tier, a player cannot drop out of it."""
    points: Annotated[int, Field(ge=1, le=1000)] = 20
    """Won for a win, and lost for a loss, before they lean toward the hidden rating."""
    floors: list[Name] = []
    """Tiers that a player cannot drop out of, except at a new season."""
    ratings: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = None
    """The hidden ratings that deserve the lowest and the highest points."""
    new_season: Literal["placement"] | Annotated[int, Field(ge=0, le=1000)] = "placement"
    """`placement` places everyone again. A number drops them so many divisions."""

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
