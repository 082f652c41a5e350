"""All the boards of a game: a division for each season and region."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from ..address import GLOBAL, BoardId
from ..arrays import Ints
from ..entries import Adjustment
from ..rules import Rules
from ..seasons import Season
from .division import Division, Standings
from .history import History
from .names import Names
from .reports import thousandths
from .segment import Columns


class Boards:
    def __init__(self, rules: Rules, players: Names, labels: Names) -> None:
        self.divisions: dict[tuple[str, str], Division] = {}
        self._rules, self._players, self._labels = rules, players, labels
        self._adjustments: defaultdict[str, list[Adjustment]] = defaultdict(list)  # by season
        self._to_recount: defaultdict[Season, list[Ints]] = defaultdict(list)
        self._touched: set[Division] = set()

    def count(self, plays: Columns) -> None:
        """See `Division.count`."""
        for season, part in self._by_season(plays):
            for division in self._divisions(season.name, GLOBAL, *self._rules.regions):
                division.count(part)

    def adjust(self, adjustments: list[Adjustment]) -> None:
        for adjustment in adjustments:
            self._adjustments[adjustment["season"]].append(adjustment)
        self._apply(adjustments)

    def uncount(self, plays: Columns) -> None:
        """Note participations that no longer count. `recount` then makes their players right."""
        for season, part in self._by_season(plays):
            self._to_recount[season].append(part["player"])

    def recount(self, history: History) -> None:
        while self._to_recount:
            season, parts = self._to_recount.popitem()
            players = np.unique(np.concatenate(parts))
            is_wanted = np.zeros(len(self._players), np.bool_)
            is_wanted[players] = True
            for division in self._divisions(season.name, GLOBAL, *self._rules.regions):
                division.clear(players)
            for segment in history.between(season.start_ms, season.end_ms):
                plays = segment.columns()
                if (theirs := is_wanted[plays["player"]]).any():
                    plays = plays.where(theirs)
                    plays["new"] = plays["beside_new"] = plays["counted"]
                    times_ms = plays["ended_at"]
                    in_season = (times_ms >= season.start_ms) & (times_ms < season.end_ms)
                    self.count(plays.where(in_season & plays["counted"]))
            ids = set(self._players.names(players))
            self._apply([one for one in self._adjustments[season.name] if one["player_id"] in ids])

    def ids(self) -> list[BoardId]:
        """The boards that anyone is on."""
        return [
            BoardId(season, region, name)
            for (season, region), division in sorted(self.divisions.items())
            for name, tally in division.tallies.items()
            if tally.cell("listed").any()
        ]

    def standings(self, board: BoardId) -> Iterator[Standings]:
        if division := self.divisions.get((board.season, board.region)):
            yield from division.standings(board.name, self._players)

    def size(self) -> int:
        return sum(division.total("listed") for division in self.divisions.values())

    def changes(self) -> Iterator[Standings]:
        """The standings that may have changed since `forget_changes`."""
        for division in self._touched:
            yield from division.changes(self._players)

    def change_count(self) -> int:
        return sum(division.total("changed") for division in self._touched)

    def forget_changes(self) -> None:
        while self._touched:
            self._touched.pop().forget_changes()

    def _apply(self, adjustments: list[Adjustment]) -> None:
        """An adjustment in a region counts on the global board too."""
        if not adjustments:
            return
        frame = pl.DataFrame(adjustments).with_columns(thousandths(pl.col("by")))
        frame = frame.with_columns(self._players.codes(frame["player_id"]))
        for (season, region, board), part in frame.group_by("season", "region", "board"):
            columns = [part[name].to_numpy() for name in ("player_id", "by", "at")]
            for division in self._divisions(season, *{GLOBAL, region}):
                division.adjust(board, *columns)

    def _divisions(self, season: str, *regions: str) -> Iterator[Division]:
        """The divisions about to be changed."""
        for region in regions:
            if (season, region) not in self.divisions:
                self.divisions[season, region] = Division(season, region, self._rules, self._labels)
            self._touched.add(self.divisions[season, region])
            yield self.divisions[season, region]

    def _by_season(self, plays: Columns) -> Iterator[tuple[Season, Columns]]:
        times_ms, start = plays["ended_at"], 0
        while start < len(times_ms):
            season = self._rules.calendar.season_at(int(times_ms[start]))
            end = int(np.searchsorted(times_ms, season.end_ms))
            yield season, plays.cut(slice(start, end))
            start = end
