"""A game's ladder: a pure function of its ledger up to an offset."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from ..address import BoardId
from ..arrays import Ints
from ..entries import Adjustment, Entry, Reference
from ..errors import Unsafe
from ..ids import BOT
from ..match import Match
from ..purging import Purge, is_a_pseudonym, pseudonym
from ..ratings.row import LAST_PLAYED, ROW
from ..rules_history import RulesHistory, Scope
from ..timeline import Timeline
from ..times import EARLIEST_MS, LATEST_MS
from .aliases import board_moves, first_played_ms, mode_moves, with_aliases
from .boards import Boards
from .history import History, Limits
from .intake import Effect, Entries, Intake
from .listing import NO_PLAYERS, SHOWN_ID, Exclusions, Listing
from .moderation import MODERATION_KINDS, ModerationState
from .names import CLAN, Names
from .outcomes import with_outcomes_anew
from .precedence import Rulings, admit, decided_reports, reconsider
from .ratings import Ratings, rated_versions
from .repair import repair, unwind
from .reports import KINDS, SEED, VOID, is_within, to_matches, to_rows
from .revisions import UNCHANGED, latest_changes
from .segment import SegmentStore, read

RECENT = 4  # segments
RANKS_NOTED = 10_000  # of each board, as a day begins


class Report(NamedTuple):
    """One entry about a match. A void's match has no participants."""

    position: int
    offset: int
    kind: str
    counts: bool
    match: Match


