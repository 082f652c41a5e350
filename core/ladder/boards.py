"""All the boards of a game: a division for each span and region."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

import numpy as np
import polars as pl

from ..address import GLOBAL, BoardId, parts_of
from ..arrays import Ints
from ..entries import Adjustment
from ..timeline import Era, Timeline
from ..times import EARLIEST_MS
from .division import NO_PLAYERS, TABLE_SCHEMA, Division, Exclusions, Standings
from .history import History
from .names import CLAN, NOBODY, Names
from .periods import by_span
from .reports import thousandths
from .segment import Columns


class Boards:
    """A closed span keeps only its boards' names. It opens again when it is changed or read."""

    def __init__(self, timeline: Timeline, history: History, players: Names, labels: Names) -> None:
        self.divisions: dict[str, dict[str, Division]] = {}  # by span and region
        self.closed: dict[str, list[BoardId]] = {}
        self.exclusions, self.now_ms = Exclusions(), EARLIEST_MS
        self.is_reshaped = False  # the rules have changed since `forget_changes`
        self._timeline = timeline
        self._history = history
        self._players = players
        self._labels = labels
        self._adjustments: defaultdict[str, list[Adjustment]] = defaultdict(list)  # by span
        self._to_recount: defaultdict[str, list[Ints]] = defaultdict(list)  # players, by span
        self._to_rebuild: set[str] = set()
        self._to_look_for: list[Ints] = []  # players whose exclusion may change closed spans
        self._touched: set[str] = set()

    def count(self, plays: Columns) -> None:
        """See `Division.count`."""
        for span, era, part in by_span(self._timeline, self._labels, plays, None):
            if self._is_counting(span):
                self._count(span, era, part)

    def uncount(self, plays: Columns) -> None:
        """Note participations that no longer count. `recount` then makes their players right."""
        for span, _, part in by_span(self._timeline, self._labels, plays, None):
            self._to_recount[span] += [part["player"], part["clan"]]

    def adjust(self, adjustments: list[Adjustment]) -> None:
        for adjustment in adjustments:
            self._adjustments[adjustment["season"]].append(adjustment)
        self._apply([one for one in adjustments if self._is_counting(one["season"])])

    def withdraw(self, adjustments: list[Adjustment]) -> None:
        gone = set(map(id, adjustments))
        for span in {one["season"] for one in adjustments}:
            kept = self._adjustments[span]
            self._to_recount[span].append(self._codes([one for one in kept if id(one) in gone]))
            kept[:] = [one for one in kept if id(one) not in gone]

    def reshape(self, timeline: Timeline, since_ms: int) -> None:
        """Take on rules that differ from a time on. `recount` builds the spans that they reach."""
        spans = {*self._adjustments, *self.divisions, *self.closed}
        for span in spans:
            eras = *self._timeline.eras_of(span), *timeline.eras_of(span)
            if any(era.end_ms > since_ms for era in eras):
                self._to_rebuild.add(span)
                self.divisions.pop(span, None)
        self._timeline, self._touched, self.is_reshaped = timeline, set(), True

    def exclude(self, exclusions: Exclusions) -> None:
        boards = (board for era in self._timeline.eras for board in era.rules.boards.values())
        if not any(board.eligible.not_flagged for board in boards):
            exclusions = exclusions._replace(flagged=NO_PLAYERS)
        differing = np.concatenate(list(map(np.setxor1d, self.exclusions, exclusions)))
        self.exclusions = exclusions
        if len(differing):
            self._to_look_for.append(differing)
            for span in self.divisions:
                for division in self._divisions(span):
                    division.touch(differing)

    def advance(self, now_ms: int) -> None:
        self.now_ms = now_ms
        for span in self.divisions:
            for division in self._divisions(span):
                division.advance(now_ms)

    def recount(self) -> None:
        if self._to_look_for:
            self._look_in_closed(np.concatenate(self._to_look_for))
            self._to_look_for = []
        for span in {*self._to_rebuild, *self._to_recount}:
            players = np.unique(np.concatenate([NO_PLAYERS, *self._to_recount.pop(span, [])]))
            is_whole = not self._is_counting(span)
            self._to_rebuild.discard(span)
            self.closed.pop(span, None)
            for division in self._divisions(span):
                division.clear(players)
            self._recount(span, None if is_whole else players)

    def close(self, span: str) -> None:
        """Its changes must have been published."""
        self.closed[span] = self.ids_of(span, with_erased=True)
        del self.divisions[span]

    def reopen(self, span: str) -> None:
        if span in self.closed:
            self._to_rebuild.add(span)
            self.recount()

    def ids(self, with_erased: bool = False) -> list[BoardId]:
        """The boards that anyone is on. Of a closed span, one may have only erased players."""
        return [
            one
            for span in sorted({*self.divisions, *self.closed})
            for one in self.ids_of(span, with_erased)
        ]

    def ids_of(self, span: str, with_erased: bool = False) -> list[BoardId]:
        return self.closed.get(span) or sorted(
            BoardId(span, region, name)
            for region, division in self.divisions.get(span, {}).items()
            for name in division.tallies
            if len(division.listed(name, self._excluded(with_erased)))
        )

    def standings(self, board: BoardId) -> Iterator[Standings]:
        if division := self._opened(board):
            yield from division.standings(board.name, self.exclusions)

    def table(self, board: BoardId, with_erased: bool = False) -> pl.DataFrame:
        return self.keyed_table(board, with_erased).drop("key")

    def keyed_table(
        self, board: BoardId, with_erased: bool = False, top: int | None = None
    ) -> pl.DataFrame:
        if division := self._opened(board):
            return division.table(board.name, self._excluded(with_erased), top)
        return pl.DataFrame(schema={**TABLE_SCHEMA, "key": pl.Binary})

    def size(self) -> int:
        return sum(one.total("listed") for some in self.divisions.values() for one in some.values())

    def touched(self) -> list[Division]:
        """The divisions that may have changed since `forget_changes`."""
        return [one for span in self._touched for one in self.divisions.get(span, {}).values()]

    def changes(self) -> Iterator[Standings]:
        for division in self.touched():
            yield from division.changes(self.exclusions)

    def forget_changes(self) -> None:
        for division in self.touched():
            division.forget_changes()
        self._touched, self.is_reshaped = set(), False

    def _excluded(self, with_erased: bool) -> Exclusions:
        return self.exclusions._replace(erased=NO_PLAYERS) if with_erased else self.exclusions

    def _opened(self, board: BoardId) -> Division | None:
        self.reopen(board.season)
        division = self.divisions.get(board.season, {}).get(board.region)
        return division if division and board.name in division.tallies else None

    def _is_counting(self, span: str) -> bool:
        """If not, the span is to be built whole."""
        if span in self.closed:
            self._to_rebuild.add(span)
        return span not in self._to_rebuild

    def _look_in_closed(self, players: Ints) -> None:
        """Have them recounted in the closed spans where they played, or were adjusted."""
        spans = {
            span
            for span in self.closed.keys() & self._adjustments.keys()
            if np.isin(self._codes(self._adjustments[span]), players).any()
        }
        for segment in self._history.segments if self.closed else ():
            plays = segment.columns()
            theirs = np.isin(plays["player"], players)
            if theirs.any():
                parts = by_span(self._timeline, self._labels, plays.where(theirs), None)
                spans.update(span for span, *_ in parts)
        for span in spans & self.closed.keys():
            self._to_recount[span].append(players)

    def _count(self, span: str, era: Era, plays: Columns) -> None:
        for division in self._divisions(span):
            division.count(plays, era)

    def _recount(self, span: str, players: Ints | None) -> None:
        """Add these players and clans again, or with None everyone."""
        period, _ = parts_of(span)
        for plays in self._plays_of(players, self._timeline.eras_of(span)):
            for its_span, era, part in by_span(self._timeline, self._labels, plays, period):
                if its_span == span:
                    self._count(span, era, part)
        adjustments = self._adjustments.get(span, [])
        if adjustments and players is not None:
            adjustments = list(compress(adjustments, np.isin(self._codes(adjustments), players)))
        self._apply(adjustments)

    def _plays_of(self, players: Ints | None, eras: list[Era]) -> Iterator[Columns]:
        """Their counted participations around these eras, marked as new."""
        is_wanted = np.full(len(self._players), players is None)
        is_wanted[[] if players is None else players] = True
        is_wanted[NOBODY] = False
        has_clans = any(board.of == "clans" for era in eras for board in era.rules.boards.values())
        whose = ["player", "clan"] if has_clans else ["player"]
        for segment in self._history.between(eras[0].start_ms, eras[-1].end_ms) if eras else ():
            theirs = np.any(
                [is_wanted.take(one.to_numpy()) for one in segment.frame(whose)], axis=0
            )
            if theirs.any():
                plays = segment.columns(*whose, "ended_at", "mode", "ratable", "counted", "shown")
                plays = plays.where(theirs & plays["counted"])
                plays["new"] = plays["beside_new"] = plays["counted"]
                for who in whose:
                    plays[who] = np.where(is_wanted[plays[who]], plays[who], NOBODY)
                yield plays

    def _codes(self, adjustments: list[Adjustment]) -> Ints:
        """Of whom they are for: a player, or on a board of clans a clan."""
        prefixes = {}  # by span and board
        for span in {one["season"] for one in adjustments}:
            for era in self._timeline.eras_of(span):
                for name, board in era.rules.boards.items():
                    if board.period == parts_of(span)[0]:
                        prefixes[span, name] = CLAN if board.of == "clans" else ""
        names = [
            prefixes.get((one["season"], one["board"]), "") + one["player_id"]
            for one in adjustments
        ]
        return self._players.codes(pl.Series(names, dtype=pl.String)).to_numpy()

    def _apply(self, adjustments: list[Adjustment]) -> None:
        """An adjustment in a region counts on the global board too."""
        if not adjustments:
            return
        frame = pl.DataFrame(adjustments).with_columns(thousandths(pl.col("by")))
        for (span, region, board), part in frame.group_by("season", "region", "board"):
            amounts, times_ms = part["by"].to_numpy(), part["at"].to_numpy()
            for division in self._divisions(span):
                if division.region in (GLOBAL, region):
                    division.adjust(board, part["player_id"], amounts, times_ms)

    def _divisions(self, span: str) -> list[Division]:
        """The divisions of a span, which are about to be changed."""
        if span not in self.divisions:
            eras = self._timeline.eras_of(span)
            regions = {GLOBAL, *(region for era in eras for region in era.rules.regions)}
            self.divisions[span] = {
                one: Division(span, one, eras, self._players, self._labels) for one in regions
            }
            for division in self.divisions[span].values():
                division.advance(self.now_ms)
        self._touched.add(span)
        return list(self.divisions[span].values())
