"""One board's running figures, for each slot of a roster."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..board_rules import Board, Points
from ..formula.decimals import Decimals
from ..formula.evaluate import Values, evaluate
from ..formula.query import EARNS_POINTS, Tie
from ..formula.tree import Aggregate, Node, aggregates_in
from ..ratings.row import Settings
from ..sortkey import ASCENDING, DESCENDING, LOW_BITS, UNFINISHED
from ..times import DAY_MS, EARLIEST_MS
from . import keys
from .aggregates import Count, Countback, Figure, figure_for
from .cells import COUNT, EARLIEST, FLAG, LATEST, LONG_AGO, Cells
from .keys import Ragged
from .reports import SEED
from .roster import Roster
from .segment import Columns


class Tally:
    """One board's figures, which do not depend on the order in which matches are added.

    Nothing is ever subtracted: a player who loses a match from history is cleared and added again.
    """

    def __init__(
        self,
        board: Board,
        roster: Roster,
        countback_modes: list[int] | None,
        settings: Settings | None,
    ) -> None:
        """Starts an empty board. Only a rating board has `settings`, which are its mode's."""
        self.board, self.query, self.roster = board, board.query, roster
        self.now_ms = EARLIEST_MS  # by which decay and activity are judged
        self._decay = settings if settings and settings.decay_per_day else None
        self._sign = 1 if board.order == "ascending" else -1  # times a score, lower is better
        self._presence = Cells(
            roster, has_played=FLAG, games=COUNT, played_at=LATEST, verified=FLAG
        )
        self._cells = Cells(roster, changed=FLAG, began_at=EARLIEST, unfinished=COUNT)
        self._adjusted = Cells(roster, at=LATEST, high=COUNT, low=COUNT)
        self._countback = Countback(countback_modes)
        by = self.query.by
        # A total lists even those without a value, and ranks those with fewer unfinished first.
        self._total = by if isinstance(by, Aggregate) and by.function == "total" else None
        self._figures: dict[Node, Figure] = {
            one: figure_for(one, roster, self._sign) for one in aggregates_in(*self.query.nodes())
        }
        self._rating = self._figures[by] if board.is_rated else None

    @property
    def changed(self) -> Ints:
        return self._cells["changed"]

    @property
    def has_played(self) -> Ints:
        """Flags the slots that have a match or an adjustment which could put them on the board."""
        return self._presence["has_played"]

    def add(self, slots: Ints, plays: Columns, points: Points) -> None:
        """Counts participations that have not been counted. The `choosers` must get them next."""
        self.changed[slots] = 1
        if self.board.by == "points":
            plays = _with_points(plays, points)
        scoring = slots
        if self._total and self._total.where and not plays[self._total.where].all():
            scoring = slots[plays[self._total.where] == 1]
            np.add.at(self._cells["unfinished"], slots[plays[self._total.where] == 0], 1)
        self.has_played[scoring] = 1
        self._add_to_eligibility(slots, plays)
        if self._rating:  # whose seeds list a player, and add to nothing
            is_match = plays["kind"] != SEED
            slots, plays = slots[is_match], plays.where(is_match)
        else:
            np.minimum.at(self._cells["began_at"], slots, plays["ended_at"])
        for figure in self._figures.values():
            if not figure.chooses:
                figure.add(slots, plays)
        if "countback" in self.board.ties:
            self._countback.add(slots, plays)

    def choosers(self) -> list[Figure]:
        return [one for one in self._figures.values() if one.chooses and one is not self._rating]

    def restate(self, slots: Ints, plays: Columns) -> None:
        """Sets the ratings of those who are listed. Pass all of a time, in match order."""
        if self._rating:
            is_listed = self.has_played[slots] != 0
            self.changed[self._rating.add(slots[is_listed], plays.where(is_listed))] = 1

    def adjust(self, slots: Ints, thousandths: Ints, times_ms: Ints) -> None:
        self.changed[slots] = 1
        amounts = Decimals.of_thousandths(thousandths)
        np.add.at(self._adjusted["high"], slots, amounts.high)
        np.add.at(self._adjusted["low"], slots, amounts.low)
        np.maximum.at(self._adjusted["at"], slots, times_ms)
        if self._total:
            self.has_played[slots] = 1

    def carry(self, earlier: "Tally", players: Ints | None) -> None:
        """Lists these players of an earlier rating board, or all. They must be clear here."""
        assert self._rating and earlier._rating
        theirs = np.flatnonzero(earlier.has_played)
        if players is not None:
            theirs = theirs[np.isin(earlier.roster.players_in(theirs), players)]
        slots = self.roster.enrol(earlier.roster.players_in(theirs))
        self._presence.copy(slots, earlier._presence, theirs)
        self._rating.cells.copy(slots, earlier._rating.cells, theirs)
        self.changed[slots] = 1

    def clear(self, slots: Ints) -> None:
        figures = (one.cells for one in self._figures.values())
        for cells in (self._presence, self._cells, self._adjusted, *figures):
            cells.clear(slots)
        self.changed[slots] = 1
        self._countback.clear(slots)

    def advance(self, now_ms: int) -> None:
        if now_ms != self.now_ms and (self._decay or self.board.eligible.active_days):
            slots = np.flatnonzero(self.has_played)
            before = self.is_listed(slots), *self.scores(slots).sort_fields(1)
            self.now_ms = now_ms
            after = self.is_listed(slots), *self.scores(slots).sort_fields(1)
            self.changed[slots[np.not_equal(before, after).any(axis=0)]] = 1
        self.now_ms = now_ms

    def is_listed(self, slots: Ints) -> Bools:
        is_listed, eligible = self.has_played[slots] != 0, self.board.eligible
        if not (self._total or self._rating):
            is_listed &= ~np.isnan(self.values(self.query.by, slots))
        if self.query.having:
            is_listed &= self.values(self.query.having, slots) == 1
        if eligible.games:
            is_listed &= self._presence["games"][slots] >= eligible.games
        if eligible.active_days:
            since_ms = self.now_ms - eligible.active_days * DAY_MS
            is_listed &= self._presence["played_at"][slots] >= since_ms
        if eligible.verified:
            is_listed &= self._presence["verified"][slots] != 0
        return is_listed

    def values(self, formula: Node, slots: Ints) -> Values:
        return evaluate(formula, lambda one: self._figures[one].values(slots), len(slots))

    def scores(self, slots: Ints) -> Decimals:
        scores = self._decimals(self.query.by, slots)
        if self._decay:
            scores = scores.plus(Decimals.of_thousandths(-self._decayed(self._decay, slots)))
        if "low" in self._adjusted:
            adjusted = Decimals(self._adjusted["high"][slots], self._adjusted["low"][slots])
            scores = scores.plus(adjusted)
        return scores

    def began_ms(self, slots: Ints) -> Ints:
        """Returns when each slot's first match ended. A rating board knows only the last."""
        return self._rating.reached_ms(slots) if self._rating else self._cells["began_at"][slots]

    def keys(self, slots: Ints) -> list[bytes]:
        """Returns the sort keys of listed slots."""
        fields: list[Ints | Ragged] = [*self.scores(slots).sort_fields(self._sign)]
        if "unfinished" in self._cells:
            unfinished = self._cells["unfinished"][slots]
            fields.insert(0, np.where(unfinished, UNFINISHED + unfinished, keys.OMIT))
        for tie in self.query.ties:
            fields += self._tie_fields(tie, slots)
        return keys.encode(fields, ASCENDING if self._sign > 0 else DESCENDING)

    def roughly(self, slots: Ints) -> Floats:
        """Returns for each slot a float that is never higher for a better key."""
        high, low, *_ = self.scores(slots).sort_fields(self._sign)
        rough = high * 2.0**LOW_BITS + low
        if "unfinished" in self._cells:
            rough[self._cells["unfinished"][slots] != 0] = np.inf
        return rough

    def _decimals(self, formula: Node, slots: Ints) -> Decimals:
        """A lone aggregate stays exact, however large it is."""
        if isinstance(formula, Aggregate):
            return self._figures[formula].decimals(slots)
        return Decimals.of(self.values(formula, slots))

    def _decayed(self, decay: Settings, slots: Ints) -> Ints:
        assert self._rating
        played_ms = np.maximum(self._rating.reached_ms(slots), EARLIEST_MS)
        days = (self.now_ms - played_ms) // DAY_MS - int(decay.decay_after_days)
        rating = np.rint(1000 * np.nan_to_num(self._rating.values(slots))).astype(np.int64)
        above_floor = rating - round(1000 * decay.decay_floor)
        return np.minimum(days * round(1000 * decay.decay_per_day), above_floor).clip(0)

    def _add_to_eligibility(self, slots: Ints, plays: Columns) -> None:
        eligible = self.board.eligible
        if eligible.games:
            np.add.at(self._presence["games"], slots, plays["kind"] != SEED)
        if eligible.active_days:
            np.maximum.at(self._presence["played_at"], slots, plays["ended_at"])
        if eligible.verified:
            self._presence["verified"][slots[plays["verified"]]] = 1

    def _tie_fields(self, tie: Tie, slots: Ints) -> Iterable[Ints | Ragged]:
        if isinstance(rule := tie.rule, str):
            return [(self._reached_ms if rule == "first" else self._countback.sort_field)(slots)]
        sign = -1 if tie.is_descending else 1
        if isinstance(figure := self._figures.get(rule), Count):
            return [sign * figure.cells["count"][slots]]
        high, *rest = self._decimals(rule, slots).sort_fields(sign)
        return [np.where(np.isnan(self.values(rule, slots)), UNFINISHED, high), *rest]  # null last

    def _reached_ms(self, slots: Ints) -> Ints:
        """Returns when each score was reached. One that never moved has stood since it began."""
        times_ms = [self._figures[one].reached_ms(slots) for one in aggregates_in(self.query.by)]
        if "at" in self._adjusted:
            times_ms.append(self._adjusted["at"][slots])
        moved_ms = np.maximum.reduce(times_ms)
        return np.where(moved_ms == LONG_AGO, self.began_ms(slots), moved_ms)


def _with_points(plays: Columns, points: Points) -> Columns:
    """Adds what each participation earns. Stopping early can pay only with points by place."""
    if is_by_place := isinstance(points, list):
        table, earned_by = [0, *points, 0], plays["place"]
    else:
        table, earned_by = [0, points.win, points.draw, points.loss], plays["outcome"]
    earned = np.array([round(value * 1000) for value in table]).take(earned_by, mode="clip")
    earns = plays["finished"] | (not is_by_place)
    return plays.plus({"points": earned, EARNS_POINTS: earns})
