"""A table that is looked up by the hash of an id, and kept mostly on disk."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from ..arrays import Ints
from .segment import Mapped, SegmentStore

HASH = 0  # the first column of a run


def hashes_of(ids: pl.Series) -> Ints:
    return ids.hash().to_numpy().view(np.int64)


class SortedRuns:
    """Holds rows of 64-bit numbers, any number of them for one hash.

    It is a few sorted runs, merged as they reach like sizes, with the long ones on disk.
    """

    def __init__(self, segment_store: SegmentStore, columns: int, rows_in_memory: int) -> None:
        self._segment_store, self._rows_in_memory = segment_store, rows_in_memory
        self._runs: list[Ints | Mapped] = []
        self._width = 1 + columns

    def __copy__(self) -> "SortedRuns":
        """Returns a table that shares the runs, which never change."""
        other = SortedRuns(self._segment_store, self._width - 1, self._rows_in_memory)
        other._runs = list(self._runs)
        return other

    def add(self, hashes: Ints, rows: Ints) -> None:
        run: Ints | Mapped = np.column_stack([hashes, rows]).take(np.argsort(hashes), axis=0)
        while self._runs and len(self._rows(self._runs[-1])) <= 2 * len(self._rows(run)):
            older, newer = self._runs.pop(), run  # which must outlive the merge
            both = self._rows(older), self._rows(newer)
            parts = _merged(*both, self._rows_in_memory)
            is_long = sum(map(len, both)) > self._rows_in_memory
            run = self._segment_store.map(parts) if is_long else next(parts)
        if len(hashes):
            self._runs.append(run)

    def find(self, wanted: Ints) -> tuple[Ints, Ints]:
        """Returns the places among `wanted` of the hashes that have rows, and those rows.

        The rows of one hash come in the order in which they were added. It is fastest if `wanted`
        is sorted.
        """
        places, rows = [np.zeros(0, np.int64)], [np.zeros((0, self._width), np.int64)]
        for run in map(self._rows, self._runs):
            which, at = np.arange(len(wanted)), np.searchsorted(run[:, HASH], wanted)
            while len(which):
                hit = (at < len(run)) & (run[np.minimum(at, len(run) - 1), HASH] == wanted[which])
                which, at = which[hit], at[hit]
                places.append(which)
                rows.append(run[at])
                at += 1
        return np.concatenate(places), np.concatenate(rows)[:, 1:]

    def _rows(self, run: Ints | Mapped) -> Ints:
        return (run if isinstance(run, np.ndarray) else run.numbers).reshape(-1, self._width)


def _merged(older: Ints, newer: Ints, rows: int) -> Iterator[Ints]:
    """Merges two sorted runs, and yields a part for every `rows` rows of the older."""
    starts = range(0, len(older), rows)
    cuts = [0, *np.searchsorted(newer[:, HASH], older[starts[1:], HASH]), len(newer)]
    for start, (first, end) in zip(starts, pairwise(cuts), strict=True):
        both = np.concatenate([older[start : start + rows], newer[first:end]])
        yield both.take(np.argsort(both[:, HASH], kind="stable"), axis=0)  # which merges runs
