"""All the boards of a game: a board group for each span and region."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np
import polars as pl

from ..address import GLOBAL, BoardId, parts_of
from ..arrays import Ints
from ..entries import Adjustment
from ..ids import ERASED
from ..seasons import Period
from ..timeline import RulesVersion, Timeline, boards_in
from ..times import DAY_MS, EARLIEST_MS
from .board_group import NO_PLAYERS, TABLE_SCHEMA, BoardGroup, Exclusions, Standings
from .history import History
from .names import CLAN, NOBODY, Names
from .periods import by_span, within
from .reports import thousandths
from .segment import Columns

# As `ids.shown_id`, for a whole table.
SHOWN_ID = pl.col("player_id").str.replace("^ .*", ERASED, literal=False)


class Boards:
    """A game's board groups, by span and region.

    A closed span keeps only its boards' names. It opens again when it is changed or read.
    """

    def __init__(self, timeline: Timeline, history: History, players: Names, labels: Names) -> None:
        self.groups: dict[str, dict[str, BoardGroup]] = {}  # by span and region
        self.closed: dict[str, list[BoardId]] = {}
        self.live: set[str] = set()  # the spans that are not over
        self.exclusions, self.now_ms = Exclusions(), EARLIEST_MS
        self.day_ms: int | None = None  # when the latest day began of which the ledger has an entry
        self.is_past = False  # these are the boards of an earlier offset, so none is shown as live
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
        self._tracked: set[str] = set()  # spans; in any other open one, all entries are changed

    def count(self, plays: Columns) -> None:
        """Passes participations to `BoardGroup.count` in each span that they belong to.

        A match that was only rated again opens no span that lacks ratings. A season always has
        ratings, in the participations of its archive.
        """
        boards = boards_in(self._timeline.versions)
        with_ratings = {"season", *(board.period for board in boards if board.by == "rating")}
        periods: set[Period] = {board.period for board in boards}
        for period in sorted(periods):
            due = plays if period in with_ratings else plays.where(plays["beside_new"])
            for span, version, part in by_span(self._timeline, self._labels, due, period):
                has_boards = any(board.period == period for board in version.rules.boards.values())
                if has_boards and self._is_counting(span):
                    self._count(span, version, part)

    def uncount(self, plays: Columns) -> None:
        """Notes participations that no longer count. `recount` then corrects their players."""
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
        """Switches to rules that differ from a time on. `recount` rebuilds the spans affected."""
        spans = {*self._adjustments, *self.groups, *self.closed}
        for span in spans:
            versions = *self._timeline.versions_of(span), *timeline.versions_of(span)
            if any(version.end_ms > since_ms for version in versions):
                self._to_rebuild.add(span)
                self.groups.pop(span, None)
        self._timeline, self._touched, self.is_reshaped = timeline, set(), True

    def exclude(self, exclusions: Exclusions) -> None:
        if not any(board.eligible.not_flagged for board in boards_in(self._timeline.versions)):
            exclusions = exclusions._replace(flagged=NO_PLAYERS)
        differing = np.concatenate(list(map(np.setxor1d, self.exclusions, exclusions)))
        self.exclusions = exclusions
        if len(differing):
            self._to_look_for.append(differing)
            for span in self._tracked & self.groups.keys():
                for group in self._groups(span):
                    group.touch(differing)

    def advance(self, now_ms: int) -> None:
        self.now_ms = now_ms
        for span in self.live & self.groups.keys():
            for group in self._groups(span):
                group.advance(now_ms)

    def begin_day(self, at_ms: int) -> None:
        """Advances time. The erased get their places back on the boards that are now over."""
        self.advance(max(at_ms, self.now_ms))
        self.day_ms = at_ms
        for span in list(filter(self.is_over, self.live)):
            self.reopen(span)
            for group in self._groups(span):
                group.touch(self.exclusions.erased)
            self.live.discard(span)

    def is_over(self, span: str) -> bool:
        """Tells whether a day has begun after a span's grace period: never before a day entry."""
        if self.day_ms is None:
            return False
        if not (versions := self._timeline.versions_of(span)):
            return True
        return versions[-1].end_ms + versions[-1].rules.seasons.grace_days * DAY_MS <= self.day_ms

    def exclusions_in(self, span: str, with_erased: bool = False) -> Exclusions:
        """Returns a span's exclusions, by which the erased leave only the live boards.

        `with_erased` keeps them on all boards, under their ids.
        """
        if with_erased:
            return self.exclusions._replace(erased=NO_PLAYERS)
        is_live = span in self.live and not self.is_past
        return self.exclusions if is_live else self.exclusions.in_the_past()

    def recount(self) -> None:
        if self._to_look_for:
            self._look_in_closed(np.concatenate(self._to_look_for))
            self._to_look_for = []
        due: dict[str, Ints | None] = {}  # by span, the players and clans to add again, or all
        for span in {*self._to_rebuild, *self._to_recount}:
            players = np.unique(np.concatenate([NO_PLAYERS, *self._to_recount.pop(span, [])]))
            is_whole = not self._is_counting(span)
            self._to_rebuild.discard(span)
            self.closed.pop(span, None)
            for group in self._groups(span):
                group.clear(players)
            due[span] = None if is_whole else players
        if due:
            self._recount_plays(due)
        for span, players in due.items():
            adjustments = self._adjustments.get(span, [])
            if adjustments and players is not None:
                adjustments = [*compress(adjustments, np.isin(self._codes(adjustments), players))]
            self._apply(adjustments)

    def close(self, span: str) -> None:
        """Drops a span from memory. Its changes must have been published."""
        self.closed[span] = self.ids_of(span, with_erased=True)
        del self.groups[span]

    def reopen(self, span: str) -> None:
        if span in self.closed:
            self._to_rebuild.add(span)
            self.recount()

    def ids(self, with_erased: bool = False) -> list[BoardId]:
        """Returns the boards that anyone is on."""
        spans = sorted({*self.groups, *self.closed})
        return [board for span in spans for board in self.ids_of(span, with_erased)]

    def ids_of(self, span: str, with_erased: bool = False) -> list[BoardId]:
        return self.closed.get(span) or sorted(
            BoardId(span, region, name)
            for region, group in self.groups.get(span, {}).items()
            for name in group.tallies
            if len(group.listed(name, self.exclusions_in(span, with_erased)))
        )

    def standings(self, board: BoardId) -> Iterator[Standings]:
        if group := self._opened(board):
            yield from group.standings(board.name, self.exclusions_in(board.span))

    def table(self, board: BoardId, with_erased: bool = False) -> pl.DataFrame:
        return self.held_table(board, with_erased).with_columns(SHOWN_ID).drop("key")

    def keyed_table(self, board: BoardId, top: int | None = None) -> pl.DataFrame:
        """Returns a `table` with a `key`: all that comes before `player_id` in each member."""
        table = self.held_table(board, top=top)
        if not table["player_id"].str.starts_with(" ").any():
            return table
        number = pl.col("player_id").str.strip_suffix(SHOWN_ID).cast(pl.Binary)
        return table.with_columns(SHOWN_ID, key=pl.col("key") + number)

    def held_table(
        self, board: BoardId, with_erased: bool = False, top: int | None = None
    ) -> pl.DataFrame:
        """Returns `BoardGroup.table` for a board. Aliases keep each `player_id` unique."""
        if group := self._opened(board):
            return group.table(board.name, self.exclusions_in(board.span, with_erased), top)
        return pl.DataFrame(schema={**TABLE_SCHEMA, "key": pl.Binary})

    def open_groups(self) -> list[BoardGroup]:
        return [group for regions in self.groups.values() for group in regions.values()]

    def size(self) -> int:
        return sum(group.total("listed") for group in self.open_groups())

    def touched(self) -> list[BoardGroup]:
        """Returns the board groups that may have changed since `forget_changes`."""
        return [one for span in self._touched for one in self.groups.get(span, {}).values()]

    def changes(self) -> Iterator[Standings]:
        for group in self.touched():
            yield from group.changes(self.exclusions_in(group.span))

    def forget_changes(self) -> None:
        for group in self.touched():
            group.forget_changes()
        self._touched, self._tracked, self.is_reshaped = set(), set(self.groups), False

    def _opened(self, board: BoardId) -> BoardGroup | None:
        self.reopen(board.span)
        group = self.groups.get(board.span, {}).get(board.region)
        return group if group and board.name in group.tallies else None

    def _is_counting(self, span: str) -> bool:
        """Tells whether a span can be added to. If not, `recount` will build it whole."""
        if span in self.closed:
            self._to_rebuild.add(span)
        return span not in self._to_rebuild

    def _look_in_closed(self, players: Ints) -> None:
        """Queues these players for a recount in closed spans where they played or were adjusted."""
        adjusted = self.closed.keys() & self._adjustments.keys()
        spans = {s for s in adjusted if np.isin(self._codes(self._adjustments[s]), players).any()}
        for segment in self._history.segments if self.closed else ():
            plays = segment.columns()
            theirs = np.isin(plays["player"], players)
            if theirs.any():
                parts = by_span(self._timeline, self._labels, plays.where(theirs), None)
                spans.update(span for span, *_ in parts)
        for span in spans & self.closed.keys():
            self._to_recount[span].append(players)

    def _count(self, span: str, version: RulesVersion, plays: Columns) -> None:
        for group in self._groups(span):
            group.count(plays, version)

    def _recount_plays(self, due: Mapping[str, Ints | None]) -> None:
        """Counts the due players again from history, reading each segment once for all spans."""
        versions = {span: its for span in due if (its := self._timeline.versions_of(span))}
        for segment in self._history.segments:
            columns = segment.columns()
            for span, its in versions.items():
                start_ms, end_ms = its[0].start_ms, its[-1].end_ms
                if segment.last_ms < start_ms or end_ms <= segment.first_ms:
                    continue
                is_inside = start_ms <= segment.first_ms and segment.last_ms < end_ms
                plays = columns if is_inside else within(columns, start_ms, end_ms)
                if theirs := self._as_new(plays, due[span], its):
                    parts = by_span(self._timeline, self._labels, theirs, parts_of(span)[0])
                    for its_span, version, part in parts:
                        if its_span == span:
                            self._count(span, version, part)

    def _as_new(
        self, plays: Columns, players: Ints | None, versions: list[RulesVersion]
    ) -> Columns | None:
        """Returns the counted participations of these players and clans, or all, marked as new."""
        if players is None:
            plays = plays.cut(slice(None)).where(plays["counted"])
        else:
            is_wanted = np.zeros(len(self._players), np.bool_)
            is_wanted[players[players != NOBODY]] = True
            has_clans = any(board.of == "clans" for board in boards_in(versions))
            whose = ["player", "clan"] if has_clans else ["player"]
            theirs = np.any([is_wanted.take(plays[who]) for who in whose], axis=0)
            if not theirs.any():
                return None
            plays = plays.cut(np.flatnonzero(theirs & plays["counted"]))
            for who in whose:
                plays[who] = np.where(is_wanted[plays[who]], plays[who], NOBODY)
        plays["new"] = plays["beside_new"] = plays["counted"]
        return plays

    def _codes(self, adjustments: list[Adjustment]) -> Ints:
        """Returns the code of each adjustment's player, or of its clan on a board of clans."""
        prefixes = {}  # by span and board
        for span in {one["season"] for one in adjustments}:
            for version in self._timeline.versions_of(span):
                for name, board in version.rules.boards.items():
                    if board.period == parts_of(span)[0]:
                        prefixes[span, name] = CLAN if board.of == "clans" else ""
        return self._players.array(
            [prefixes.get((a["season"], a["board"]), "") + a["player_id"] for a in adjustments]
        )

    def _apply(self, adjustments: list[Adjustment]) -> None:
        """Applies adjustments. One in a region counts on the global board too."""
        if not adjustments:
            return
        frame = pl.DataFrame(adjustments).with_columns(thousandths(pl.col("by")))
        for (span, region, board), part in frame.group_by("season", "region", "board"):
            amounts, times_ms = part["by"].to_numpy(), part["at"].to_numpy()
            for group in self._groups(span):
                if group.region in (GLOBAL, region):
                    group.adjust(board, part["player_id"], amounts, times_ms)

    def _groups(self, span: str) -> list[BoardGroup]:
        """Returns a span's board groups, made if need be, and marks the span as touched."""
        if span not in self.groups:
            versions = self._timeline.versions_of(span)
            (self.live.discard if self.is_over(span) else self.live.add)(span)
            self.groups[span] = {}
            for region in {GLOBAL, *(one for version in versions for one in version.rules.regions)}:
                group = BoardGroup(span, region, versions, self._players, self._labels)
                group.advance(self.now_ms)
                self.groups[span][region] = group
        self._touched.add(span)
        return list(self.groups[span].values())
