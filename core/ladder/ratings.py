"""Every player's rating in one mode, and its repair."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, grown
from ..ratings import repair
from ..ratings.rate import carry_all, new_room
from ..ratings.row import NO_ROW, ROW, Settings, settings_of
from ..timeline import Timeline
from ..times import LATEST_MS
from .history import History
from .segment import Columns, Segment


class RatedVersion(NamedTuple):
    start_ms: int
    end_ms: int
    settings: Settings
    timeline: Timeline

    def at(self, time_ms: int) -> tuple[Settings, int]:
        """Returns the settings for a match that ends at a time, and until when they hold."""
        settings = self.settings
        if not (settings.pull or settings.inflate or settings.reset):
            return settings, self.end_ms
        starts_ms, until_ms = self.timeline.flips_around(time_ms)
        settings = settings._replace(season_starts_ms=np.array(starts_ms, np.float64))
        return settings, min(until_ms, self.end_ms)


def rated_versions(timeline: Timeline, mode: str) -> list[RatedVersion]:
    """Returns the rules versions in which a mode is rated.

    Ratings carry across a change of settings, and start anew at a change of system.
    """
    versions: list[RatedVersion] = []
    for start_ms, end_ms, rules in timeline.versions:
        if mode in rules.modes and (settings := settings_of(rules.modes[mode])):
            goes_on = versions and versions[-1].settings.system == settings.system
            since_ms = versions[-1].settings.since_ms if goes_on else float(start_ms)
            settings = settings._replace(since_ms=since_ms)
            versions.append(RatedVersion(start_ms, end_ms, settings, timeline))
    return versions


class Ratings:
    def __init__(self, mode: int, versions: list[RatedVersion]) -> None:
        self.mode = mode
        self.versions = versions
        self.rows: Floats = np.zeros((0, len(ROW)))  # by player
        self.touched: Bools = np.zeros(0, np.bool_)  # whose row may have changed since cleared

    def rates(self, plays: Columns) -> Bools:
        """Returns which participations these ratings would rate, if they count."""
        in_a_version = np.zeros(len(plays["ended_at"]), np.bool_)
        for version in self.versions:
            start, end = np.searchsorted(plays["ended_at"], [version.start_ms, version.end_ms])
            in_a_version[start:end] = True
        return in_a_version & plays["ratable"] & (plays["mode"] == self.mode)

    def by_version(self, plays: Columns) -> Iterator[tuple[Settings, slice]]:
        times_ms = plays["ended_at"]
        for version in self.versions:
            start, last = np.searchsorted(times_ms, [version.start_ms, version.end_ms]).tolist()
            while start < last:
                settings, until_ms = version.at(int(times_ms[start]))
                end = int(np.searchsorted(times_ms, until_ms))
                yield settings, slice(start, end)
                start = end

    def began_with(self, plays: Columns) -> Floats:
        """Returns the row with which each rated participation began, even a newcomer's."""
        rows = _before(plays)
        for settings, part in self.by_version(plays):
            carry_all(settings, rows[part], np.array(plays["ended_at"][part]))
        return rows

    def as_of(self, history: History, time_ms: int) -> Floats:
        """Returns the rows as they were before all counted matches from this time on."""
        rows = self.rows.copy()
        for segment in reversed(list(history.between(time_ms, LATEST_MS))):
            plays = segment.columns()
            is_undone = plays["counted"] & (plays["ended_at"] >= time_ms)
            plays = plays.where(self.rates(plays) & is_undone)
            rows[plays["player"][::-1]] = _before(plays)[::-1]  # so that a player's first stays
        return rows


class Repair:
    """One repair of a mode's ratings: `rewind`, then `replay` each segment that it `reaches`."""

    def __init__(self, ratings: Ratings, players: int) -> None:
        ratings.rows = grown(ratings.rows, players, NO_ROW)
        ratings.touched = grown(ratings.touched, players)
        self._ratings = ratings
        self._state = np.zeros(players, np.int8)
        self._changed = np.zeros(players, np.bool_)
        self.waiting = 0  # players, for their next counted match to tell their rating
        self._horizon_ms = -np.inf  # no changed player has played since

    def reaches(self, segment: Segment) -> bool:
        return segment.first_ms <= self._horizon_ms

    def rewind(self, plays: Columns) -> None:
        waiting, horizon_ms = repair.rewind(self._stretch(plays), self._ratings.rows, self._state)
        self.waiting += waiting
        self._horizon_ms = max(self._horizon_ms, horizon_ms)

    def replay(self, plays: Columns, redone: Bools) -> None:
        """Rates the stale matches again, and writes to the plays' `before` and `shown`."""
        stretch, rows, room = self._stretch(plays), self._ratings.rows, new_room()
        for settings, part in self._ratings.by_version(plays):
            horizon_ms = repair.replay(
                settings, stretch, part.start, part.stop, rows, self._changed, redone, room
            )
            self._horizon_ms = max(self._horizon_ms, horizon_ms)

    def end(self) -> None:
        self._ratings.touched[: len(self._changed)] |= self._changed

    def _stretch(self, plays: Columns) -> repair.Stretch:
        columns = (plays[name] for name in repair.Stretch._fields[1:])
        return repair.Stretch(self._ratings.rates(plays), *columns)


def _before(plays: Columns) -> Floats:
    return np.stack([plays[name] for name in ROW], axis=1)
