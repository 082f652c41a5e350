"""Lists who is on one board: as a table, or as the rows of a store."""

from collections.abc import Iterator
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl

from ..address import SHOWN, BoardId
from ..arrays import Bools, Floats, Ints, in_chunks
from ..formula.decimals import rounded
from ..formula.evaluate import as_series
from ..ids import ERASED, alias
from ..sortkey import GROUP_END, GROUP_START, IN_GROUP, LOW_BITS
from .cohorts import Cohorts
from .names import CLAN, NOBODY, Names
from .reports import as_decimal
from .tally import Tally

CHUNK_ENTRIES = 20_000
TABLE_SCHEMA = pl.Schema({"rank": pl.Int64, "player_id": pl.String, "score": pl.Decimal(38, 3)})
NO_PLAYERS = np.zeros(0, np.uint32)
SHOWN_ID = pl.col("player_id").str.replace("^ .*", ERASED)  # as `ids.shown_id`, for a whole table


class Standings(NamedTuple):
    """Some players of a board and their sort keys. An empty key takes a player off the board.

    On a board with `group_by`, a player may be in many groups, so each id follows its group's name.
    """

    board: BoardId
    players: list[bytes]
    keys: list[bytes]


class Exclusions(NamedTuple):
    """Players who are kept off boards, or shown without ids. Their figures are still kept."""

    banned: Ints = NO_PLAYERS
    erased: Ints = NO_PLAYERS  # in the order of their erasures
    flagged: Ints = NO_PLAYERS  # only off the boards that say so
    unnamed: Ints = NO_PLAYERS  # who stay on the boards, under aliases in this order
    bots: Ints = NO_PLAYERS

    def of(self, tally: Tally) -> Ints:
        flagged = self.flagged if tally.board.eligible.not_flagged else NO_PLAYERS
        return np.concatenate([self.banned, self.erased, flagged, self.bots])

    def in_the_past(self) -> "Exclusions":
        """Returns those of a final table: the erased keep their places, so no one moves up."""
        return self._replace(erased=NO_PLAYERS, unnamed=self.erased)


