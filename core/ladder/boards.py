"""All the boards of a game: a division for each season and region."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np
import polars as pl

from ..address import GLOBAL, BoardId
from ..arrays import Ints
from ..entries import Adjustment
from ..timeline import Era, Timeline
from .division import TABLE_SCHEMA, Division, Standings
from .history import History
from .names import Names
from .periods import by_season
from .reports import thousandths
from .segment import Columns


class Boards:
    def __init__(self, timeline: Timeline, players: Names, labels: Names) -> None:
        self.divisions: dict[tuple[str, str], Division] = {}
        self.is_reshaped = False  # the rules have changed since `forget_changes`
        self.banned = self.erased = self.hidden = np.zeros(0, np.uint32)  # players
        self._timeline, self._players, self._labels = timeline, players, labels
        self._adjustments: defaultdict[str, list[Adjustment]] = defaultdict(list)  # by season
        self._to_recount: defaultdict[str, list[Ints]] = defaultdict(list)  # players, by season
        self._to_rebuild: set[str] = set()
        self._touched: set[Division] = set()

    def count(self, plays: Columns) -> None:
        """See `Division.count`."""
        for season, era, part in by_season(self._timeline, plays):
            if season not in self._to_rebuild:
                self._count(season, era, part)

    def uncount(self, plays: Columns) -> None:
        """Note participations that no longer count. `recount` then makes their players right."""
        for season, _, part in by_season(self._timeline, plays):
            self._to_recount[season].append(part["player"])

    def adjust(self, adjustments: list[Adjustment]) -> None:
        if not adjustments:
            return
        self._players.codes(pl.Series([one["player_id"] for one in adjustments], dtype=pl.String))
        for adjustment in adjustments:
            self._adjustments[adjustment["season"]].append(adjustment)
        self._apply([one for one in adjustments if one["season"] not in self._to_rebuild])

    def withdraw(self, adjustments: list[Adjustment]) -> None:
        gone = set(map(id, adjustments))
        for season in {one["season"] for one in adjustments}:
            kept = self._adjustments[season]
            ids = pl.Series([one["player_id"] for one in kept if id(one) in gone])
            self._to_recount[season].append(self._players.codes(ids).to_numpy())
            kept[:] = [one for one in kept if id(one) not in gone]

    def reshape(self, timeline: Timeline, since_ms: int) -> None:
        """Take on rules that differ from a time on. `recount` builds the seasons they reach."""
        for season in {*self._adjustments, *(season for season, _ in self.divisions)}:
            eras = *self._timeline.eras_of(season), *timeline.eras_of(season)
            if any(era.end_ms > since_ms for era in eras):
                self._to_rebuild.add(season)
        self.divisions = {k: v for k, v in self.divisions.items() if k[0] not in self._to_rebuild}
        self._timeline, self._touched, self.is_reshaped = timeline, set(), True

    def recount(self, history: History) -> None:
        while self._to_rebuild:
            season = self._to_rebuild.pop()
            self._to_recount.pop(season, None)
            self._recount(history, season, np.arange(len(self._players)))
        while self._to_recount:
            season, parts = self._to_recount.popitem()
            self._recount(history, season, np.unique(np.concatenate(parts)))

    def hide(self, banned: Ints, erased: Ints) -> None:
        """Keep these players off every board. Their figures go on being kept."""
        hidden = np.union1d(banned, erased)
        if len(differing := np.setxor1d(hidden, self.hidden)):
            self._touched.update(self.divisions.values())
            for division in self.divisions.values():
                division.touch(differing)
        self.banned, self.erased, self.hidden = banned.copy(), erased.copy(), hidden

    def ids(self, with_erased: bool = False) -> list[BoardId]:
        """The boards that anyone is on."""
        return [
            BoardId(season, region, name)
            for (season, region), division in sorted(self.divisions.items())
            for name in division.tallies
            if len(division.listed(name, self.banned if with_erased else self.hidden))
        ]

    def standings(self, board: BoardId) -> Iterator[Standings]:
        division = self.divisions.get((board.season, board.region))
        if division and board.name in division.tallies:
            yield from division.standings(board.name, self._players, self.hidden)

    def table(self, board: BoardId, with_erased: bool = False) -> pl.DataFrame:
        division = self.divisions.get((board.season, board.region))
        if division is None or board.name not in division.tallies:
            return pl.DataFrame(schema=TABLE_SCHEMA)
        return division.table(
            board.name, self._players, self.banned if with_erased else self.hidden
        )

    def size(self) -> int:
        return sum(division.total("listed") for division in self.divisions.values())

    def changes(self) -> Iterator[Standings]:
        """The standings that may have changed since `forget_changes`."""
        for division in self._touched:
            yield from division.changes(self._players, self.hidden)

    def change_count(self) -> int:
        return sum(division.total("changed") for division in self._touched)

    def forget_changes(self) -> None:
        self.is_reshaped = False
        while self._touched:
            self._touched.pop().forget_changes()

    def _count(self, season: str, era: Era, plays: Columns) -> None:
        for division in self._divisions(season):
            division.count(plays, era)

    def _recount(self, history: History, season: str, players: Ints) -> None:
        is_wanted = np.zeros(len(self._players), np.bool_)
        is_wanted[players] = True
        for division in self._divisions(season):
            division.clear(players)
        for era in self._timeline.eras_of(season):
            for segment in history.between(era.start_ms, era.end_ms):
                if (theirs := is_wanted.take(segment.column("player").to_numpy())).any():
                    plays = segment.columns(
                        "player", "ended_at", "mode", "ratable", "counted", "shown"
                    )
                    plays = plays.where(theirs)
                    plays["new"] = plays["beside_new"] = plays["counted"]
                    in_era = (plays["ended_at"] >= era.start_ms) & (plays["ended_at"] < era.end_ms)
                    self._count(season, era, plays.where(in_era & plays["counted"]))
        if adjustments := self._adjustments.get(season):
            ids = pl.Series([one["player_id"] for one in adjustments])
            codes = self._players.codes(ids).to_numpy()
            self._apply(list(compress(adjustments, np.isin(codes, players))))

    def _apply(self, adjustments: list[Adjustment]) -> None:
        """An adjustment in a region counts on the global board too."""
        if not adjustments:
            return
        frame = pl.DataFrame(adjustments).with_columns(thousandths(pl.col("by")))
        frame = frame.with_columns(self._players.codes(frame["player_id"]))
        for (season, region, board), part in frame.group_by("season", "region", "board"):
            columns = [part[name].to_numpy() for name in ("player_id", "by", "at")]
            for division in self._divisions(season):
                if division.region in (GLOBAL, region):
                    division.adjust(board, *columns)

    def _divisions(self, season: str) -> Iterator[Division]:
        """The divisions of a season, which are about to be changed."""
        eras = self._timeline.eras_of(season)
        for region in {GLOBAL, *(region for era in eras for region in era.rules.regions)}:
            if (season, region) not in self.divisions:
                self.divisions[season, region] = Division(season, region, eras, self._labels)
            self._touched.add(self.divisions[season, region])
            yield self.divisions[season, region]
