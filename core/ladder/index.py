"""Finds where in history a match's reports stand, without reading history."""

from copy import copy

import numpy as np
import polars as pl

from ..arrays import Bools, Ints
from .runs import SortedRuns, hashes_of
from .segment import SegmentStore


class MatchIndex:
    """Maps the hash of a match id to the time of each of its reports.

    Two ids with one hash cost a needless look at history and no more, since the ids themselves
    are compared there.
    """

    def __init__(self, segment_store: SegmentStore, rows_in_memory: int) -> None:
        self._times = SortedRuns(segment_store, 1, rows_in_memory)

    def __copy__(self) -> "MatchIndex":
        other = object.__new__(MatchIndex)
        other._times = copy(self._times)
        return other

    def add(self, match_ids: pl.Series, times_ms: Ints) -> None:
        self._times.add(hashes_of(match_ids), times_ms)

    def find(self, match_ids: pl.Series) -> tuple[Bools, Ints]:
        """Returns which ids may have another report, and the times of their indexed reports.

        The other report may be in the index, or among these ids.
        """
        wanted, where, repeats = np.unique(
            hashes_of(match_ids), return_inverse=True, return_counts=True
        )
        seen, (known, times_ms) = repeats > 1, self._times.find(wanted)
        seen[known] = True
        return seen[where], times_ms.ravel()

    def counts(self, match_ids: pl.Series) -> Ints:
        """Returns at least the number of reports that each of these matches has."""
        wanted, where = np.unique(hashes_of(match_ids), return_inverse=True)
        return np.bincount(self._times.find(wanted)[0], minlength=len(wanted))[where]
