"""The boards of one season and region."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ..address import GLOBAL, BoardId
from ..arrays import Bools, Ints
from ..rules import Rules
from ..timeline import Era
from .names import Names
from .outcomes import NO_SCORE
from .reports import SEED, as_decimal
from .roster import ABSENT, Roster
from .segment import Columns
from .tally import Tally

CHUNK_ENTRIES = 20_000
TABLE_SCHEMA = pl.Schema({"rank": pl.Int64, "player_id": pl.String, "score": pl.Decimal(38, 3)})


class Standings(NamedTuple):
    """Some players of a board and their sort keys. An empty key takes a player off the board."""

    board: BoardId
    players: list[bytes]
    keys: list[bytes]


class Division:
    def __init__(self, season: str, region: str, eras: list[Era], labels: Names) -> None:
        self.season, self.region = season, region
        self.roster = Roster()
        self.tallies: dict[str, Tally] = {}
        self._labels = labels
        self._eras = counting_eras(eras)
        for name, counting in self._eras.items():
            board = counting[-1].rules.boards[name]
            modes = board.countback_modes
            self.tallies[name] = Tally(board, None if modes is None else [*map(labels.code, modes)])

    def count(self, plays: Columns, era: Era) -> None:
        """Take in counted participations of this season and era, of any region, in match order.

        Those marked `new` are added. `beside_new` marks these and all others of the same times,
        among which a latest score is found. Any of them may restate a rating.
        """
        is_here = self._matching(plays, "region", None if self.region == GLOBAL else self.region)
        is_new = is_here & plays["new"]
        self._enrol(plays["player"][is_new])
        slots = self.roster.find(plays["player"])
        for name, tally in self.tallies.items():
            if not self._eras[name][0].start_ms < era.end_ms or name not in era.rules.boards:
                continue
            board = era.rules.boards[name]
            applies = self._matching(plays, "mode", era.rules.mode_of(board))
            applies &= plays["ratable"] if board.by == "rating" else plays["kind"] != SEED
            if (added := applies & is_new).any():
                tally.add(slots[added], plays.where(added), board.points)
            if board.by == "rating":  # a rating is the same in every region
                _restate(tally, slots, plays, "shown", applies & (slots != ABSENT))
            elif board.by == "latest":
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

    def listed(self, name: str, hidden: Ints) -> Ints:
        """The slots of those on a board, but for some players."""
        is_listed, slots = self.tallies[name].cell("listed") != 0, self.roster.find(hidden)
        is_listed[slots[slots != ABSENT]] = False
        return np.flatnonzero(is_listed)

    def touch(self, players: Ints) -> None:
        slots = self.roster.find(players)
        for tally in self.tallies.values():
            tally.cell("changed")[slots[slots != ABSENT]] = 1

    def standings(self, name: str, players: Names, hidden: Ints) -> Iterator[Standings]:
        """A whole board, about worst first: the order in which a sorted set fills fastest."""
        tally, slots = self.tallies[name], self.listed(name, hidden)
        high, low = tally.score_fields(slots)
        yield from self._chunks(name, slots[np.argsort(high * -(2.0**32) - low)], players)

    def table(self, name: str, players: Names, hidden: Ints) -> pl.DataFrame:
        """A whole board in order, as `TABLE_SCHEMA`."""
        tally, slots = self.tallies[name], self.listed(name, hidden)
        columns = {
            "key": pl.Series(tally.keys(slots), dtype=pl.Binary),
            "player_id": players.names(self.roster.players[slots]),
            "score": tally.scores(slots),
        }
        is_behind = pl.col("key").ne_missing(pl.col("key").shift())
        rank = pl.when(is_behind).then(pl.int_range(1, pl.len() + 1)).forward_fill()
        frame = pl.DataFrame(columns).sort("key", "player_id")
        return frame.select(rank.alias("rank"), "player_id", as_decimal(pl.col("score")))

    def changes(self, players: Names, hidden: Ints) -> Iterator[Standings]:
        for name, tally in self.tallies.items():
            slots = np.flatnonzero(tally.cell("changed"))
            is_listed = tally.is_listed(slots) & ~np.isin(self.roster.players[slots], hidden)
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

    def _matching(self, plays: Columns, column: str, label: str | None) -> Bools:
        if label is None:
            return np.ones(len(plays["new"]), np.bool_)
        return plays[column] == self._labels.code(label)


def counting_eras(eras: list[Era]) -> dict[str, list[Era]]:
    """For each board of a season, the eras whose matches it counts.

    A board starts afresh when what it ranks by changes, or when it comes back after a gap.
    """

    def basis(rules: Rules, name: str) -> object:
        if (board := rules.boards.get(name)) and board.by == "rating":
            mode = rules.mode_of(board) or ""
            return mode, rules.modes[mode].rating.system
        return board and board.by

    counting: dict[str, list[Era]] = {}
    for at, era in enumerate(eras):
        for name in era.rules.boards:
            goes_on = at and basis(eras[at - 1].rules, name) == basis(era.rules, name)
            counting[name] = [*counting[name], era] if goes_on else [era]
    return counting


def _restate(tally: Tally, slots: Ints, plays: Columns, column: str, mask: Bools) -> None:
    chosen = plays.where(mask)
    tally.restate(slots[mask], chosen[column], chosen["ended_at"])
