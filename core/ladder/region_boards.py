"""The boards of one span and region, and how participations reach their tallies."""

import numpy as np
import polars as pl

from ..address import GLOBAL, parts_of
from ..arrays import Bools, Ints
from ..board_rules import Board
from ..formula.decimals import rounded
from ..formula.evaluate import Values, as_series
from ..formula.tree import Node
from ..ratings.row import settings_of
from ..rules import Rules
from ..timeline import RulesVersion
from .names import CLAN, NOBODY, Names
from .reports import SEED
from .roster import ABSENT, Roster, in_groups
from .segment import Columns
from .tally import Tally


class RegionBoards:
    """A span's tallies in one region. They share a roster, unless they have `group_by`."""

    def __init__(
        self, span: str, region: str, versions: list[RulesVersion], players: Names, labels: Names
    ) -> None:
        self.span, self.region, self.end_ms = span, region, versions[-1].end_ms if versions else 0
        self.roster = Roster()
        self.tallies: dict[str, Tally] = {}
        self.versions = counting_versions(span, versions)
        self._players, self._labels = players, labels
        for name, counting in self.versions.items():
            rules = counting[-1].rules
            board = rules.boards[name]
            if region == GLOBAL or not board.cohorts:
                modes, mode = board.countback_modes, rules.mode_of(board)
                settings = settings_of(rules.modes[mode]) if mode and board.by == "rating" else None
                codes = None if modes is None else [*map(labels.code, modes)]
                roster = Roster(np.int64) if board.group_by else self.roster
                self.tallies[name] = Tally(board, roster, codes, settings)

    def count(self, plays: Columns, version: RulesVersion) -> None:
        """Adds counted participations of this span and rules version, given in match order.

        Only those marked `new` are added. `beside_new` marks these and all others of the same
        times, among which a first or a last is chosen. Any of them may restate a rating.
        """
        is_here = self._matching(plays, "region", None if self.region == GLOBAL else [self.region])
        is_new, shared_slots = is_here & plays["new"], {}
        for name, tally in self.tallies.items():
            board = version.rules.boards.get(name)
            is_counted = self.versions[name][0].start_ms < version.end_ms
            if not (board and is_counted and board.period == tally.board.period):
                continue
            who = "clan" if board.of == "clans" else "player"
            applies = self._applying(plays, board, version.rules) & (plays[who] != NOBODY)
            if group_by := tally.query.group_by:
                groups = self._groups(plays, group_by)
                applies &= groups != NOBODY
                slots = _enrolled(tally.roster, in_groups(plays[who], groups), applies & is_new)
            elif (slots := shared_slots.get(who)) is None:
                slots = shared_slots[who] = _enrolled(self.roster, plays[who], is_new)
            if (added := applies & is_new).any():
                tally.add(slots[added], plays.where(added), board.points)
            applies &= slots != ABSENT
            if choosers := tally.choosers():
                beside = applies & is_here & plays["beside_new"] & (plays["kind"] != SEED)
                for figure in choosers:
                    figure.add(slots[beside], plays.where(beside))
            if board.is_rated:  # a rating is the same in every region
                tally.restate(slots[applies], plays.where(applies))

    def adjust(self, board: str, adjustments: pl.DataFrame) -> None:
        """Applies adjustments, whose `by` is in thousandths.

        One that names a group counts only on a board with `group_by`, and no other does.
        """
        if tally := self.tallies.get(board):
            has_groups = bool(tally.query.group_by)
            its = adjustments.filter(pl.col("group").is_not_null() == has_groups)
            names = CLAN + its["player_id"] if tally.board.of == "clans" else its["player_id"]
            entries = self._players.codes(names).to_numpy()
            if has_groups:
                entries = in_groups(entries, self._labels.codes(its["group"]).to_numpy())
            tally.adjust(tally.roster.enrol(entries), its["by"].to_numpy(), its["at"].to_numpy())

    def clear(self, players: Ints, and_all_others: bool) -> None:
        self.roster.enrol(players)  # so that they leave the store, even if the span was closed
        for tally in self.tallies.values():
            roster = tally.roster
            tally.clear(np.arange(len(roster)) if and_all_others else roster.slots_of(players))

    def touch(self, players: Ints) -> None:
        for tally in self.tallies.values():
            tally.changed[tally.roster.slots_of(players)] = 1

    def advance(self, now_ms: int) -> None:
        for tally in self.tallies.values():
            tally.advance(min(now_ms, self.end_ms))

    def _applying(self, plays: Columns, board: Board, rules: Rules) -> Bools:
        mode = rules.mode_of(board)
        applies = self._matching(plays, "mode", [mode] if mode else board.modes)
        applies &= plays["ratable"] if board.is_rated else plays["kind"] != SEED
        return applies & (plays[board.query.where] == 1) if board.query.where else applies

    def _groups(self, plays: Columns, group_by: Node) -> Ints:
        """Returns the code of each participation's group, which other regions then find ready."""
        if ("group", group_by) not in plays:
            names = _group_names(plays[group_by])
            plays["group", group_by] = self._labels.codes(names).to_numpy()
        return plays["group", group_by]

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
        if not board.is_rated:
            return board.ranks_what, board.of, board.query.group_by
        mode = rules.mode_of(board) or ""
        return board.by, mode, rules.modes[mode].rating.system, board.query.group_by

    counting: dict[str, list[RulesVersion]] = {}
    for at, version in enumerate(versions):
        for name in (name for name in version.rules.boards if basis(version.rules, name)):
            goes_on = at and basis(versions[at - 1].rules, name) == basis(version.rules, name)
            counting[name] = [*counting[name], version] if goes_on else [version]
    return counting


def _enrolled(roster: Roster, entries: Ints, is_new: Bools) -> Ints:
    """Enrols the new entries, and returns the slots of all."""
    if is_new.all():
        return roster.enrol(entries)
    roster.enrol(entries[is_new])
    return roster.find(entries)


def _group_names(values: Values) -> pl.Series:
    """Returns each value as text. A number is written in plain digits, without a needless `.0`."""
    if values.dtype == object:
        return as_series(values).str.strip_chars()
    numbers, at = np.unique(rounded(values), return_inverse=True)
    names = [
        None if np.isnan(one) else np.format_float_positional(one, trim="-") for one in numbers
    ]
    return pl.Series(names, dtype=pl.String).gather(at)
