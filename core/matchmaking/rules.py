"""A mode's matchmaking settings."""

from typing import Annotated, Literal

from pydantic import Field

from ..tables import Drift, Spread, Table

Seconds = Annotated[float, Field(ge=0, le=86_400)]
Count = Annotated[int, Field(ge=1, le=10**8)]
Speed = Annotated[float, Field(ge=1, le=1000)]


class StartShort(Table):
    after_s: Seconds
    teams: Count | None = None  # the fewest
    team_size: Count | None = None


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
    party_rating: Literal["max", "mean", "joint"] = "mean"

    expire_s: Annotated[float, Field(ge=1, le=86_400)] = 300.0
    presence_s: Annotated[float, Field(ge=1, le=86_400)] = 30.0
    rematch_after_s: Seconds = 30.0
    max_tickets: Count = 1_000_000

    merge_parties_after_s: Seconds | None = None
    merge_regions_after_s: Seconds | None = None
    start_short: StartShort | None = None
    overload: Overload | None = None
    season_start: SeasonStart | None = None

    casual: bool = False
    max_ping_ms: Drift = 80.0
    seat_timeout_s: Annotated[float, Field(ge=1, le=86_400)] = 3600.0