class Listing(NamedTuple):
    """One board as it is now. Make another once the ladder has moved on."""

    board: BoardId
    tally: Tally
    excluded: Exclusions
    cohorts: Cohorts | None  # if the board has them
    players: Names
    labels: Names

    @property
    def has_groups(self) -> bool:
        return bool(self.tally.query.group_by or self.tally.board.cohorts)

    def listed(self) -> Ints:
        chunks = in_chunks(np.flatnonzero(self.tally.has_played))
        return np.concatenate([slots[self._is_listed(slots)] for slots in chunks])

    def changed(self) -> tuple[Ints, Ints]:
        """Returns the changed slots that are on the board, and those that are not."""
        slots = np.flatnonzero(self.tally.changed)
        if (is_listed := self._is_listed(slots)).all():
            return slots, slots[:0]
        gone = slots[~is_listed]
        is_clan = self.players.names(self.tally.roster.players_in(gone)).str.starts_with(CLAN)
        return slots[is_listed], gone[is_clan.to_numpy() == (self.tally.board.of == "clans")]

    def standings(self, is_shown: bool = False) -> Iterator[Standings]:
        """Yields a whole board roughly worst first, which fills a sorted set fastest.

        With `is_shown`, it yields the table of what the board's entries show.
        """
        slots = self.listed()
        slots = slots[np.argsort(self._roughly(slots))[::-1]]
        yield from self._chunks(slots, is_shown)

    def changes(self) -> Iterator[Standings]:
        listed, gone = self.changed()
        changed = np.append(listed, gone)
        renamed = changed[np.isin(self.tally.roster.players_in(changed), self.excluded.unnamed)]
        leaving = []
        if len(gone) or len(renamed):
            ids = pl.concat([self._held_ids(gone), self._names(renamed)])
            leaving = self._stored_ids(np.append(gone, renamed), ids).cast(pl.Binary).to_list()
        for is_shown in (False, True) if self.tally.query.show else (False,):
            yield from self._chunks(listed, is_shown)
            if leaving:
                yield Standings(self._table_id(is_shown), leaving, [b""] * len(leaving))

    def table(self, slots: Ints) -> pl.DataFrame:
        """Returns these entries in order: any `group`, `TABLE_SCHEMA`, the sort `key` and `slot`.

        Unnamed players have their aliases for ids.
        """
        high, low, *_ = map(pl.Series, self.tally.scores(slots).sort_fields(1))
        thousandths = pl.lit(high).cast(pl.Int128) * 2**LOW_BITS + low.cast(pl.Int128)
        groups = {"group": self._group_names(slots)} if self.has_groups else {}
        columns = groups | {
            "player_id": self._held_ids(slots),
            "score": pl.select(as_decimal(thousandths)).to_series(),
            "key": pl.Series(self.keys(slots), dtype=pl.Binary),
            "slot": slots,
        }
        is_behind = pl.col("key").ne_missing(pl.col("key").shift())
        rank = pl.when(is_behind).then(pl.int_range(1, pl.len() + 1)).forward_fill()
        if self.tally.board.ranking == "dense":
            rank = is_behind.cum_sum().cast(pl.Int64)
        frame = pl.DataFrame(columns).sort("key", "player_id").with_columns(rank=rank)
        if groups:
            frame = frame.with_columns(pl.col("rank") - pl.col("rank").first().over("group") + 1)
        return frame.select(*groups, *TABLE_SCHEMA, "key", "slot")

    def members(self, slots: Ints) -> pl.DataFrame:
        """Returns a `table` as readers get it, with each `member` of a store, and any `show`."""
        table = self.table(slots)
        slots = table["slot"].to_numpy()
        ids = self._stored_ids(slots, table["player_id"]).cast(pl.Binary)
        shown = {"show": self.shown_as_json(slots)} if self.tally.query.show else {}
        return table.with_columns(SHOWN_ID, member=pl.col("key") + ids, **shown).drop("key", "slot")

    def best(self, count: int) -> Ints:
        """Returns listed slots, among which are all that rank within a count."""
        slots = self.listed()
        if len(slots) <= count or self.has_groups or self.tally.board.ranking == "dense":
            return slots
        rough = self._roughly(slots)
        return slots[rough <= np.partition(rough, count)[count]]

    def shown(self, slots: Ints) -> pl.DataFrame:
        """Returns the columns of the board's `show`, with numbers to three decimals."""
        columns = {}
        for name, formula in self.tally.query.show.items():
            values = self.tally.values(formula, slots)
            column = as_series(values if formula.type == "text" else rounded(values, 3))
            columns[name] = column.cast(pl.Boolean) if formula.type == "boolean" else column
        return pl.DataFrame(columns)

    def shown_as_json(self, slots: Ints) -> pl.Series:
        return self.shown(slots).to_struct().struct.json_encode()

    def moves(self, joined: Ints) -> Ints:
        """Returns 1, -1 or 0 for some slots of the cohorts: whether each goes up, or down."""
        cohorts, roster, rules = self.cohorts, self.tally.roster, self.tally.board.cohorts
        if cohorts is None or rules is None:
            return np.zeros(len(joined), np.int8)
        codes = cohorts.cells["cohort"][: len(cohorts.roster)]
        rivals = cohorts.roster.players_in(np.flatnonzero(np.isin(codes, codes[joined])))
        slots = roster.slots_of(rivals)
        table = self.table(slots[self._is_listed(slots)])
        sizes = table.select(pl.len().cast(pl.Int64).over("group")).to_series().to_numpy()
        moves = np.zeros(len(codes), np.int8)
        ranked = cohorts.roster.find(roster.players_in(table["slot"].to_numpy()))
        moves[ranked] = rules.promotion.step(table["rank"].to_numpy(), sizes)
        return moves[joined]

    def keys(self, slots: Ints) -> list[bytes]:
        keys = self.tally.keys(slots)
        if not self.has_groups:
            return keys
        starts = GROUP_START.decode() + self._group_names(slots) + GROUP_END.decode()
        return list(map(add, starts.cast(pl.Binary).to_list(), keys))

    def group_codes(self, slots: Ints) -> Ints:
        roster = self.tally.roster
        if self.cohorts is None:
            return roster.groups_in(slots)
        return self.cohorts.codes_of(roster.players_in(slots))

    def _roughly(self, slots: Ints) -> Floats:
        return np.concatenate([*map(self.tally.roughly, in_chunks(slots))])

    def _is_listed(self, slots: Ints) -> Bools:
        is_listed = self.tally.is_listed(slots)
        if len(excluded := self.excluded.of(self.tally)):
            is_listed &= ~np.isin(self.tally.roster.players_in(slots), excluded)
        if self.cohorts:
            is_listed &= self.group_codes(slots) != NOBODY
        return is_listed

    def _chunks(self, slots: Ints, is_shown: bool) -> Iterator[Standings]:
        for chunk in filter(len, in_chunks(slots, CHUNK_ENTRIES)):
            rows = self.shown_as_json(chunk).cast(pl.Binary).to_list() if is_shown else None
            ids = self._stored_ids(chunk, self._held_ids(chunk)).cast(pl.Binary).to_list()
            yield Standings(self._table_id(is_shown), ids, rows or self.keys(chunk))

    def _table_id(self, is_shown: bool) -> BoardId:
        return self.board.beside(SHOWN) if is_shown else self.board

    def _stored_ids(self, slots: Ints, ids: pl.Series) -> pl.Series:
        return self._group_names(slots) + IN_GROUP + ids if self.tally.query.group_by else ids

    def _held_ids(self, slots: Ints) -> pl.Series:
        """Returns the ids that a board holds for these slots: names, or aliases."""
        ids, players = self._names(slots), self.tally.roster.players_in(slots)
        rows = np.flatnonzero(np.isin(players, unnamed := self.excluded.unnamed))
        if not len(rows):
            return ids
        order = np.argsort(unnamed)
        numbers = order[np.searchsorted(unnamed, players[rows], sorter=order)]
        return ids.scatter(rows, list(map(alias, numbers.tolist())))

    def _names(self, slots: Ints) -> pl.Series:
        names = self.players.names(self.tally.roster.players_in(slots))
        return names.str.strip_prefix(CLAN) if self.tally.board.of == "clans" else names

    def _group_names(self, slots: Ints) -> pl.Series:
        return self.labels.names(self.group_codes(slots))
