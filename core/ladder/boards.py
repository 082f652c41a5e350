"""All the boards of a game, by span and region."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress

import numpy as np
import polars as pl

from ..address import GLOBAL, SHOWN, BoardId, parts_of
from ..arrays import Ints
from ..entries import Adjustment, Placement
from ..rules import Rules
from ..seasons import Period
from ..timeline import RulesVersion, Timeline, boards_in
from ..times import DAY_MS, EARLIEST_MS, LATEST_MS
from .carry import Carry
from .cohorts import Cohorts, CohortsKey
from .formula_columns import WithFormulas
from .history import History
from .listing import NO_PLAYERS, SHOWN_ID, TABLE_SCHEMA, Exclusions, Listing, Standings
from .names import CLAN, Names
from .periods import by_span, within
from .recount import as_new, due_plays
from .region_boards import RegionBoards
from .reports import thousandths
from .segment import Columns

NO_MEMBERS = pl.DataFrame(schema={**TABLE_SCHEMA, "member": pl.Binary})


class Boards:
    """A game's boards, by span and region.

    A closed span keeps only its boards' names. It opens again when it is changed or read.
    """

    def __init__(
        self,
        timeline: Timeline,
        history: History,
        players: Names,
        labels: Names,
        carries: bool = True,
    ) -> None:
        """Unless it `carries`, even a board of everyone lists only those that it has counted."""
        self.open: dict[str, dict[str, RegionBoards]] = {}  # by span and region
        self.closed: dict[str, list[BoardId]] = {}
        self.cohorts: dict[CohortsKey, Cohorts] = {}
        self.live: set[str] = set()  # the spans that are not over
        self.exclusions, self.now_ms = Exclusions(), EARLIEST_MS
        self.day_ms: int | None = None  # when the latest day began of which the ledger has an entry
        self.is_past = False  # these are the boards of an earlier offset, so none is shown as live
        self.is_reshaped = False  # the rules have changed since `forget_changes`
        self._timeline = timeline
        self._history = history
        self._players = players
        self._labels = labels
        self._carry = Carry(timeline if carries else Timeline.of(Rules()), history, players, labels)
        self._adjustments: defaultdict[str, list[Adjustment]] = defaultdict(list)  # by span
        self._to_recount: defaultdict[str, list[Ints]] = defaultdict(list)  # players, by span
        self._to_rebuild: set[str] = set()
        self._to_look_for: list[Ints] = []  # players whose exclusion may change closed spans
        self._touched: set[str] = set()
        self._tracked: set[str] = set()  # spans; in any other open one, all entries are changed

    def count(self, plays: Columns) -> None:
        """Passes participations to `RegionBoards.count` in each span that they belong to.

        A match that was only rated again opens no span that lacks ratings. A season always has
        ratings, in the participations of its archive.
        """
        self._note_for_later(plays)
        plays = WithFormulas(plays, self._players, self._labels)
        boards = boards_in(self._timeline.versions)
        with_ratings = {"season", *(board.period for board in boards if board.is_rated)}
        periods: set[Period] = {board.period for board in boards}
        for period in sorted(periods):
            due = plays if period in with_ratings else plays.where(plays["beside_new"])
            for span, version, part in by_span(self._timeline, self._labels, due, period):
                has_boards = any(board.period == period for board in version.rules.boards.values())
                if has_boards and self._is_counting(span):
                    self._count(span, version, part)

    def uncount(self, plays: Columns) -> None:
        """Notes participations that no longer count. `recount` then corrects their players."""
        self._note_for_later(plays)
        plays = as_new(plays, self._players, self._labels)
        for span, version, part in by_span(self._timeline, self._labels, plays, None):
            self._to_recount[span] += [part["player"], part["clan"]]
            if span in self.closed:  # so that it knows of entries that may now leave their groups
                self._count(span, version, part)

    def place(self, placement: Placement) -> None:
        span = placement["span"]
        key = CohortsKey(span, placement["board"], placement["edition"])
        cohorts = self.cohorts.setdefault(key, Cohorts())
        joined = cohorts.place(placement, self._players, self._labels)
        if self._is_counting(span) and span in self.open:
            for region in self._regions(span):
                region.touch(joined)

    def cohorts_in_force(self) -> list[CohortsKey]:
        """Returns those whose edition is that of their board in their span, oldest first."""
        found = []
        for key in self.cohorts:
            versions = self._timeline.versions_of(key.span)
            boards = [
                one.rules.boards[key.board] for one in versions if key.board in one.rules.boards
            ]
            if boards and (rules := boards[-1].cohorts) and rules.edition == key.edition:
                found.append((versions[0].start_ms, key))
        return [key for _, key in sorted(found)]

    def moves(self, key: CohortsKey, joined: Ints) -> Ints:
        """Returns `Listing.moves` for some cohorts, without opening a closed span."""
        if key.span in self.closed:
            return self.cohorts[key].cells["move"][joined]
        listing = self.listing(BoardId(key.span, GLOBAL, key.board))
        return listing.moves(joined) if listing else np.zeros(len(joined), np.int8)

    def adjust(self, adjustments: list[Adjustment]) -> None:
        for adjustment in adjustments:
            self._adjustments[adjustment["season"]].append(adjustment)
        self._apply([one for one in adjustments if self._is_counting(one["season"])])

    def withdraw(self, adjustments: list[Adjustment]) -> None:
        gone = set(map(id, adjustments))
        for span in {one["season"] for one in adjustments}:
            kept = self._adjustments[span]
            its = [one for one in kept if id(one) in gone]
            self._to_recount[span].append(self._codes(its))
            if span in self.closed:  # as in `uncount`
                self._apply(its)
            kept[:] = [one for one in kept if id(one) not in gone]

    def reshape(self, timeline: Timeline, since_ms: int) -> None:
        """Switches to rules that differ from a time on. `recount` rebuilds the spans affected."""
        spans = {*self._adjustments, *self.open, *self.closed}
        for span in spans:
            versions = *self._timeline.versions_of(span), *timeline.versions_of(span)
            if any(version.end_ms > since_ms for version in versions):
                self._to_rebuild.add(span)
                self.open.pop(span, None)
        self._to_rebuild |= self._carry.reshape(timeline, self._to_rebuild)
        self._timeline, self._touched, self.is_reshaped = timeline, set(), True

    def rename(self, boards: Mapping[str, str]) -> None:
        """Keeps the cohorts of boards that get these new names."""
        self.cohorts = {
            key._replace(board=boards.get(key.board, key.board)): its
            for key, its in self.cohorts.items()
        }

    def exclude(self, exclusions: Exclusions) -> None:
        if not any(board.eligible.not_flagged for board in boards_in(self._timeline.versions)):
            exclusions = exclusions._replace(flagged=NO_PLAYERS)
        differing = np.concatenate(list(map(np.setxor1d, self.exclusions, exclusions)))
        self.exclusions = exclusions
        if len(differing):
            self._to_look_for.append(differing)
            for span in self._tracked & self.open.keys():
                for region in self._regions(span):
                    region.touch(differing)

    def advance(self, now_ms: int) -> None:
        self.now_ms = now_ms
        self._to_rebuild |= self._carry.begin_day(now_ms)
        for span in self.live & self.open.keys():
            for region in self._regions(span):
                region.advance(now_ms)

    def begin_day(self, at_ms: int) -> None:
        """Advances time. The erased get their places back on the boards that are now over."""
        self.advance(max(at_ms, self.now_ms))
        self.day_ms = at_ms
        for span in list(filter(self.is_over, self.live)):
            self.reopen(span)
            for region in self._regions(span):
                region.touch(self.exclusions.erased)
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
        due = {span: self._clear(span) for span in {*self._to_rebuild, *self._to_recount}}
        carried = sorted(due.keys() & self._carry.active.keys(), key=self._carry.active.__getitem__)
        if others := {span: due[span] for span in due.keys() - carried}:
            self._recount_plays(others)
        for span in carried:
            self._carry.fill(span, self.open, due[span])
            self._recount_plays({span: due[span]})
        for span, players in due.items():
            adjustments = self._adjustments.get(span, [])
            if adjustments and players is not None:
                adjustments = [*compress(adjustments, np.isin(self._codes(adjustments), players))]
            self._apply(adjustments)

    def close(self, span: str) -> None:
        """Drops a span from memory. Its changes must have been published."""
        for listing in self._listings([span]):
            if cohorts := listing.cohorts:
                joined = np.arange(len(cohorts.roster))
                cohorts.cells["move"][joined] = listing.moves(joined)
        self.closed[span] = self.ids_of(span, with_erased=True)
        del self.open[span]

    def reopen(self, span: str) -> None:
        if span in self.closed:
            self._to_rebuild.add(span)
            self.recount()

    def ids(self, with_erased: bool = False) -> list[BoardId]:
        """Returns the boards that anyone is on."""
        spans = sorted({*self.open, *self.closed})
        return [board for span in spans for board in self.ids_of(span, with_erased)]

    def ids_of(self, span: str, with_erased: bool = False) -> list[BoardId]:
        listings = self._listings([span], with_erased)
        return self.closed.get(span) or sorted(one.board for one in listings if len(one.listed()))

    def start_ms(self, span: str) -> int:
        versions = self._timeline.versions_of(span)
        return versions[0].start_ms if versions else LATEST_MS

    def listing(self, board: BoardId, with_erased: bool = False) -> Listing | None:
        self.reopen(board.span)
        regions = self.open.get(board.span, {})
        if board.region not in regions or board.name not in regions[board.region].tallies:
            return None
        tally, cohorts = regions[board.region].tallies[board.name], None
        if rules := tally.board.cohorts:
            cohorts = self.cohorts.get(CohortsKey(board.span, board.name, rules.edition), Cohorts())
        excluded = self.exclusions_in(board.span, with_erased)
        return Listing(board, tally, excluded, cohorts, self._players, self._labels)

    def listings(self) -> list[Listing]:
        """Returns every board of the open spans."""
        return self._listings(self.open)

    def touched(self) -> list[Listing]:
        """Returns the boards that may have changed since `forget_changes`."""
        return self._listings(self._touched)

    def standings(self, board: BoardId) -> Iterator[Standings]:
        """Yields a board's rows for a store, or those of the table of what its entries show."""
        ranked, table = board.parts()
        if listing := self.listing(ranked):
            yield from listing.standings(is_shown=table == SHOWN)

    def table(self, board: BoardId, with_erased: bool = False) -> pl.DataFrame:
        """Returns a board in order: any `group`, and `TABLE_SCHEMA`."""
        return self.held_table(board, with_erased).with_columns(SHOWN_ID)

    def held_table(self, board: BoardId, with_erased: bool = False) -> pl.DataFrame:
        """Returns a `table` in which aliases tell the erased players apart."""
        listing = self.listing(board, with_erased)
        if listing is None:
            return NO_MEMBERS.drop("member")
        return listing.table(listing.listed()).drop("key", "slot")

    def members(self, board: BoardId) -> pl.DataFrame:
        """Returns `Listing.members` for a whole board."""
        listing = self.listing(board)
        return listing.members(listing.listed()) if listing else NO_MEMBERS

    def size(self) -> int:
        return sum(int(np.count_nonzero(one.tally.has_played)) for one in self.listings())

    def forget_changes(self) -> None:
        for listing in self.touched():
            listing.tally.changed.fill(0)
        self._touched, self._tracked, self.is_reshaped = set(), set(self.open), False

    def _listings(self, spans: Iterable[str], with_erased: bool = False) -> list[Listing]:
        boards = [
            BoardId(span, region, name)
            for span in spans
            for region, its in ({} if span in self.closed else self.open.get(span, {})).items()
            for name in its.tallies
        ]
        return [one for board in boards if (one := self.listing(board, with_erased))]

    def _clear(self, span: str) -> Ints | None:
        """Makes a due span ready. Returns the players and clans to add again, or None for all."""
        players = np.unique(np.concatenate([NO_PLAYERS, *self._to_recount.pop(span, [])]))
        is_whole = not self._is_counting(span)
        if self._carry.update(span):  # all who were carried into it leave it
            is_whole, self.is_reshaped = True, self.is_reshaped or span in self.closed
        self._to_rebuild.discard(span)
        self.closed.pop(span, None)
        for region in self._regions(span):
            region.clear(players, is_whole)
        return None if is_whole else players

    def _note_for_later(self, plays: Columns) -> None:
        """Queues players for a recount in the later spans into which their ratings are carried."""
        for span, start_ms in self._carry.active.items():
            if len(plays["ended_at"]) and plays["ended_at"][0] < start_ms:
                self._to_recount[span].append(within(plays, EARLIEST_MS, start_ms)["player"])

    def _is_counting(self, span: str) -> bool:
        """Tells whether a span can be added to. If not, `recount` will build it whole."""
        if span in self.closed or self._carry.is_waiting(span):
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
                self._note_for_later(plays.where(theirs))
                parts = by_span(self._timeline, self._labels, plays.where(theirs), None)
                spans.update(span for span, *_ in parts)
        for span in spans & self.closed.keys():
            self._to_recount[span].append(players)

    def _count(self, span: str, version: RulesVersion, plays: Columns) -> None:
        for region in self._regions(span):
            region.count(plays, version)

    def _recount_plays(self, due: Mapping[str, Ints | None]) -> None:
        for part in due_plays(self._history, self._timeline, due, self._players, self._labels):
            self._count(*part)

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
        frame = pl.DataFrame(adjustments, schema_overrides={"group": pl.String})
        frame = frame.with_columns(thousandths(pl.col("by")))
        for (span, region, board), part in frame.group_by("season", "region", "board"):
            for its in self._regions(span):
                if its.region in (GLOBAL, region):
                    its.adjust(board, part)

    def _regions(self, span: str) -> list[RegionBoards]:
        """Returns a span's boards by region, made if need be, and marks the span as touched."""
        if span not in self.open:
            versions = self._timeline.versions_of(span)
            (self.live.discard if self.is_over(span) else self.live.add)(span)
            self.open[span] = {}
            for region in {GLOBAL, *(one for version in versions for one in version.rules.regions)}:
                boards = RegionBoards(span, region, versions, self._players, self._labels)
                boards.advance(self.now_ms)
                self.open[span][region] = boards
        self._touched.add(span)
        return list(self.open[span].values())
