"""Sorts participations into the eras and seasons that they belong to."""

from collections.abc import Iterator

import numpy as np

from ..timeline import Era, Timeline
from .segment import Columns


def by_season(timeline: Timeline, plays: Columns) -> Iterator[tuple[str, Era, Columns]]:
    times_ms, start = plays["ended_at"], 0
    while start < len(times_ms):
        era = timeline.era_at(int(times_ms[start]))
        season = era.rules.calendar.season_at(int(times_ms[start]))
        end = int(np.searchsorted(times_ms, min(season.end_ms, era.end_ms)))
        yield season.name, era, plays.cut(slice(start, end))
        start = end
