"""Every report of every match, in match order."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ..arrays import Ints
from ..ratings.row import ROW
from ..times import EARLIEST_MS, LATEST_MS
from .index import MatchIndex
from .reports import MATCH_ORDER
from .segment import RESULTS, Segment, SegmentStore, read


class Limits(NamedTuple):
    segment_rows: int = 250_000
    memory_bytes: int = 200_000_000


class Touched(NamedTuple):
    """Says that no row before a time has changed since the ladder was at an offset."""

    offset: int
    since_ms: int


class History:
    """A game's reports, in segments that do not overlap in time. Old ones leave memory."""

    def __init__(self, segment_store: SegmentStore, limits: Limits) -> None:
        self.segments: list[Segment] = []
        self.index = MatchIndex(segment_store, 4 * limits.segment_rows)
        self._touched = Touched(0, EARLIEST_MS)
        self._segment_store = segment_store
        self._limits = limits

    def __copy__(self) -> "History":
        """Returns the same reports, in a history that later changes leave alone."""
        other = History(self._segment_store, self._limits)
        other.segments, other.index = list(self.segments), copy(self.index)
        return other

    def touch(self, time_ms: int) -> None:
        """Notes that rows from this time on may have changed."""
        self._touched = self._touched._replace(since_ms=min(self._touched.since_ms, time_ms))

    def take_touched(self, offset: int) -> Touched:
        """Returns what may have changed since the last call. The ladder is now at this offset."""
        touched, self._touched = self._touched, Touched(offset, LATEST_MS)
        return touched

    def insert(self, rows: pl.DataFrame) -> None:
        """Adds whole reports, in match order, as not yet counted. They need a `counts` column."""
        if rows.is_empty():
            return
        self.touch(rows["ended_at"][0])
        heads = rows["match_id", "ended_at"].filter(rows["head"])
        self.index.add(heads["match_id"], heads["ended_at"].to_numpy())
        blank = dict.fromkeys(ROW, 0.0)
        results = {name: pl.lit(0, dtype) for name, dtype in RESULTS.items()}
        rows = rows.with_columns(counted=False, **blank, **results)
        targets = self._segments_of(rows["ended_at"].to_numpy())
        cuts = [0, *(np.flatnonzero(np.diff(targets)) + 1), len(rows)]
        for start, end in reversed(list(pairwise(cuts))):
            at, part = targets[start], rows[int(start) : int(end)]
            if at < len(self.segments):
                part = _merged(self.segments[at].frame(), part)
            self.segments[at : at + 1] = self._cut(part)
            self._spill()
        self._join_tail()

    def reports(
        self, match_ids: pl.Series, columns: Sequence[str] | None, times_ms: Ints | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yields these matches' rows. Give `times_ms` if the index has been asked already."""
        times_ms = self.index.find(match_ids)[1] if times_ms is None else times_ms
        for at in np.unique(self._segments_of(times_ms)):
            segment = self.segments[at]
            wanted = segment.column("match_id").is_in(match_ids.implode())
            yield segment.frame(columns).filter(wanted)

    def heads(self, match_ids: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """Returns the first row of each report of these matches. At least one must be known."""
        return pl.concat(self.reports(match_ids, [*columns, "head"])).filter("head").drop("head")

    def flip(self, offsets: pl.Series, times_ms: Ints) -> None:
        """Makes these reports count if they did not, and the reverse."""
        for at in np.unique(self._segments_of(times_ms)):
            segment = self.segments[at]
            flipped = segment.column("offset").is_in(offsets.implode())
            self.restate(at, read(segment.state).with_columns(pl.col("counts") ^ flipped))

    def restate(self, at: int, state: pl.DataFrame) -> None:
        self.segments[at] = self.segments[at].with_state(state)
        self._spill()

    def rewrite(self, since_ms: int, change: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        """Changes derived columns in the segments from a time on."""
        for at, segment in enumerate(self.segments):
            if segment.last_ms >= since_ms:
                self.segments[at] = Segment.of(change(segment.frame()))
                self._spill()

    def between(self, start_ms: int, end_ms: int) -> Iterator[Segment]:
        return (s for s in self.segments if s.last_ms >= start_ms and s.first_ms < end_ms)

    def first_pending(self) -> int | None:
        return next((at for at, segment in enumerate(self.segments) if segment.is_pending), None)

    def _segments_of(self, times_ms: Ints) -> Ints:
        """Returns each time's segment, or one past the last if it is later than all."""
        return np.searchsorted([segment.last_ms for segment in self.segments], times_ms)

    def _cut(self, frame: pl.DataFrame) -> list[Segment]:
        """Cuts rows into segments of about the limit. Matches of the same time stay together."""
        size, times_ms = self._limits.segment_rows, frame["ended_at"].to_numpy()
        cuts = np.searchsorted(times_ms, times_ms[size : len(frame) - size // 2 : size])
        bounds = sorted({0, *cuts.tolist(), len(frame)})
        return [Segment.of(frame[start:end]) for start, end in pairwise(bounds)]

    def _join_tail(self) -> None:
        """Joins the last segments when they are of like size, so that a row is seldom copied."""
        while len(self.segments) > 1:
            older, newer = self.segments[-2:]
            if older.rows > 2 * newer.rows or older.rows + newer.rows > self._limits.segment_rows:
                return
            self.segments[-2:] = [Segment.of(_joined(older.frame(), newer.frame()))]

    def _spill(self) -> None:
        excess = sum(s.bytes_in_memory() for s in self.segments) - self._limits.memory_bytes
        for at, segment in enumerate(self.segments):
            if excess <= 0:
                return
            if size := segment.bytes_in_memory():
                self.segments[at] = segment.stored(self._segment_store)
                excess -= size


def _merged(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    at = old["ended_at"].search_sorted(new["ended_at"][0], side="left")
    return _joined(old[:at], _joined(old[at:], new).sort(MATCH_ORDER, maintain_order=True))


def _joined(*frames: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal")
