"""Finds where in history a match's reports stand, without reading history."""

import numpy as np
import polars as pl

from ..arrays import Bools, Ints


class MatchIndex:
    """Maps the hash of a match id to the time of each of its reports: 16 bytes a report.

    It is a few sorted runs, merged as they reach like sizes. Two ids with one hash cost a needless
    look at history and no more, since the ids themselves are compared there.
    """

    def __init__(self) -> None:
        self._runs: list[pl.DataFrame] = []

    def add(self, match_ids: pl.Series, times_ms: Ints) -> None:
        hashes = match_ids.hash().to_numpy()
        order = np.argsort(hashes)
        hashes, times_ms = hashes[order], times_ms[order]
        while self._runs and len(self._runs[-1]) <= 2 * len(hashes):
            older_hashes, older_times_ms = _arrays(self._runs.pop())
            at = np.searchsorted(older_hashes, hashes)
            hashes = np.insert(older_hashes, at, hashes)
            times_ms = np.insert(older_times_ms, at, times_ms)
        if len(hashes):
            self._runs.append(pl.DataFrame({"hash": hashes, "time_ms": times_ms}))

    def find(self, match_ids: pl.Series) -> tuple[Bools, Ints]:
        """Which ids may have another report, here or among themselves, and the times held here."""
        hashes = match_ids.hash().to_numpy()
        wanted, where, repeats = np.unique(hashes, return_inverse=True, return_counts=True)
        seen, found_ms = repeats > 1, [np.zeros(0, np.int64)]
        for run, times_ms in map(_arrays, self._runs):
            which, at = np.arange(len(wanted)), np.searchsorted(run, wanted)
            while len(which):
                hit = (at < len(run)) & (run.take(at, mode="clip") == wanted[which])
                which, at = which[hit], at[hit]
                seen[which] = True
                found_ms.append(times_ms[at])
                at += 1
        return seen[where], np.concatenate(found_ms)


def _arrays(run: pl.DataFrame) -> tuple[Ints, Ints]:
    return run["hash"].to_numpy(), run["time_ms"].to_numpy()
