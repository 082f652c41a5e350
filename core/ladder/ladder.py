"""A game's ladder: a pure function of its ledger up to an offset."""

from collections.abc import Iterator
from typing import NamedTuple, cast

import polars as pl

from ..entries import Adjustment
from ..errors import Unsafe
from ..match import Match
from ..ratings.row import GAMES, ROW, settings_for
from ..rules import Rules
from .boards import Boards
from .history import History, Limits
from .intake import Effect, Entries, Intake
from .names import Names
from .precedence import admit
from .ratings import Ratings
from .repair import repair
from .reports import KINDS, to_matches, to_rows
from .segment import Shelf

RECENT = 4  # segments


class Report(NamedTuple):
    """One entry about a match. A void's match has no participants."""

    offset: int
    kind: str
    counts: bool
    match: Match


class Ladder:
    """Feed it a ledger with `apply`, in runs of any length. What it shows is always up to date."""

    def __init__(self, shelf: Shelf, limits: Limits | None = None) -> None:
        self.offset = 0  # of the next entry
        self.players, self.labels = Names(), Names()
        self.intake = Intake(shelf)
        self.history = History(shelf, limits or Limits())
        self.conflicts: list[tuple[str, int]] = []  # results that lost to another: match, offset
        self._adopt(Rules())
        self._has_rules = False

    def apply(self, entries: Entries) -> None:
        adjustments: list[Adjustment] = []
        if not self._has_rules:
            self._begin(entries)
        for effect in self.intake.take(entries):
            if not isinstance(effect, Effect):
                rows = to_rows(effect, self.players, self.labels)
                self.conflicts += admit(self.history, rows).rows()
                # A change far back waits until the ladder is read, and is then repaired along
                # with all the others.
                if (self.history.first_pending() or 0) >= len(self.history.segments) - RECENT:
                    self._repair()
            elif effect.entry.kind == "adjustment":
                adjustments.append(effect.entry.body)
        self._boards.adjust(adjustments)
        self.offset = entries.end

    @property
    def boards(self) -> Boards:
        self._repair()
        return self._boards

    def ratings(self, mode: str) -> pl.DataFrame:
        """The rating row of everyone who has one in a mode, by `player_id`."""
        self._repair()
        rows = self._ratings[mode].rows
        rated = rows[:, GAMES].nonzero()[0]
        frame = pl.DataFrame(rows[rated], list(ROW), orient="row")
        frame = frame.with_columns(pl.col("games", "last_played").cast(pl.Int64))
        return frame.insert_column(0, self.players.names(rated).alias("player_id")).sort(
            "player_id"
        )

    def reports(self, match_ids: list[str]) -> Iterator[Report]:
        """All that is in effect about these matches."""
        wanted = pl.Series(match_ids, dtype=pl.String)
        for rows in self.history.reports(wanted, self.history.index.find(wanted)[1]):
            for row, match in to_matches(rows, self.players, self.labels):
                yield Report(row["offset"], KINDS[row["kind"]], row["counts"], match)

    def _begin(self, entries: Entries) -> None:
        first_report = entries.reports["offset"].first() if len(entries.reports) else entries.end
        if entries.others and entries.others[0][1].kind == "rules":
            offset, entry = entries.others[0]
            if offset < cast(int, first_report):
                self._adopt(Rules.model_validate_json(entry.body["rules"]))
                self._has_rules = True
        if not self._has_rules and (entries.others or len(entries.reports)):
            raise Unsafe("the ledger does not begin with its rules")

    def _adopt(self, rules: Rules) -> None:
        self.rules = rules
        self._boards = Boards(rules, self.players, self.labels)
        self._ratings = {
            name: Ratings(self.labels.code(name), settings)
            for name, mode in rules.modes.items()
            if (settings := settings_for(mode.rating))
        }

    def _repair(self) -> None:
        repair(self.history, list(self._ratings.values()), self._boards, len(self.players))
