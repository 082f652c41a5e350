"""A mode's matchmaking settings."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from ..tables import Drift, Name, Spread, Table
from .match_rules import BUILT_IN, MAX_TESTS, Attribute, Rule, Seconds, Steps

Count = Annotated[int, Field(ge=1, le=10**8)]
Speed = Annotated[float, Field(ge=1, le=1000)]
Timeout = Annotated[float, Field(ge=1, le=86_400)]


class StartShort(Table):
    after_s: Seconds
    teams: Count | None = None  # the fewest
    team_size: Count | None = None
    sides: dict[Name, Count] | None = None


ShortStarts = Annotated[  # one, or a list
    list[StartShort],
    Field(max_length=10),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given] if given else []),
    PlainSerializer(lambda steps: steps[0] if len(steps) == 1 else steps or None),
]


class Overload(Table):
    tickets: Count
    widen: Speed = 2.0


class SeasonStart(Table):
    hours: Spread
    widen: Speed = 2.0


class Matchmaking(Table):
    # In rating points. The defaults, 50, 25, 300 and 400, are scaled to the mode's rating system.
    window: Drift | None = None
    widen_by: Drift | None = None
    cap: Spread | None = None
    smurf_boost: Drift | None = None
    widen_every_s: Annotated[float, Field(ge=0.001, le=86_400)] = 10.0
    k: Drift = 0.5
    party_rating: Literal["max", "mean", "joint"] | None = None
    like_parties_s: Seconds = 20.0

    rules: list[Rule] = []
    attributes: dict[Name, Attribute] = {}  # of a member who gives none
    uneven: bool = False

    expire_s: Timeout = 300.0
    presence_s: Timeout = 30.0
    rematch_after_s: Seconds = 30.0
    max_tickets: Count = 1_000_000

    merge_parties_after_s: Seconds | None = None
    merge_regions_after_s: Seconds | None = None
    start_short: ShortStarts = []
    bots_after_s: Seconds | None = None
    overload: Overload | None = None
    season_start: SeasonStart | None = None

    casual: bool = False
    max_ping_ms: Steps = [[0.0, 80.0]]

    accept_s: Timeout | None = None
    lockout_s: Annotated[list[Seconds], Field(max_length=20)] = [60.0, 300.0, 1800.0]
    allocate: Literal["leases", "external"] = "leases"
    allocate_s: Timeout = 60.0
    seat_timeout_s: Timeout = 3600.0
    one_match_at_a_time: bool = True
    rating_wait_s: Seconds = 10.0

    @property
    def simple_rules(self) -> list[Rule]:
        return [one for rule in self.rules for one in rule.simple_rules()]

    @model_validator(mode="after")
    def _rules_fit(self) -> Self:
        if sum(len(one.within or [0]) for one in self.simple_rules) > MAX_TESTS:
            raise ValueError(f"rules: there are over {MAX_TESTS}, counting each step of a `within`")
        if (self.bots_after_s or 0) >= self.expire_s:
            raise ValueError("bots_after_s is not below expire_s, so bots would never come")
        if taken := self.attributes.keys() & BUILT_IN:
            raise ValueError(f"attributes: {min(taken)!r} is built in")
        return self
