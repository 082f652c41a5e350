"""The players whom the detector knows. Those who have been away for a week wait on disk."""

import numpy as np

from ..arrays import Bools, in_chunks
from ..ladder.names import NOBODY, Names
from ..ladder.runs import SortedRuns, hashes_of
from ..ladder.segment import SegmentStore
from ..times import DAY_MS, EARLIEST_MS
from .state import LASTING_COLUMNS, ModeStatistics, PlayerActivity

AWAY_MS = 7 * DAY_MS
ALWAYS_IN_MEMORY = 500_000  # players
AWAY_SHARE = 0.1  # of those in memory, below which it is not worth moving any
AWAY_IN_MEMORY = 100_000  # of a mode, until they make a run that is worth a file


class Players:
    """Holds the players' `names`, their `activity` and their figures in each mode, all by code.

    A player who comes back has their figures again, but not their recent opponents and matches.
    """

    def __init__(self, segment_store: SegmentStore, in_memory: int = ALWAYS_IN_MEMORY) -> None:
        self.names, self.activity = Names(), PlayerActivity.new().with_room(1)
        self.modes: dict[str, ModeStatistics] = {}
        self._away: dict[str, SortedRuns] = {}  # by mode
        self._segment_store, self._in_memory = segment_store, in_memory
        self._admitted = len(self.names)
        self._next_look_ms = EARLIEST_MS

    def in_mode(self, mode: str) -> ModeStatistics:
        stats = self.modes.get(mode) or ModeStatistics.new()
        self.modes[mode] = stats.with_room(len(self.names))
        return self.modes[mode]

    def admit(self) -> None:
        """Makes room for the names that are new, and brings back what is known of any of them."""
        new, self._admitted = np.arange(self._admitted, len(self.names)), len(self.names)
        self.activity = self.activity.with_room(len(self.names))
        if self._away and len(new):
            hashes = hashes_of(self.names.names(new))
            order = np.argsort(hashes)
            for mode, away in self._away.items():
                places, rows = away.find(hashes[order])
                self.in_mode(mode).put_lasting(new[order[places]], rows)

    def retire(self, now_ms: int) -> None:
        """Once a day by the results' times, moves those who are away to disk. Codes then change."""
        if now_ms < self._next_look_ms or len(self.names) <= self._in_memory:
            return
        self._next_look_ms = now_ms + DAY_MS
        stays = self.activity.last_played_ms(len(self.names)) >= now_ms - AWAY_MS
        stays[NOBODY] = True
        if 1 - stays.mean() >= AWAY_SHARE:
            self._store(~stays)
            self._keep(stays)

    def _store(self, is_away: Bools) -> None:
        for players in in_chunks(np.flatnonzero(is_away), AWAY_IN_MEMORY):
            hashes = hashes_of(self.names.names(players))
            for mode in self.modes:
                rows = self.in_mode(mode).lasting(players)
                has_played = rows.any(axis=1)
                new = SortedRuns(self._segment_store, LASTING_COLUMNS, AWAY_IN_MEMORY)
                self._away.setdefault(mode, new).add(hashes[has_played], rows[has_played])

    def _keep(self, stays: Bools) -> None:
        kept, names = np.flatnonzero(stays), Names()
        codes = np.where(stays, np.cumsum(stays) - 1, NOBODY).astype(np.int32)
        for mode in self.modes:
            self.in_mode(mode).close_up(kept, codes)
        self.activity.close_up(kept, codes)
        for players in in_chunks(kept):
            names.codes(self.names.names(players))
        self.names, self._admitted = names, len(names)
