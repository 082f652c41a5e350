"""Makes the parts of a history index from a snapshot of a ladder."""

from collections.abc import Callable
from functools import partial
from zlib import crc32

import numpy as np
import polars as pl

from ...core.audit.participations import ratings_of, spelt_out
from ...core.audit.snapshot import Snapshot
from ...core.ids import ERASED
from ...core.ladder.outcomes import NO_SCORE
from ...core.ladder.repair import rows_after
from ...core.ladder.segment import Columns, Segment
from ...core.ratings.row import ROW
from ...core.times import EARLIEST_MS, LATEST_MS
from .files import Part, block_starts, encode_blocks, encode_keys, new_name

PART_ROWS = 125_000  # a late result has its whole part made again
Uploads = dict[str, Callable[[], bytes]]  # by file


class Parts:
    """Holds the parts that are right, in order of time, and then those that may not be."""

    def __init__(self, parts: list[Part]) -> None:
        self.right, self._doubted = list(parts), list[Part]()
        self.is_whole = True

    def doubt(self, since_ms: int) -> None:
        if since_ms < LATEST_MS:
            kept = sum(one.end_ms <= since_ms for one in self.right)
            self.right, self._doubted = self.right[:kept], self.right[kept:] + self._doubted
            self.is_whole = False

    def renew_next(self, snapshot: Snapshot) -> Uploads:
        """Makes one more part right, and returns the files that this takes."""
        start_ms, end_ms = self._next_bounds(snapshot)
        old = next((one for one in self._doubted if one.start_ms == start_ms), None)
        self._doubted = [one for one in self._doubted if one.start_ms >= end_ms]
        part, uploads = _part(snapshot, start_ms, end_ms, old)
        self.right.append(part)
        if not any(snapshot.history.between(end_ms, LATEST_MS)):
            self.is_whole, self._doubted = True, []
        return uploads

    def _next_bounds(self, snapshot: Snapshot) -> tuple[int, int]:
        """Old parts keep their bounds. The last ones are joined as they reach like sizes."""
        start_ms = self.right[-1].end_ms if self.right else EARLIEST_MS
        end_ms, rows = _filled(snapshot, start_ms, PART_ROWS)
        for old in self._doubted[:1]:
            is_full = old.start_ms == start_ms and old.rows > PART_ROWS / 2
            if is_full and old.end_ms <= _filled(snapshot, start_ms, 2 * PART_ROWS)[0]:
                return start_ms, old.end_ms
        while self.right and self.right[-1].rows <= min(2 * rows, PART_ROWS - rows):
            joined = self.right.pop()
            start_ms, rows = joined.start_ms, rows + joined.rows
        return start_ms, end_ms


def _filled(snapshot: Snapshot, start_ms: int, most: int) -> tuple[int, int]:
    """Returns the end of a stretch that has about so many rows at most, and how many it has."""
    end_ms, rows = start_ms, 0
    for segment in snapshot.history.between(start_ms, LATEST_MS):
        times_ms = segment.column("ended_at").to_numpy()
        times_ms = times_ms[np.searchsorted(times_ms, start_ms) :][: most - rows]
        end_ms, rows = int(times_ms[-1]) + 1, rows + len(times_ms)
        if rows == most:
            break
    return end_ms, rows


def _part(snapshot: Snapshot, start_ms: int, end_ms: int, old: Part | None) -> tuple[Part, Uploads]:
    pieces = list(snapshot.plays(start_ms, end_ms))
    if not pieces:
        return Part(start_ms, end_ms, 0, "", "", ""), {}
    shown = [ratings_of(snapshot, plays) for _, plays in pieces]
    ratings = pl.concat(
        _ratings(snapshot, *one, its) for one, its in zip(pieces, shown, strict=True)
    )
    starts = block_starts(pl.Series(np.concatenate([plays["head"] for _, plays in pieces])))
    fingerprint = _fingerprint(snapshot, [plays for _, plays in pieces])
    part = Part(start_ms, end_ms, len(ratings), fingerprint, new_name("facts"), new_name("ratings"))
    uploads: Uploads = {part.ratings: partial(encode_blocks, ratings, starts)}
    if old and old.fingerprint == fingerprint:
        return part._replace(facts=old.facts), uploads
    whole = (spelt_out(snapshot, *one, its) for one, its in zip(pieces, shown, strict=True))
    facts = pl.concat(whole).drop(shown[0].columns)
    uploads[part.facts] = partial(encode_blocks, facts, starts)
    uploads[part.keys] = partial(encode_keys, facts, starts)
    return part, uploads


def _ratings(
    snapshot: Snapshot, segment: Segment, plays: Columns, shown: pl.DataFrame
) -> pl.DataFrame:
    """Adds the whole rating row with which each play ended. The last is the player's own."""
    after = rows_after(segment, snapshot.raters, plays["row"])
    in_units = (pl.col("rating_before", "rating_after").replace(NO_SCORE, None) / 1000).round(3)
    return shown.with_columns(in_units).hstack(pl.DataFrame(after[:, :-1], ROW[:-1], orient="row"))


def _fingerprint(snapshot: Snapshot, pieces: list[Columns]) -> str:
    """A report never changes, so its offset stands for it. Its ids, approval and rules can."""
    offsets, players = (
        np.concatenate([one[name] for one in pieces]) for name in ("offset", "player")
    )
    ids = snapshot.players.names(players)
    ids = ids.set(ids.is_in(snapshot.erasures), ERASED)
    rules = snapshot.timeline.recorded()
    rows = pl.DataFrame([pl.Series("offset", offsets), ids.alias("id")]).with_row_index()
    rows = rows.with_columns(approved=pl.col("offset").is_in(snapshot.approved))
    return f"{rows.hash_rows().to_numpy().sum():x}-{crc32(repr(rules).encode()):x}"
