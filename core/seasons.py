"""Which season a time belongs to."""

import re
from datetime import datetime
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from .times import EARLIEST_MS, LATEST_MS, to_datetime, to_ms

Every = Literal["month", "year"]


class Season(NamedTuple):
    name: str
    start_ms: int
    end_ms: int  # the first moment after it


class Calendar(NamedTuple):
    """Seasons by month or by year in a time zone, or else one season named `all`."""

    every: Every | None = None
    timezone: str = "UTC"

    def season_at(self, time_ms: int) -> Season:
        local = to_datetime(time_ms).astimezone(ZoneInfo(self.timezone))
        season = self._season(local.year, local.month)
        # Where clocks go back across midnight, the old month shows again after it has ended.
        return season if time_ms < season.end_ms else self.season_at(season.end_ms + 7_200_000)

    def season_named(self, name: str) -> Season | None:
        date = re.fullmatch(r"(?!00|9)([0-9]{4})(?:-(0[1-9]|1[0-2]))?", name)
        season = self._season(int(date[1]), int(date[2] or 1)) if date else self._season(2000, 1)
        return season if season.name == name else None

    def _season(self, year: int, month: int) -> Season:
        match self.every:
            case None:
                return Season("all", EARLIEST_MS, LATEST_MS)
            case "year":
                return Season(f"{year:04}", self._first(year, 1), self._first(year + 1, 1))
            case "month":
                end_ms = self._first(year + month // 12, month % 12 + 1)
                return Season(f"{year:04}-{month:02}", self._first(year, month), end_ms)

    def _first(self, year: int, month: int) -> int:
        return to_ms(datetime(year, month, 1, tzinfo=ZoneInfo(self.timezone)))
