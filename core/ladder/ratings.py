"""Every player's rating in one mode, and its repair."""

import numpy as np

from ..arrays import Bools, Floats, grown
from ..ratings import repair
from ..ratings.rate import new_room
from ..ratings.row import ROW, Settings
from .segment import Columns, Segment


class Ratings:
    def __init__(self, mode: int, settings: Settings) -> None:
        self.mode = mode
        self.settings = settings
        self.rows: Floats = np.zeros((0, len(ROW)))  # by player; all zeros until they are rated


class Repair:
    """One repair of a mode's ratings: `rewind`, then `replay` each segment that it `reaches`."""

    def __init__(self, ratings: Ratings, players: int) -> None:
        ratings.rows = grown(ratings.rows, players)
        self._ratings = ratings
        self._state = np.zeros(players, np.int8)
        self._changed = np.zeros(players, np.bool_)
        self._waiting = 0
        self._horizon_ms = -np.inf  # no changed player has played since

    @property
    def is_waiting(self) -> bool:
        return self._waiting > 0

    def reaches(self, segment: Segment) -> bool:
        return segment.first_ms <= self._horizon_ms

    def rewind(self, plays: Columns) -> None:
        waiting, horizon_ms = repair.rewind(self._stretch(plays), self._ratings.rows, self._state)
        self._waiting += waiting
        self._horizon_ms = max(self._horizon_ms, horizon_ms)

    def replay(self, plays: Columns, redone: Bools) -> None:
        """Writes to the `before` and `shown` of the plays."""
        settings, rows = self._ratings.settings, self._ratings.rows
        horizon_ms = repair.replay(
            settings, self._stretch(plays), rows, self._changed, redone, new_room()
        )
        self._horizon_ms = max(self._horizon_ms, horizon_ms)

    def _stretch(self, plays: Columns) -> repair.Stretch:
        rated = plays["opposed"] & (plays["mode"] == self._ratings.mode)
        return repair.Stretch(rated, *(plays[name] for name in repair.Stretch._fields[1:]))
