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
    """How long the oldest ticket of the match must have waited."""
    teams: Count | None = None
    """The fewest teams."""
    team_size: Count | None = None
    """The smallest team."""
    sides: dict[Name, Count] | None = None
    """The smallest size of each side."""


ShortStarts = Annotated[  # one, or a list
    list[StartShort],
    Field(max_length=10),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given] if given else []),
    PlainSerializer(lambda steps: steps[0] if len(steps) == 1 else steps or None),
]


class Overload(Table):
    tickets: Count
    """How many tickets must be waiting."""
    widen: Speed = 2.0
    """How many times as fast windows then widen."""


class SeasonStart(Table):
    hours: Spread
    """How long the start of a season lasts."""
    widen: Speed = 2.0
    """How many times as fast windows then widen."""


class Matchmaking(Table):
    # The first four are in rating points, and their defaults are scaled to the rating system.
    window: Drift | None = None
    """A new ticket's window. The default is 50 Elo points."""
    widen_by: Drift | None = None
    """How much the window grows at each step. The default is 25 Elo points."""
    cap: Spread | None = None
    """The widest window, and the widest spread of a match. The default is 300 Elo points."""
    smurf_boost: Drift | None = None
    """Added to the rating of a flagged new account. The default is 400 Elo points."""
    widen_every_s: Annotated[float, Field(ge=0.001, le=86_400)] = 10.0
    """The time between the steps."""
    k: Drift = 0.5
    """The window and the cap are wider still by this many uncertainties."""
    party_rating: Literal["max", "mean", "joint"] | None = None
    """How a party is rated. By default: its mean, but within the cap of its best member."""
    like_parties_s: Seconds = 20.0
    """How long a party of four or more waits for opponents with a like party."""

    rules: list[Rule] = []
    """Rules over the players' attributes. Every one must hold."""
    attributes: dict[Name, Attribute] = {}
    """Default attributes, for a member who gives none."""
    uneven: bool = False
    """Whether teams with a range of sizes may differ by one player."""

    expire_s: Timeout = 300.0
    """A ticket that has waited this long ends as `expired`."""
    presence_s: Timeout = 30.0
    """A ticket is passed over while any member has been silent this long."""
    rematch_after_s: Seconds = 30.0
    """With two teams, the last opponents stay apart until both have waited this long."""
    max_tickets: Count = 1_000_000
    """New tickets are refused while so many wait in a zone."""

    merge_parties_after_s: Seconds | None = None
    """A ticket that has waited this long counts as setting `fill`."""
    merge_regions_after_s: Seconds | None = None
    """Tickets of different regions meet only once they have waited this long."""
    start_short: ShortStarts = []
    """One step, or a list of steps, that let a match start with fewer players."""
    bots_after_s: Seconds | None = None
    """Bots fill the empty seats once the match's oldest ticket has waited this long."""
    overload: Overload | None = None
    """Widens windows faster while many tickets wait."""
    season_start: SeasonStart | None = None
    """Widens windows faster early in a season."""

    casual: bool = False
    """Whether a match may go to a region beyond `max_ping_ms`."""
    max_ping_ms: Steps = [[0.0, 80.0]]
    """The highest ping to a server. It may be steps of `[wait, limit]`."""

    accept_s: Timeout | None = None
    """Turns on a ready check, and is the time that it allows."""
    lockout_s: Annotated[list[Seconds], Field(max_length=20)] = [60.0, 300.0, 1800.0]
    """How long a first, second and later dodge lock a player out. `[]` locks no one out."""
    allocate: Literal["leases", "external"] = "leases"
    """Whether servers come from leases, or from your own allocator."""
    allocate_s: Timeout = 60.0
    """The time that an allocator has to assign a server."""
    seat_timeout_s: Timeout = 3600.0
    """A live match without a result ends after this. A later result still counts."""
    one_match_at_a_time: bool = True
    """Whether a ticket waits until its players' last matches are over."""
    rating_wait_s: Seconds = 10.0
    """The longest that a ticket waits for the rating from its last match."""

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
