"""The boards of one season and region."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ..address import GLOBAL, BoardId
from ..arrays import Bools, Ints
from ..rules import Rules
from .names import Names
from .outcomes import NO_SCORE
from .roster import ABSENT, Roster
from .segment import Columns
from .tally import Tally

CHUNK_ENTRIES = 20_000


class Standings(NamedTuple):
    """Some players of a board and their sort keys. An empty key takes a player off the board."""

    board: BoardId
    players: list[bytes]
    keys: list[bytes]


class Division:
    def __init__(self, season: str, region: str, rules: Rules, labels: Names) -> None:
        self.season, self.region = season, region
        self.roster = Roster()
        self.tallies: dict[str, Tally] = {}
        self._region = None if region == GLOBAL else labels.code(region)
        self._modes: dict[str, int | None] = {}
        for name, board in rules.boards.items():
            modes, mode = board.countback_modes, rules.mode_of(board)
            self.tallies[name] = Tally(
                board, None if modes is None else list(map(labels.code, modes))
            )
            self._modes[name] = labels.code(mode) if mode else None

    def count(self, plays: Columns) -> None:
        """Take in counted participations of this season, from any region and in match order.

        Those marked `new` are added. `beside_new` marks these and all others of the same times,
        among which a latest score is found. Any of them may restate a rating.
        """
        is_here = self._matching(plays, "region", self._region)
        is_new = is_here & plays["new"]
        self._enrol(plays["player"][is_new])
        slots = self.roster.find(plays["player"])
        for name, tally in self.tallies.items():
            applies = self._matching(plays, "mode", self._modes[name])
            if tally.board.by == "rating":
                applies &= plays["opposed"]
            if (added := applies & is_new).any():
                tally.add(slots[added], plays.where(added))
            if tally.board.by == "rating":  # a rating is the same in every region
                _restate(tally, slots, plays, "shown", applies & (slots != ABSENT))
            elif tally.board.by == "latest":
                scored = plays["beside_new"] & (plays["score"] != NO_SCORE)
                _restate(tally, slots, plays, "score", applies & is_here & scored)

    def adjust(self, board: str, players: Ints, amounts: Ints, times_ms: Ints) -> None:
        if board in self.tallies:
            self.tallies[board].adjust(self._enrol(players), amounts, times_ms)

    def clear(self, players: Ints) -> None:
        slots = self.roster.find(players)
        for tally in self.tallies.values():
            tally.clear(slots[slots != ABSENT])

    def total(self, cell: str) -> int:
        """How many entries of these boards are `listed`, or `changed`."""
        return sum(int(np.count_nonzero(tally.cell(cell))) for tally in self.tallies.values())

    def standings(self, name: str, players: Names) -> Iterator[Standings]:
        """A whole board, about worst first: the order in which a sorted set fills fastest."""
        tally = self.tallies[name]
        slots = np.flatnonzero(tally.cell("listed"))
        high, low = tally.score_fields(slots)
        yield from self._chunks(name, slots[np.argsort(high * -(2.0**32) - low)], players)

    def changes(self, players: Names) -> Iterator[Standings]:
        for name, tally in self.tallies.items():
            slots = np.flatnonzero(tally.cell("changed"))
            is_listed = tally.is_listed(slots)
            yield from self._chunks(name, slots[is_listed], players)
            if gone := self._ids(slots[~is_listed], players):
                yield Standings(BoardId(self.season, self.region, name), gone, [b""] * len(gone))

    def forget_changes(self) -> None:
        for tally in self.tallies.values():
            tally.cell("changed").fill(0)

    def _chunks(self, name: str, slots: Ints, players: Names) -> Iterator[Standings]:
        board = BoardId(self.season, self.region, name)
        for start in range(0, len(slots), CHUNK_ENTRIES):
            chunk = slots[start : start + CHUNK_ENTRIES]
            yield Standings(board, self._ids(chunk, players), self.tallies[name].keys(chunk))

    def _ids(self, slots: Ints, players: Names) -> list[bytes]:
        return players.names(self.roster.players[slots]).cast(pl.Binary).to_list()

    def _enrol(self, players: Ints) -> Ints:
        slots = self.roster.enrol(players)
        for tally in self.tallies.values():
            tally.slots = len(self.roster)
        return slots

    @staticmethod
    def _matching(plays: Columns, column: str, code: int | None) -> Bools:
        return np.ones(len(plays["new"]), np.bool_) if code is None else plays[column] == code


def _restate(tally: Tally, slots: Ints, plays: Columns, column: str, mask: Bools) -> None:
    chosen = plays.where(mask)
    tally.restate(slots[mask], chosen[column], chosen["ended_at"])
