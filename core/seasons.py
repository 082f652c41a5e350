"""Which season, week or day a time belongs to."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from .times import DAY_MS, EARLIEST_MS, LATEST_MS, to_datetime, to_ms

Every = Literal["year", "month", "week"]
Period = Literal["season", "day", "week", "all"]
LONGEST_MATCH_MS = 7 * DAY_MS  # as far as a match's start can take it back to an earlier season
_DATED_NAME = re.compile(r"(?a)(?!00|9)\d{4}(-W\d\d|(-\d\d){0,2})")  # in the years 100 to 8999


class Season(NamedTuple):
    name: str
    start_ms: int
    end_ms: int  # the first moment after it


class Calendar(NamedTuple):
    """Seasons that cover all time. With neither `every` nor `listed`, there is one, named `all`."""

    every: Every | int | None = None  # a number is of days
    timezone: str = "UTC"
    first_day: str = "1970-01-01"  # from which a number of days counts
    listed: Sequence[Sequence[str]] = []  # in order: each one's name, first day and last day
    stagger_ms: Mapping[str, int] = {}  # how much later they start, by region
    by_start: bool = False

    @property
    def latest_stagger_ms(self) -> int:
        return max([0, *self.stagger_ms.values()])

    def season_at(self, time_ms: int) -> Season:
        day = to_datetime(time_ms).astimezone(ZoneInfo(self.timezone)).date()
        season = self._season_of(day)
        # Where clocks go back across midnight, the old day shows again after it has ended.
        return season if time_ms < season.end_ms else self._season_of(day + timedelta(1))

    def season_named(self, name: str) -> Season | None:
        if self.listed:
            return next((season for season in self._with_gaps() if season.name == name), None)
        day = _first_day(name)
        season = day and self._season_of(day)
        return season if season and season.name == name else None

    def reach(self, season: Season) -> tuple[int, int]:
        """Returns the times between which a season's matches can end."""
        early_ms = min([0, *self.stagger_ms.values()])
        late_ms = self.latest_stagger_ms + (LONGEST_MATCH_MS if self.by_start else 0)
        return season.start_ms + early_ms, season.end_ms + late_ms

    def of_period(self, period: Period) -> "Calendar":
        """Returns a period's calendar. Days and weeks keep the zone, but no region's stagger."""
        if period == "season":
            return self
        every: dict[str, Every | int | None] = {"day": 1, "week": "week", "all": None}
        return Calendar(every[period], self.timezone)

    def _season_of(self, day: date) -> Season:
        if self.listed:
            return next(one for one in self._with_gaps() if self._midnight(day) < one.end_ms)
        match self.every:
            case None:
                return Season("all", EARLIEST_MS, LATEST_MS)
            case "year":
                name = f"{day.year:04}"
                first = date(day.year, 1, 1)
                after = date(day.year + 1, 1, 1)
            case "month":
                name = day.isoformat()[:7]
                first = day.replace(day=1)
                after = (first + timedelta(31)).replace(day=1)
            case "week":
                year, week, weekday = day.isocalendar()
                name = f"{year:04}-W{week:02}"
                first = day - timedelta(weekday - 1)
                after = first + timedelta(7)
            case days:
                first = day - timedelta((day - date.fromisoformat(self.first_day)).days % days)
                name = first.isoformat()
                after = first + timedelta(days)
        return Season(name, self._midnight(first), self._midnight(after))

    def _with_gaps(self) -> list[Season]:
        seasons = []
        gap = f"before-{self.listed[0][0]}"
        end_ms = EARLIEST_MS
        for name, first, last in self.listed:
            start_ms = self._midnight(date.fromisoformat(first))
            if end_ms < start_ms:
                seasons.append(Season(gap, end_ms, start_ms))
            end_ms = self._midnight(date.fromisoformat(last) + timedelta(1))
            seasons.append(Season(name, start_ms, end_ms))
            gap = f"after-{name}"
        return [*seasons, Season(gap, end_ms, 2 * LATEST_MS)]

    def _midnight(self, day: date) -> int:
        return to_ms(datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(self.timezone)))


def _first_day(name: str) -> date | None:
    """Returns the first day of a named year, month, week or day. For `all`, any day will do."""
    if name == "all":
        return date(2000, 1, 1)
    if _DATED_NAME.fullmatch(name):
        with suppress(ValueError):
            return date.fromisoformat(name if "W" in name else f"{name}-01-01"[:10])
    return None
