"""The boards of one span and region."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ..address import GLOBAL, BoardId, parts_of
from ..arrays import Bools, Ints
from ..ids import alias
from ..ratings.row import settings_of
from ..rules import Rules
from ..timeline import RulesVersion
from .names import CLAN, NOBODY, Names
from .reports import SEED, as_decimal
from .roster import ABSENT, Roster
from .segment import Columns
from .tally import Tally

CHUNK_ENTRIES = 20_000
TABLE_SCHEMA = pl.Schema({"rank": pl.Int64, "player_id": pl.String, "score": pl.Decimal(38, 3)})
NO_PLAYERS = np.zeros(0, np.uint32)


class Standings(NamedTuple):
    """Some players of a board and their sort keys. An empty key takes a player off the board."""

    board: BoardId
    players: list[bytes]
    keys: list[bytes]


class Exclusions(NamedTuple):
    """Players who are kept off boards, or shown without ids. Their figures are still kept."""

    banned: Ints = NO_PLAYERS
    erased: Ints = NO_PLAYERS  # in the order of their erasures
    flagged: Ints = NO_PLAYERS  # only off the boards that say so
    unnamed: Ints = NO_PLAYERS  # who stay on the boards, under aliases in this order

    def of(self, tally: Tally) -> Ints:
        flagged = self.flagged if tally.board.eligible.not_flagged else NO_PLAYERS
        return np.concatenate([self.banned, self.erased, flagged])

    def in_the_past(self) -> "Exclusions":
        """Returns those of a final table: the erased keep their places, so no one moves up."""
        return self._replace(erased=NO_PLAYERS, unnamed=self.erased)


class BoardGroup:
    def __init__(
        self, span: str, region: str, versions: list[RulesVersion], players: Names, labels: Names
    ) -> None:
        self.span, self.region, self.end_ms = span, region, versions[-1].end_ms if versions else 0
        self.roster = Roster()
        self.tallies: dict[str, Tally] = {}
        self._players, self._labels = players, labels
        self._versions = counting_versions(span, versions)
        for name, counting in self._versions.items():
            rules = counting[-1].rules
            board = rules.boards[name]
            modes, mode = board.countback_modes, rules.mode_of(board)
            settings = settings_of(rules.modes[mode]) if mode and board.by == "rating" else None
            codes = None if modes is None else [*map(labels.code, modes)]
            self.tallies[name] = Tally(board, codes, settings)

    def count(self, plays: Columns, version: RulesVersion) -> None:
        """Adds counted participations of this span and rules version, given in match order.

        Only those marked `new` are added. `beside_new` marks these and all others of the same
        times, among which a latest score is found. Any of them may restate a rating.
        """
        is_here = self._matching(plays, "region", None if self.region == GLOBAL else [self.region])
        is_new, slots_of = is_here & plays["new"], {}
        for name, tally in self.tallies.items():
            board = version.rules.boards.get(name)
            is_counted = self._versions[name][0].start_ms < version.end_ms
            if not (board and is_counted and board.period == tally.board.period):
                continue
            who = "clan" if board.of == "clans" else "player"
            if who not in slots_of:
                self._enrol(plays[who][is_new])
                slots_of[who] = self.roster.find(plays[who])
            slots, mode = slots_of[who], version.rules.mode_of(board)
            applies = self._matching(plays, "mode", [mode] if mode else board.modes)
            applies &= plays[who] != NOBODY
            applies &= plays["ratable"] if board.by == "rating" else plays["kind"] != SEED
            if (added := applies & is_new).any():
                tally.add(slots[added], plays.where(added), board.points)
            if board.by == "rating":  # a rating is the same in every region
                _restate(tally, slots, plays, "shown", applies & (slots != ABSENT))
            elif board.by == "latest":
                scored = plays["beside_new"] & tally.scoring(plays, board.points)
                _restate(tally, slots, plays, "score", applies & is_here & scored)

    def adjust(self, board: str, player_ids: pl.Series, amounts: Ints, times_ms: Ints) -> None:
        if tally := self.tallies.get(board):
            names = CLAN + player_ids if tally.board.of == "clans" else player_ids
            tally.adjust(self._enrol(self._players.codes(names).to_numpy()), amounts, times_ms)

    def clear(self, players: Ints) -> None:
        slots = self._enrol(players)
        for tally in self.tallies.values():
            tally.clear(slots)

    def touch(self, players: Ints) -> None:
        slots = self.roster.find(players)
        for tally in self.tallies.values():
            tally.cell("changed")[slots[slots != ABSENT]] = 1

    def advance(self, now_ms: int) -> None:
        for tally in self.tallies.values():
            tally.advance(min(now_ms, self.end_ms))

    def total(self, cell: str) -> int:
        """Counts the entries of these boards that are `listed`, or `changed`."""
        return sum(int(np.count_nonzero(tally.cell(cell))) for tally in self.tallies.values())

    def listed(self, name: str, excluded: Exclusions) -> Ints:
        tally = self.tallies[name]
        is_listed, slots = tally.is_listed(slice(tally.slots)), self.roster.find(excluded.of(tally))
        is_listed[slots[slots != ABSENT]] = False
        return np.flatnonzero(is_listed)

    def standings(self, name: str, excluded: Exclusions) -> Iterator[Standings]:
        """Yields a whole board roughly worst first, which fills a sorted set fastest."""
        slots = self.listed(name, excluded)
        slots = slots[np.argsort(-self.tallies[name].roughly(slots))]
        yield from self._chunks(name, slots, excluded)

    def table(self, name: str, excluded: Exclusions, top: int | None = None) -> pl.DataFrame:
        """Returns a board in order, as `TABLE_SCHEMA` and the sort `key`.

        With `top` it may stop early, after at least that many rows. Unnamed players have their
        aliases for ids.
        """
        tally, slots = self.tallies[name], self.listed(name, excluded)
        if top and len(slots) > top:
            rough = tally.roughly(slots)
            slots = slots[rough <= np.partition(rough, top)[top]]
        columns = {
            "key": pl.Series(tally.keys(slots), dtype=pl.Binary),
            "player_id": self._held_ids(slots, excluded),
            "score": tally.scores(slots),
        }
        is_behind = pl.col("key").ne_missing(pl.col("key").shift())
        rank = pl.when(is_behind).then(pl.int_range(1, pl.len() + 1)).forward_fill()
        frame = pl.DataFrame(columns).sort("key", "player_id")
        return frame.select(rank.alias("rank"), "player_id", as_decimal(pl.col("score")), "key")

    def changes(self, excluded: Exclusions) -> Iterator[Standings]:
        for name in self.tallies:
            listed, gone = self.changed(name, excluded)
            yield from self._chunks(name, listed, excluded)
            changed = np.append(listed, gone)
            renamed = changed[np.isin(self.roster.players[changed], excluded.unnamed)]
            if len(gone) or len(renamed):
                leaving = pl.concat([self._held_ids(gone, excluded), self._names(renamed)])
                ids = leaving.cast(pl.Binary).to_list()
                yield Standings(BoardId(self.span, self.region, name), ids, [b""] * len(ids))

    def forget_changes(self) -> None:
        for tally in self.tallies.values():
            tally.cell("changed").fill(0)

    def changed(self, name: str, excluded: Exclusions) -> tuple[Ints, Ints]:
        """Returns the changed slots that are on the board, and those that are not."""
        tally = self.tallies[name]
        slots = np.flatnonzero(tally.cell("changed"))
        players = self.roster.players[slots]
        is_listed = tally.is_listed(slots) & ~np.isin(players, excluded.of(tally))
        if is_listed.all():
            return slots, slots[:0]
        is_clan = self._players.names(players[~is_listed]).str.starts_with(CLAN).to_numpy()
        return slots[is_listed], slots[~is_listed][is_clan == (tally.board.of == "clans")]

    def _chunks(self, name: str, slots: Ints, excluded: Exclusions) -> Iterator[Standings]:
        board = BoardId(self.span, self.region, name)
        for start in range(0, len(slots), CHUNK_ENTRIES):
            chunk = slots[start : start + CHUNK_ENTRIES]
            ids = self._held_ids(chunk, excluded).cast(pl.Binary).to_list()
            yield Standings(board, ids, self.tallies[name].keys(chunk))

    def _held_ids(self, slots: Ints, excluded: Exclusions) -> pl.Series:
        """Returns the ids that a board holds for these slots: names, or aliases."""
        ids, players = self._names(slots), self.roster.players[slots]
        rows = np.flatnonzero(np.isin(players, excluded.unnamed))
        if not len(rows):
            return ids
        order = np.argsort(excluded.unnamed)
        numbers = order[np.searchsorted(excluded.unnamed, players[rows], sorter=order)]
        return ids.scatter(rows, list(map(alias, numbers.tolist())))

    def _names(self, slots: Ints) -> pl.Series:
        return self._players.names(self.roster.players[slots]).str.strip_prefix(CLAN)

    def _enrol(self, players: Ints) -> Ints:
        slots = self.roster.enrol(players)
        for tally in self.tallies.values():
            tally.slots = len(self.roster)
        return slots

    def _matching(self, plays: Columns, column: str, labels: list[str] | None) -> Bools:
        if labels is None:
            return np.ones(len(plays["new"]), np.bool_)
        return np.logical_or.reduce([plays[column] == self._labels.code(one) for one in labels])


def counting_versions(span: str, versions: list[RulesVersion]) -> dict[str, list[RulesVersion]]:
    """Returns for each board of a span the rules versions whose matches it counts.

    A board starts afresh when what it ranks changes, or when it comes back after a gap.
    """

    def basis(rules: Rules, name: str) -> object:
        board = rules.boards.get(name)
        if board is None or board.period != parts_of(span)[0]:
            return None
        if board.by != "rating":
            return board.by, board.of
        mode = rules.mode_of(board) or ""
        return mode, rules.modes[mode].rating.system

    counting: dict[str, list[RulesVersion]] = {}
    for at, version in enumerate(versions):
        for name in (name for name in version.rules.boards if basis(version.rules, name)):
            goes_on = at and basis(versions[at - 1].rules, name) == basis(version.rules, name)
            counting[name] = [*counting[name], version] if goes_on else [version]
    return counting


def _restate(tally: Tally, slots: Ints, plays: Columns, column: str, mask: Bools) -> None:
    chosen = plays.where(mask)
    tally.restate(slots[mask], chosen[column], chosen["ended_at"])