class Ladder:
    """A game's standings and ratings, folded from its ledger.

    Feed it with `apply`, in runs of any length. What it shows is always up to date.
    """

    def __init__(self, segment_store: SegmentStore, limits: Limits | None = None) -> None:
        self.offset = 0  # of the next entry
        self.redone = 0  # participations, by repairs, since this was last set to zero
        self.segment_store = segment_store
        self.players, self.labels = Names(), Names()
        self.rules_history = RulesHistory()
        self.intake = Intake(segment_store)
        self.moderation = ModerationState()
        self.yesterday: dict[BoardId, dict[str, int]] = {}  # ranks as the latest day began
        self._rulings = Rulings(self.rules_history, {}, [])
        self._history = History(segment_store, limits or Limits())
        self._boards = Boards(self.timeline, self._history, self.players, self.labels)
        self._ratings: dict[str, Ratings] = {}
        self._aliases: dict[str, str] = {}  # by which history goes
        self._adjusted: dict[int, Adjustment] = {}  # as the boards have them, by offset
        self._bots, self._named = NO_PLAYERS, 0  # among so many of the players

    def apply(self, entries: Entries) -> None:
        adjustments: list[Adjustment] = []
        has_rulings = False  # that are still to be enforced
        flagged = len(self.moderation.flagged)
        for offset, entry in entries.suspects.items():
            self.moderation.note(offset, entry)
        for effect in self.intake.take(entries, self._is_stale):
            is_rules = isinstance(effect, Effect) and effect.entry.kind == "rules"
            if not self.rules_history.entries and not is_rules:
                raise Unsafe("the ledger does not begin with its rules")
            if not isinstance(effect, Effect):
                self._admit(effect)
            elif effect.entry.kind == "adjustment":
                self._adjusted[effect.offset] = self._under_present_names(effect.entry.body)
                adjustments.append(self._adjusted[effect.offset])
            elif effect.entry.kind == "placement":
                self._boards.place(effect.entry.body)
            elif effect.entry.kind in MODERATION_KINDS:
                self.moderation.rule(effect)
                has_rulings = True
            else:
                self._boards.adjust(adjustments)
                adjustments = []
                if effect.entry.kind == "day":
                    self._begin_day(effect.entry.body["at"])
                else:
                    self._amend(self._amended(effect))
        self._boards.adjust(adjustments)
        if has_rulings or len(self.moderation.flagged) != flagged or len(self._new_bots()):
            self._enforce()
        self.offset, self._named = entries.end, len(self.players)

    @property
    def timeline(self) -> Timeline:
        return self.rules_history.timeline

    @property
    def day_ms(self) -> int | None:
        return self._boards.day_ms

    @property
    def boards(self) -> Boards:
        self._repair()
        return self._boards

    @property
    def history(self) -> History:
        self._repair()
        return self._history

    @property
    def rated_modes(self) -> dict[str, Ratings]:
        self._repair()
        return self._ratings

    def ratings(self, mode: str, before_ms: int = LATEST_MS) -> pl.DataFrame:
        """Returns the rating row of everyone who has one in a mode, sorted by `player_id`."""
        rows, _ = self.rated_modes[mode].as_of(self._history, before_ms)
        rated = np.flatnonzero(rows[:, LAST_PLAYED] > -np.inf)
        frame = pl.DataFrame(rows[rated], list(ROW), orient="row")
        frame = frame.with_columns(pl.col("games", "last_played").cast(pl.Int64))
        frame = frame.insert_column(0, self.players.names(rated).alias("player_id"))
        return frame.sort("player_id")

    def player_ids(self, first_code: int = 1) -> pl.Series:
        """Returns the id of everyone whom the ledger names, from a code on, but for the erased."""
        names = self.players.all_names(first_code)
        return names.filter(~names.str.starts_with(CLAN) & ~names.is_in(self.moderation.erasures))

    def without_purged(self, matches: list[Match]) -> list[Match]:
        """Returns matches as the ledger would keep them, with a pseudonym for each purged id."""
        erased = self.moderation.erased
        if not any(map(is_a_pseudonym, erased)):
            return matches
        return list(map(Purge(lambda one: pseudonym(one) in erased).match, matches))

    def reports(self, match_ids: list[str]) -> Iterator[Report]:
        """Yields every report of these matches that took effect, even if reverted since."""
        for rows in self.report_rows(match_ids):
            for row, match in to_matches(rows, self.players, self.labels):
                kind = KINDS[row["kind"]]
                yield Report(row["position"], row["offset"], kind, row["counts"], match)

    def report_rows(
        self, match_ids: list[str], columns: Sequence[str] | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yields the same as `reports`, as rows of history."""
        return self._history.reports(pl.Series(match_ids, dtype=pl.String), columns)

    def revisions(self, match_ids: list[str]) -> dict[str, list[Report]]:
        """Returns the reports of each known match, in the order in which they took effect."""
        found: defaultdict[str, list[Report]] = defaultdict(list)
        for report in sorted(self.reports(match_ids)):
            found[report.match["match_id"]].append(report)
        return dict(found)

    def standing_matches(self, match_ids: list[str]) -> dict[str, Match | None]:
        """Returns each known match as the ledger has it, even if held or barred; None if void."""
        reports = {report.offset: report for report in self.reports(match_ids)}
        offsets = self.decided(match_ids).filter("prevails")["offset"] if reports else ()
        standing = ((reports[offset].kind, reports[offset].match) for offset in offsets)
        return {match["match_id"]: None if kind == "void" else match for kind, match in standing}

    def awaits_result(self, match_id: str) -> bool:
        """Tells whether a known match is void in a way that would spare an earlier result."""
        standing = self.decided([match_id]).filter("prevails", kind=VOID)
        return standing["started_at"].is_not_null().any()

    def simultaneous(self, matches: list[Match]) -> list[Match]:
        """Returns the standing matches that may share a time and a player with any of these."""
        names = {one["player_id"] for match in matches for one in match["participants"]}
        times_ms = sorted({match["ended_at"] for match in matches})
        codes = [code for name in names if (code := self.players.find(name))]
        is_near = pl.col("ended_at").is_in(times_ms) & pl.col("player").is_in(codes)
        near: set[str] = set()
        for segment in self._history.between(times_ms[0], times_ms[-1] + 1) if codes else ():
            rows = segment.frame(["match_id", "ended_at", "player", "kind"])
            near.update(rows.filter(is_near, pl.col("kind") != SEED)["match_id"])
        return [match for match in self.standing_matches(list(near)).values() if match]

    def adjustments(self) -> list[Effect]:
        """Returns the adjustments that are not reverted."""
        return [one for one in self._live_effects() if one.entry.kind == "adjustment"]

    def is_over(self, span: str) -> bool:
        return self._boards.is_over(span)

    def live_entries(self, scope: Scope) -> int:
        """Counts the entries that a revert would undo, and that are not reverted already."""
        lasting, labels = ("erasure", "day", "settings"), self._labels_of(scope)
        others = (one.position for one in self._live_effects() if one.entry.kind not in lasting)
        is_live = pl.col("head") & is_within([scope.positions]) & ~self._rulings.reverts()
        columns = ["head", "position", "match_id", "mode", "region"]
        frames = (
            segment.frame(columns).filter(is_live, **labels) for segment in self._history.segments
        )
        return sum(at in scope.positions for at in others if not labels) + sum(map(len, frames))

    def forget_after(self, time_ms: int) -> None:
        """Makes a private ladder that of the matches and adjustments up to a time."""
        for at, segment in enumerate(self.history.segments):
            if segment.last_ms > time_ms:
                counts = pl.col("counts") & (segment.column("ended_at") <= time_ms)
                self._history.restate(at, read(segment.state).with_columns(counts))
        self._boards.withdraw([one for one in self._adjusted.values() if one["at"] > time_ms])
        self._boards.advance(self.timeline.day_at(time_ms).start_ms)
        self._start_over(EARLIEST_MS, None)

    def decided(self, match_ids: list[str]) -> pl.DataFrame:
        """Returns how each report of these matches stands. At least one match must be known."""
        return decided_reports(self._history, pl.Series(match_ids), self._rulings)

    def latest_changes(self, match_ids: pl.Series) -> pl.Series:
        """Returns for each match the id that a new change to it must be based on."""
        return latest_changes(self._history, self.rules_history, match_ids)

    def latest_change(self, entry: Entry) -> bytes:
        """Returns the id that a new review, ban or adjustment must be based on."""
        if entry.kind == "review":
            reviews = self.moderation.reviews.get(self.moderation.case_of(entry.body))
            latest = reviews[-1] if reviews else None
        elif entry.kind == "ban":
            latest = self.moderation.bans.get(entry.body["player_id"])
        else:
            latest = self.intake.effects.get(entry.id)
        return latest.entry.id if latest else UNCHANGED

    def erase(self, player_ids: Iterable[str]) -> None:
        """Applies erasures from later in the ledger."""
        for player_id in player_ids:
            self.moderation.erase(player_id)
        self._enforce()

    def _live_effects(self) -> Iterator[Effect]:
        is_reverted = self.rules_history.is_reverted
        return (one for one in self.intake.effects.values() if not is_reverted(one.position))

    def _is_stale(self, part: pl.DataFrame | Entry) -> bool:
        if isinstance(part, Entry):
            return part.based_on is not None and part.based_on != self.latest_change(part)
        built = part.drop_nulls("based_on")
        return bool((self.latest_changes(built["match_id"]) != built["based_on"]).any())

    def _admit(self, reports: pl.DataFrame) -> None:
        if names := self.timeline.mode_names:
            reports = reports.with_columns(pl.col("mode").replace(names))
        rows = to_rows(reports, self.players, self.labels, self._lower_wins())
        rows = with_aliases(rows, self._aliases, self.players) if self._aliases else rows
        rows, contested = admit(self._history, rows, self._rulings)
        for result in contested.iter_rows():
            self.moderation.contest(*result)
        if reports["verdict"].max():
            suspects = rows.filter("head", pl.col("verdict") != 0).sort("offset")
            for suspect in suspects.select("position", "offset", "id", "match_id").iter_rows():
                self.moderation.admit(*suspect)
        # A change far back waits until the ladder is read, and is then repaired with all others.
        if (self._history.first_pending() or 0) >= len(self._history.segments) - RECENT:
            self._repair()

    def _lower_wins(self) -> pl.Expr | None:
        """Tests whether the lower score wins a row's match. None if it does in no match."""
        tests = [
            (pl.col("mode") == self.labels.code(mode))
            & pl.col("ended_at").is_between(start_ms, end_ms, "left")
            for mode, start_ms, end_ms in self.timeline.lower_wins
        ]
        return pl.any_horizontal(tests) if tests else None

    def _begin_day(self, at_ms: int) -> None:
        """Records the ranks on the boards that go on, and then advances their time."""
        if self.day_ms is None or at_ms > self.day_ms:
            self._enforce()
            boards = self.boards
            self.yesterday = {
                board: _top_ranks(listing)
                for span in sorted(boards.live)
                for board in boards.ids_of(span)
                if self.timeline.versions_of(span)[-1].end_ms > at_ms
                if (listing := boards.listing(board)) and not listing.has_groups
            }
            boards.begin_day(at_ms)

    def _enforce(self, has_changed: pl.Expr | None = None) -> None:
        """Makes history and the boards follow the rules history and the moderation state."""
        old, moderation = self._rulings, self.moderation
        changes = [] if has_changed is None else [has_changed]
        if merged := self._follow_merges():
            changes.append(pl.col("player").is_in(merged))
        barred = self._present_codes(moderation.barred()).tolist()
        scopes = [(one.positions, self._labels_of(one)) for one in self.rules_history.scopes]
        approved = moderation.approved_results()
        self._rulings = new = Rulings(self.rules_history, approved, barred, scopes)
        if offsets := {offset for offset, _ in old.approved.items() ^ new.approved.items()}:
            changes.append(pl.col("offset").is_in(offsets))
        if players := set(old.barred) ^ set(new.barred):
            changes.append(pl.col("player").is_in(players))
        if changes:
            reconsider(self._history, pl.any_horizontal(changes), new)
        banned, flagged = map(self._present_codes, (moderation.bans, moderation.flagged))
        self._bots, self._named = np.append(self._bots, self._new_bots()), len(self.players)
        self._boards.exclude(
            Exclusions(banned, self.players.array(moderation.erasures), flagged, bots=self._bots)
        )

    def _present_codes(self, player_ids: Iterable[str]) -> Ints:
        return self.players.array(sorted(set(map(self.moderation.present_id, player_ids))))

    def _labels_of(self, scope: Scope) -> dict[str, int]:
        named = {
            "mode": self.timeline.mode_names.get(scope.mode or "", scope.mode),
            "region": scope.region,
        }
        return {column: self.labels.code(label) for column, label in named.items() if label}

    def _follow_merges(self) -> list[int]:
        """Moves history to the accounts that it now belongs to. Returns those that may change."""
        old, new = self._aliases, self.moderation.aliases
        moved = [one for one in old | new if old.get(one) != new.get(one)]
        if not moved:
            return []
        before, after = (
            self.players.array([its.get(one, one) for one in moved]) for its in (old, new)
        )
        self._aliases = new
        if (since_ms := first_played_ms(self._history, before.tolist())) is not None:
            self._start_over(since_ms, partial(with_aliases, aliases=new, players=self.players))
        self._follow_adjustments()
        return [*before.tolist(), *after.tolist()]

    def _start_over(
        self, since_ms: int, change: Callable[[pl.DataFrame], pl.DataFrame] | None
    ) -> None:
        """Has the next repair count all matches from a time on anew, after any change of rows."""
        unwind(self._history, list(self._ratings.values()), since_ms)
        self._boards.reshape(self.timeline, since_ms)
        if change:
            self._history.rewrite(since_ms, change)

    def _under_present_names(self, adjustment: Adjustment) -> Adjustment:
        player_id, board = adjustment["player_id"], adjustment["board"]
        board = self.timeline.board_names.get(board, board)
        return {**adjustment, "player_id": self._aliases.get(player_id, player_id), "board": board}

    def _follow_adjustments(self) -> None:
        """Gives the boards the adjustments that are not reverted, under today's names."""
        had = self._adjusted
        has = {one.offset: self._under_present_names(one.entry.body) for one in self.adjustments()}
        kept = {at: one for at, one in had.items() if has.get(at) == one}
        self._boards.withdraw([one for at, one in had.items() if at not in kept])
        self._boards.adjust([one for at, one in has.items() if at not in kept])
        self._adjusted = has | kept

    def _under_new_rules(self, modes: dict[str, str], rows: pl.DataFrame) -> pl.DataFrame:
        codes = {self.labels.code(old): self.labels.code(new) for old, new in modes.items()}
        return with_outcomes_anew(
            rows.with_columns(pl.col("mode").replace(codes)), self._lower_wins()
        )

    def _new_bots(self) -> Ints:
        """Returns the bots among the players that have come since the last look."""
        codes = np.arange(self._named, len(self.players), dtype=np.uint32)
        return codes[self.players.names(codes).str.starts_with(BOT).to_numpy()]

    def _amended(self, effect: Effect) -> RulesHistory:
        """Returns the rules history with one more entry, and the positions that the entry names."""
        references = effect.entry.body.get("entries") or ()
        named = {one["id"]: self.position_of(one) for one in references}
        positions = {name: at for name, at in named.items() if at is not None}
        entries = [*self.rules_history.entries, (effect.position, effect.entry)]
        return RulesHistory(entries, self.rules_history.positions | positions)

    def position_of(self, entry: Reference) -> int | None:
        if entry["match_id"] is None:
            return self.intake.position_of(entry["id"])
        found = self.report_rows([entry["match_id"]], ["id", "position"])
        return next((at for rows in found for at in rows.filter(id=entry["id"])["position"]), None)

    def _amend(self, rules_history: RulesHistory) -> None:
        old, self.rules_history = self.rules_history, rules_history
        self.moderation.amend(rules_history)
        if not old.entries:  # until its first day entry, a ladder stands at the day of its making
            _, first = rules_history.entries[0]
            self._boards.advance(self.timeline.day_at(first.recorded_at).start_ms)
        moved = mode_moves(old.timeline, self.timeline)
        since_ms = EARLIEST_MS if moved else old.timeline.first_difference(self.timeline)
        if since_ms is not None:
            self._boards.rename(board_moves(old.timeline, self.timeline))
            changes_rows = moved or old.timeline.lower_wins != self.timeline.lower_wins
            self._start_over(
                since_ms, partial(self._under_new_rules, moved) if changes_rows else None
            )
        positions = set(old.reverted) ^ set(rules_history.reverted)
        positions |= {one.positions for one in {*old.scopes} ^ {*rules_history.scopes}}
        self._enforce(is_within(list(positions)) if positions else None)
        self._follow_adjustments()
        for mode in {*self._ratings, *self.timeline.modes}:
            if versions := rated_versions(self.timeline, mode):
                new = Ratings(self.labels.code(mode), versions, self.players, self.labels)
                self._ratings.setdefault(mode, new).versions = versions
            else:
                self._ratings.pop(mode, None)

    def _repair(self) -> None:
        ratings = list(self._ratings.values())
        self.redone += repair(self._history, ratings, self._boards, len(self.players))


def _top_ranks(listing: Listing) -> dict[str, int]:
    top = listing.table(listing.best(RANKS_NOTED)).head(RANKS_NOTED).with_columns(SHOWN_ID)
    return dict(top["player_id", "rank"].rows())
