"""The rules of a game's seasons, and of how a mode's ratings cross them."""

from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from .seasons import Calendar, Every
from .tables import Drift, Number, Table, named

Day = Annotated[date, Field(strict=False, ge=date(200, 1, 1), lt=date(8900, 1, 1))]
Days = Annotated[float, Field(ge=0, le=100_000)]


class Listed(Table):
    name: Annotated[str, named(r"\w[\w.-]{0,79}", "use letters, digits, . and -, as in 2025-26")]
    """The name of the season."""
    first: Day
    """Its first day."""
    last: Day
    """Its last day."""


class Seasons(Table):
    every: Every | None = None
    """Seasons named like `2026`, `2026-03` or `2026-W11`. Weeks begin on Monday."""
    days: Annotated[int, Field(ge=1, le=3660)] | None = None
    """Seasons of this many days, each named by its first day."""
    first: Day | None = None
    """With `days`, the first day of any one season."""
    dates: list[Listed] = []
    """A list of seasons. A gap is a season too: `after-NAME`, or `before-NAME` at the start."""
    timezone: str = "UTC"
    """Where midnight is."""
    stagger_hours: dict[str, Annotated[float, Field(ge=-168, le=168)]] = {}
    """By region, how much later seasons start there."""
    by: Literal["end", "start"] = "end"
    """Which time decides a match's season. `start` looks back at most a week."""
    grace_days: Days = 3.0
    """How long after its end a season closes."""
    keep_days: Days = 90.0
    """How long a closed season stays in the store. Later reads go to the archive."""

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, timezone: str) -> str:
        if timezone != "localtime":  # it differs from host to host
            with suppress(KeyError, ValueError, OSError):
                return ZoneInfo(timezone).key
        raise ValueError(f"{timezone!r} is not a time zone; use a name such as Europe/Berlin")

    @model_validator(mode="after")
    def _is_one_calendar(self) -> Self:
        if sum(map(bool, (self.every, self.days, self.dates))) > 1:
            raise ValueError("give only one of every, days and dates")
        if self.model_fields_set == {"dates"} and not self.dates:  # recorded rules set every key
            raise ValueError("dates lists no season")
        if (self.days is None) != (self.first is None):
            raise ValueError("days and first go together")
        return self

    @model_validator(mode="after")
    def _dates_are_apart(self) -> Self:
        names = ["all", "current", *(one.name for one in self.dates)]
        for one in self.dates:
            if names.count(one.name) > 1 or one.name.startswith(("before-", "after-")):
                raise ValueError(f"dates: the name {one.name!r} is taken")
            if one.last < one.first:
                raise ValueError(f"dates: {one.name} ends before it starts")
        for one, following in pairwise(sorted(self.dates, key=lambda one: one.first)):
            if following.first <= one.last:
                raise ValueError(f"dates: {one.name} and {following.name} overlap")
        return self

    @property
    def calendar(self) -> Calendar:
        dates = sorted(self.dates, key=lambda one: one.first)
        return Calendar(
            self.every or self.days,
            self.timezone,
            str(self.first or date(1970, 1, 1)),
            [[one.name, str(one.first), str(one.last)] for one in dates],
            {region: round(hours * 3_600_000) for region, hours in self.stagger_hours.items()},
            self.by == "start",
        )


class NewSeason(Table):
    pull: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Moves each rating this share of the way to the starting rating."""
    inflate: Drift = 0.0
    """Adds this to the uncertainty, in quadrature, up to the starting uncertainty."""
    reset: bool = False
    """Makes everyone start as a newcomer."""


class Decay(Table):
    after_days: Annotated[int, Field(ge=0, le=100_000)]
    """How many idle days are free."""
    per_day: Drift
    """What each further idle day costs."""
    floor: Number | None = None
    """The lowest shown rating that decay leads to. By default it is a newcomer's."""
