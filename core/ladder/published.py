"""All that a store holds of a ladder: its boards, the rating rows of some modes, and its marks."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ..address import MARKS, STAMP, BoardId
from ..arrays import Ints, grown
from ..entries import identity
from ..ratings.row import LAST_PLAYED
from ..sortkey import ASCENDING, ROW_UNITS
from . import keys
from .division import CHUNK_ENTRIES, Standings
from .ladder import Ladder
from .ratings import Ratings

_MIX = 0x2545F4914F6CDD1D


class Published:
    """It is of one moment: make another once the ladder has moved on."""

    def __init__(self, ladder: Ladder, modes: Sequence[str] | None) -> None:
        """None stands for all modes."""
        self._ladder, self._boards, self._players = ladder, ladder.boards, ladder.players
        self._ratings = {
            BoardId.of_ratings(mode): ratings
            for mode, ratings in ladder.rated_modes.items()
            if modes is None or mode in modes
        }
        self._moves = {board: self._moved(ratings) for board, ratings in self._ratings.items()}
        old, new = ladder.published_marks, ladder.docket.marks
        self._remarked = [] if old == new else sorted({one for one, _ in old.items() ^ new.items()})
        self.is_reshaped = self._boards.is_reshaped

    def ids(self) -> list[BoardId]:
        return [*self._boards.ids(), *self._ratings, MARKS]

    def size(self) -> int:
        return self._boards.size() + sum(len(self._rated(one)) for one in self._ratings.values())

    def standings(self, board: BoardId) -> Iterator[Standings]:
        if board in self._ratings:
            return self._rows(board, self._rated(self._ratings[board]))
        return (
            self._marks(list(self._ladder.docket.marks))
            if board == MARKS
            else self._boards.standings(board)
        )

    def change_count(self) -> int:
        moved = sum(len(players) for players, _ in self._moves.values())
        return self._boards.change_count() + moved + len(self._remarked)

    def changes(self) -> Iterator[Standings]:
        yield from self._boards.changes()
        for board, (players, _) in self._moves.items():
            yield from self._rows(board, players)
        yield from self._marks(self._remarked)

    def forget_changes(self) -> None:
        self._boards.forget_changes()
        for board, (players, hashes) in self._moves.items():
            self._ratings[board].published[players] = hashes
            self._ratings[board].touched.fill(False)
        if self._remarked:
            self._ladder.published_marks = dict(self._ladder.docket.marks)

    def _marks(self, player_ids: list[str]) -> Iterator[Standings]:
        marks = self._ladder.docket.marks
        if player_ids:
            stamp = identity(repr(sorted(marks.items())).encode()) if marks else b""
            players = [player_id.encode() for player_id in player_ids]
            yield Standings(
                MARKS, [*players, STAMP], [*(marks.get(one, b"") for one in player_ids), stamp]
            )

    def _rows(self, board: BoardId, players: Ints) -> Iterator[Standings]:
        for start in range(0, len(players), CHUNK_ENTRIES):
            chunk = players[start : start + CHUNK_ENTRIES]
            fields, has_row = self._fields(self._ratings[board], chunk)
            encoded = keys.encode(list(fields.T), ASCENDING)
            for at in np.flatnonzero(~has_row).tolist():
                encoded[at] = b""
            yield Standings(board, self._players.names(chunk).cast(pl.Binary).to_list(), encoded)

    def _rated(self, ratings: Ratings) -> Ints:
        rated = np.flatnonzero(ratings.rows[:, LAST_PLAYED] > -np.inf)
        return rated[~np.isin(rated, self._boards.erased)]

    def _fields(self, ratings: Ratings, players: Ints) -> tuple[Ints, Ints]:
        rows = ratings.rows[players]
        has_row = (rows[:, LAST_PLAYED] > -np.inf) & ~np.isin(players, self._boards.erased)
        rows[~has_row] = 0
        return np.rint(rows * ROW_UNITS).astype(np.int64), has_row

    def _moved(self, ratings: Ratings) -> tuple[Ints, Ints]:
        """The players whose row differs to the decimals that are published, and its new hash."""
        ratings.published = grown(ratings.published, len(ratings.rows))
        erased = self._boards.erased[
            self._boards.erased < min(len(ratings.rows), len(ratings.touched))
        ]
        ratings.touched[erased[ratings.published[erased] != 0]] = True
        players = np.flatnonzero(ratings.touched[: len(ratings.rows)])
        fields, has_row = self._fields(ratings, players)
        hashes = has_row.astype(np.int64)
        for column in fields.T:
            hashes = (hashes ^ hashes >> 29) * _MIX + column
        differs = hashes != ratings.published[players]
        return players[differs], hashes[differs]
