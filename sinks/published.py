"""All that a store holds of a ladder: boards, the rating rows of some modes, and small tables."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from ..core.address import DISTINCT, SHOWN, BoardId, outline_of
from ..core.arrays import Ints, grown, in_chunks
from ..core.ladder import keys
from ..core.ladder.ladder import Ladder
from ..core.ladder.listing import CHUNK_ENTRIES, Listing, Standings
from ..core.ladder.ratings import Ratings
from ..core.ratings.row import LAST_PLAYED
from ..core.sortkey import ASCENDING, ROW_UNITS
from .distinct import distinct_keys
from .sent import SentRows
from .small_tables import small_tables

_MIX = 0x2545F4914F6CDD1D
_ABSENT = -1  # the hash for a player who has no rating row


class StoreContent:
    """What a store should hold of a ladder, and how that differs from what it was last sent.

    It describes one moment: make another once the ladder has moved on.
    """

    def __init__(
        self,
        ladder: Ladder,
        modes: Sequence[str] | None,
        archived: Mapping[str, str],
        sent: SentRows,
        has_shards: bool = False,
    ) -> None:
        """With `modes` None, it has the ratings of all. It leaves out the `archived` spans."""
        self._sent, self._boards, self._players = sent, ladder.boards, ladder.players
        self.archived, self.is_reshaped = archived, self._boards.is_reshaped
        self._outlines = ladder.timeline.outlines
        self._ratings = {
            BoardId.of_ratings(mode): ratings
            for mode, ratings in ladder.rated_modes.items()
            if modes is None or mode in modes
        }
        self._moves = {board: self._moved(ratings) for board, ratings in self._ratings.items()}
        self._tables = small_tables(ladder, archived, sent, has_shards)
        self._edits = [edit for table in self._tables if (edit := self._edited(table)).players]

    def ids(self) -> list[BoardId]:
        boards = [board for board in self._boards.ids() if board.span not in self.archived]
        outlines = {board: outline_of(self._outlines, board) for board in boards}
        boards += [board.beside(SHOWN) for board, one in outlines.items() if one.has_shown]
        boards += [board.beside(DISTINCT) for board, one in outlines.items() if one.is_dense]
        return [*boards, *self._ratings, *self._tables]

    def dense_boards(self) -> list[BoardId]:
        """Returns those that may have changed. `changes` leaves out their distinct keys."""
        return [one.board for one in self._touched() if one.tally.board.ranking == "dense"]

    def size(self) -> int:
        return self._boards.size() + sum(len(self._rated(one)) for one in self._ratings.values())

    def standings(self, board: BoardId) -> Iterator[Standings]:
        if board in self._ratings:
            yield from self._rows(board, self._rated(self._ratings[board]))
        elif rows := self._tables.get(board):
            yield Standings(board, list(rows), list(rows.values()))
        elif board.span not in self.archived:
            ranked, table = board.parts()
            standings = self._boards.standings(ranked if table == DISTINCT else board)
            yield from distinct_keys(standings) if table == DISTINCT else standings

    def change_count(self) -> int:
        counts = [int(np.count_nonzero(one.tally.changed)) for one in self._touched()]
        counts += [len(players) for players, _ in self._moves.values()]
        return sum(counts) + sum(len(edit.players) for edit in self._edits)

    def changes(self) -> Iterator[Standings]:
        for listing in self._touched():
            yield from listing.changes()
        for board, (players, _) in self._moves.items():
            yield from self._rows(board, players)
        yield from self._edits

    def forget_changes(self) -> None:
        self._boards.forget_changes()
        for board, (players, hashes) in self._moves.items():
            self._sent.hashes[self._ratings[board]][players] = hashes
            self._ratings[board].touched.fill(False)
        self._sent.tables |= self._tables

    def _touched(self) -> list[Listing]:
        return [one for one in self._boards.touched() if one.board.span not in self.archived]

    def _edited(self, table: BoardId) -> Standings:
        old, new = self._sent.tables.get(table, {}), self._tables[table]
        is_same = old is new or old == new
        names = [] if is_same else sorted({name for name, _ in old.items() ^ new.items()})
        return Standings(table, names, [new.get(name, b"") for name in names])

    def _rows(self, board: BoardId, players: Ints) -> Iterator[Standings]:
        for chunk in filter(len, in_chunks(players, CHUNK_ENTRIES)):
            fields, has_row = self._fields(self._ratings[board], chunk)
            encoded = keys.encode(list(fields.T), ASCENDING)
            for at in np.flatnonzero(~has_row).tolist():
                encoded[at] = b""
            yield Standings(board, self._players.names(chunk).cast(pl.Binary).to_list(), encoded)

    def _rated(self, ratings: Ratings) -> Ints:
        rated = np.flatnonzero(ratings.rows[:, LAST_PLAYED] > -np.inf)
        return rated[~np.isin(rated, self._boards.exclusions.erased)]

    def _fields(self, ratings: Ratings, players: Ints) -> tuple[Ints, Ints]:
        rows = ratings.rows[players]
        is_erased = np.isin(players, self._boards.exclusions.erased)
        has_row = (rows[:, LAST_PLAYED] > -np.inf) & ~is_erased
        rows[~has_row] = 0
        return np.rint(rows * ROW_UNITS).astype(np.int64), has_row

    def _moved(self, ratings: Ratings) -> tuple[Ints, Ints]:
        """Returns the players whose row, as rounded, is not known to be sent, and its hash."""
        known = self._sent.hashes.get(ratings, np.zeros(0, np.int64))
        known = self._sent.hashes[ratings] = grown(known, len(ratings.rows))
        erased = self._boards.exclusions.erased
        erased = erased[erased < len(ratings.rows)]
        ratings.touched[erased[known[erased] != _ABSENT]] = True
        players = np.flatnonzero(ratings.touched[: len(self._players)])
        fields, has_row = self._fields(ratings, players)
        hashes = np.ones(len(players), np.int64)
        for column in fields.T:
            hashes = (hashes ^ hashes >> 29) * _MIX + column
        hashes[~has_row] = _ABSENT
        differs = hashes != known[players]
        return players[differs], hashes[differs]
