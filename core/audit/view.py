"""A ladder, or the part of it that one season or the entries from an offset on make up."""

from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import blake2b

import numpy as np
import polars as pl

from ..address import BoardId
from ..arrays import Bools
from ..ladder.boards import Boards
from ..ladder.ladder import Ladder
from ..ladder.listing import SHOWN_ID
from ..ladder.reports import SEED
from ..ladder.segment import Columns, Segment
from ..times import EARLIEST_MS, LATEST_MS
from .snapshot import Snapshot


class View:
    """Shows all or part of a ladder. Ratings are always carried in from all earlier matches."""

    def __init__(
        self,
        ladder: Ladder,
        season: str | None = None,
        from_offset: int = 0,
        between_ms: tuple[int, int] = (EARLIEST_MS, LATEST_MS),
    ) -> None:
        """Without a season, `between_ms` limits its plays to those from one time up to another."""
        self._between_ms = between_ms
        self.ladder = ladder
        self.season = season
        self.from_offset = from_offset

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.ladder)

    def plays(
        self, wanted: Callable[[Columns], Bools] | None = None
    ) -> Iterator[tuple[Segment, Columns]]:
        """Yields the counted participations and seeds, each with its `row` in the segment."""

        def is_shown(segment: Segment, plays: Columns) -> Bools:
            is_recent = self._is_recent(segment)[plays["row"]]
            return is_recent & wanted(plays) if wanted else is_recent

        found = self.snapshot.plays(*self._bounds_ms(), is_shown)
        return ((its, plays) for its, plays in found if self.season in (None, str(plays["season"])))

    def matches(self) -> int:
        heads = (plays["head"] & (plays["kind"] != SEED) for _, plays in self.plays())
        return sum(int(one.sum()) for one in heads)

    def board_ids(self, with_erased: bool = False) -> list[BoardId]:
        boards = self._boards.ids(with_erased)
        return sorted(board for board in boards if self.season in (None, board.span))

    def table(self, board: BoardId) -> pl.DataFrame:
        return self._boards.table(board)

    def held_table(self, board: BoardId) -> pl.DataFrame:
        """Returns a `table` with aliases that tell its erased players apart."""
        return self._boards.held_table(board)

    def shown_table(self, board: BoardId) -> pl.DataFrame:
        """Returns a `table`, with the columns of the board's `show`."""
        if (listing := self._boards.listing(board)) is None or not listing.tally.query.show:
            return self.table(board)
        table = listing.table(listing.listed())
        shown = listing.shown(table["slot"].to_numpy()).cast({pl.Float64: pl.Decimal(38, 3)})
        return table.drop("key", "slot").with_columns(SHOWN_ID, *shown)

    def ratings(self, with_erased: bool = False) -> dict[str, pl.DataFrame]:
        """Returns each mode's ratings as the season left them, rounded as they are published."""
        _, end_ms = self._bounds_ms()
        values = pl.col("value", "uncertainty").round(3) + 0.0  # which makes -0.0 plain 0.0
        rounded = values, pl.col("volatility").round(6)
        hidden = [] if with_erased else list(self.ladder.moderation.erased)
        is_shown = ~pl.col("player_id").is_in(hidden)
        return {
            mode: self.ladder.ratings(mode, end_ms).filter(is_shown).with_columns(*rounded)
            for mode in sorted(self.ladder.rated_modes)
        }

    def digest(self) -> str:
        """Hashes the standings and ratings. Neither their history nor an erasure changes it."""
        digest = blake2b(digest_size=16)
        for board in self.board_ids(with_erased=True):
            text = self._boards.table(board, with_erased=True).write_csv()
            digest.update(f"board {board}\n{text}".encode())
        for mode, rows in self.ratings(with_erased=True).items():
            if len(rows):
                text = rows.drop("last_played").write_csv(float_precision=6)
                digest.update(f"ratings {mode}\n{text}".encode())
        return digest.hexdigest()

    @cached_property
    def _boards(self) -> Boards:
        ladder = self.ladder
        if not self.from_offset:
            return ladder.boards
        boards = Boards(
            ladder.timeline, ladder.history, ladder.players, ladder.labels, carries=False
        )
        boards.cohorts = ladder.boards.cohorts
        boards.exclude(ladder.boards.exclusions)
        boards.advance(ladder.boards.now_ms)
        boards.day_ms, boards.is_past = ladder.day_ms, ladder.boards.is_past
        for segment in ladder.history.segments:
            plays = segment.columns()
            plays["new"] = plays["beside_new"] = plays["counted"]
            boards.count(plays.where(plays["counted"] & self._is_recent(segment)))
        recent = (one for one in ladder.adjustments() if one.offset >= self.from_offset)
        boards.adjust([one.entry.body for one in recent])
        return boards

    def _bounds_ms(self) -> tuple[int, int]:
        versions = self.ladder.timeline.versions_of(self.season) if self.season else []
        return (versions[0].start_ms, versions[-1].end_ms) if versions else self._between_ms

    def _is_recent(self, segment: Segment) -> Bools:
        """Tells for each row whether its match was first reported at `from_offset` or later."""
        if not self.from_offset:
            return np.ones(segment.rows, np.bool_)
        match_ids = segment.column("match_id")
        reports = self.ladder.history.heads(match_ids.unique(), ["match_id", "offset"])
        earlier = reports.filter(pl.col("offset") < self.from_offset)["match_id"]
        return ~match_ids.is_in(earlier.implode()).to_numpy()
