"""All that a store holds of a ladder: its boards, and the rating rows of some modes."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from ..address import BoardId
from ..arrays import Ints, grown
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
        self._boards, self._players = ladder.boards, ladder.players
        self._ratings = {
            BoardId.of_ratings(mode): ratings
            for mode, ratings in ladder.rated_modes.items()
            if modes is None or mode in modes
        }
        self._moves = {board: _moves(ratings) for board, ratings in self._ratings.items()}
        self.is_reshaped = self._boards.is_reshaped

    def ids(self) -> list[BoardId]:
        return [*self._boards.ids(), *self._ratings]

    def size(self) -> int:
        return self._boards.size() + sum(len(_rated(one)) for one in self._ratings.values())

    def standings(self, board: BoardId) -> Iterator[Standings]:
        if board in self._ratings:
            return self._rows(board, _rated(self._ratings[board]))
        return self._boards.standings(board)

    def change_count(self) -> int:
        return self._boards.change_count() + sum(
            len(players) for players, _ in self._moves.values()
        )

    def changes(self) -> Iterator[Standings]:
        yield from self._boards.changes()
        for board, (players, _) in self._moves.items():
            yield from self._rows(board, players)

    def forget_changes(self) -> None:
        self._boards.forget_changes()
        for board, (players, hashes) in self._moves.items():
            self._ratings[board].published[players] = hashes
            self._ratings[board].touched.fill(False)

    def _rows(self, board: BoardId, players: Ints) -> Iterator[Standings]:
        for start in range(0, len(players), CHUNK_ENTRIES):
            chunk = players[start : start + CHUNK_ENTRIES]
            fields, has_row = _fields(self._ratings[board], chunk)
            encoded = keys.encode(list(fields.T), ASCENDING)
            for at in np.flatnonzero(~has_row).tolist():
                encoded[at] = b""
            yield Standings(board, self._players.names(chunk).cast(pl.Binary).to_list(), encoded)


def _rated(ratings: Ratings) -> Ints:
    return np.flatnonzero(ratings.rows[:, LAST_PLAYED] > -np.inf)


def _fields(ratings: Ratings, players: Ints) -> tuple[Ints, Ints]:
    rows = ratings.rows[players]
    has_row = rows[:, LAST_PLAYED] > -np.inf
    rows[~has_row] = 0
    return np.rint(rows * ROW_UNITS).astype(np.int64), has_row


def _moves(ratings: Ratings) -> tuple[Ints, Ints]:
    """The players whose row differs to the decimals that are published, and its new hash."""
    players = np.flatnonzero(ratings.touched[: len(ratings.rows)])
    fields, has_row = _fields(ratings, players)
    hashes = has_row.astype(np.int64)
    for column in fields.T:
        hashes = (hashes ^ hashes >> 29) * _MIX + column
    ratings.published = grown(ratings.published, len(ratings.rows))
    differs = hashes != ratings.published[players]
    return players[differs], hashes[differs]
