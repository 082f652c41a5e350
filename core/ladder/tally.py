"""One board's running figures, for each slot of a roster."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from ..arrays import Bools, Floats, Ints, grown
from ..board_rules import Board, Points, Tie
from ..match import MAX_PLACE
from ..ratings.row import Settings
from ..sortkey import ASCENDING, DESCENDING, LOW_BITS, UNFINISHED
from ..times import DAY_MS, EARLIEST_MS
from . import keys
from .keys import Ragged
from .outcomes import NO_PLACE, NO_SCORE, WIN
from .reports import SEED
from .segment import Columns

NEVER, LONG_AGO = np.iinfo(np.int64).max, np.iinfo(np.int64).min + 1
_BLANK: dict[str, int] = dict.fromkeys(("best", "began_at"), NEVER)
_BLANK |= dict.fromkeys(("reached_at", "adjusted_at", "played_at"), LONG_AGO)


class Tally:
    """One board's figures, which do not depend on the order in which matches are added.

    Scores are in thousandths. Nothing is ever subtracted: a player who loses a match from history
    is cleared and added again.
    """

    def __init__(
        self, board: Board, countback_modes: list[int] | None, settings: Settings | None
    ) -> None:
        """Starts an empty board. Only a rating board has `settings`, which are its mode's."""
        self.board = board
        self.now_ms = EARLIEST_MS  # by which decay and activity are judged
        self._decay = settings if settings and settings.decay_per_day else None
        self.slots = 0
        self.cells: dict[str, Ints] = {}
        self.places: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._countback_modes = countback_modes
        self._sign = 1 if board.order == "ascending" else -1  # times a score, lower is better

    def cell(self, name: str) -> Ints:
        empty = np.zeros(0, np.int8 if name in ("listed", "changed") else np.int64)
        self.cells[name] = grown(self.cells.get(name, empty), self.slots, _BLANK.get(name, 0))
        return self.cells[name]

    def add(self, slots: Ints, plays: Columns, points: Points) -> None:
        """Counts participations that have not been counted. `restate` must follow."""
        self.cell("changed")[slots] = 1
        scoring = self.scoring(plays, points)
        self.cell("listed")[slots[scoring]] = 1
        self._add_to_eligibility(slots, plays)
        match self.board.by:
            case "points" | "score":
                amounts = _earned(points, plays) if self.board.by == "points" else _scores(plays)
                self._add_to_total(slots, amounts * scoring, plays["ended_at"])
                if not scoring.all():
                    np.add.at(self.cell("unfinished"), slots[~scoring], 1)
            case "best":
                self._keep_best(slots[scoring], plays["score"][scoring], plays["ended_at"][scoring])
        for tie in self.board.ties:
            self._add_to_tie(tie, slots, plays)

    def scoring(self, plays: Columns, points: Points) -> Bools:
        """Returns which participations give their player a score on this board.

        Where the lowest score or place leads, stopping early would pay, so only a finish does.
        """
        by = self.board.by
        scoring = np.ones(len(plays["ended_at"]), np.bool_)
        if by in ("best", "latest"):
            scoring &= plays["score"] != NO_SCORE
        is_by_outcome = by == "rating" or (by == "points" and not isinstance(points, list))
        if self.board.order == "ascending" and not is_by_outcome:
            scoring &= plays["finished"]
        return scoring

    def restate(self, slots: Ints, values: Ints, times_ms: Ints) -> None:
        """Sets each listed player's latest value. Pass all values of a time, in match order."""
        latest, reached_at = self.cell("latest"), self.cell("reached_at")
        newer = np.flatnonzero((times_ms >= reached_at[slots]) & (self.cell("listed")[slots] != 0))
        slots, values, times_ms = slots[newer], values[newer], times_ms[newer]
        old_values, old_times_ms = latest[slots], reached_at[slots]
        latest[slots], reached_at[slots] = values, times_ms  # of a repeated slot, the last stays
        moved = (latest[slots] != old_values) | (reached_at[slots] != old_times_ms)
        self.cell("changed")[slots[moved]] = 1

    def adjust(self, slots: Ints, amounts: Ints, times_ms: Ints) -> None:
        self.cell("changed")[slots] = 1
        self._sum("total", slots, amounts)
        np.maximum.at(self.cell("adjusted_at"), slots, times_ms)
        if self.board.by in ("points", "score"):
            self.cell("listed")[slots] = 1

    def clear(self, slots: Ints) -> None:
        for name in self.cells:
            self.cell(name)[slots] = _BLANK.get(name, 0)
        self.cell("changed")[slots] = 1
        for slot in self.places.keys() & slots.tolist():
            del self.places[slot]

    def advance(self, now_ms: int) -> None:
        if now_ms != self.now_ms and (self._decay or self.board.eligible.active_days):
            slots = np.flatnonzero(self.cell("listed"))
            before = self.is_listed(slots), *self.score_fields(slots)
            self.now_ms = now_ms
            after = self.is_listed(slots), *self.score_fields(slots)
            self.cell("changed")[slots[np.not_equal(before, after).any(axis=0)]] = 1
        self.now_ms = now_ms

    def is_listed(self, slots: Ints | slice) -> Bools:
        is_listed, eligible = self.cell("listed")[slots] != 0, self.board.eligible
        if eligible.games:
            is_listed &= self.cell("games")[slots] >= eligible.games
        if eligible.active_days:
            since_ms = self.now_ms - eligible.active_days * DAY_MS
            is_listed &= self.cell("played_at")[slots] >= since_ms
        if eligible.verified:
            is_listed &= self.cell("verified")[slots] != 0
        return is_listed

    def score_fields(self, slots: Ints) -> list[Ints]:
        high = low = np.zeros(len(slots), np.int64)
        if self.board.by == "best":
            high, low = keys.split(self._sign * self.cell("best")[slots])
        elif self.board.by in ("latest", "rating"):
            high, low = keys.split(self.cell("latest")[slots] - self._decayed(slots))
        if "total_low" in self.cells:
            high, low = high + self.cell("total_high")[slots], low + self.cell("total_low")[slots]
        return keys.wide_fields(high, low, self._sign)

    def scores(self, slots: Ints) -> pl.Series:
        """Returns the slots' scores, in thousandths."""
        high, low = (pl.Series(self._sign * x).cast(pl.Int128) for x in self.score_fields(slots))
        return pl.select(pl.lit(high) * 2**LOW_BITS + low).to_series()

    def keys(self, slots: Ints) -> list[bytes]:
        """Returns the sort keys of listed slots."""
        fields: list[Ints | Ragged] = [*self.score_fields(slots)]
        if "unfinished" in self.cells:
            unfinished = self.cell("unfinished")[slots]
            fields.insert(0, np.where(unfinished, UNFINISHED + unfinished, keys.OMIT))
        for tie in self.board.ties:
            fields += self._tie_fields(tie, slots)
        return keys.encode(fields, ASCENDING if self._sign > 0 else DESCENDING)

    def roughly(self, slots: Ints) -> Floats:
        """Returns for each slot a float that is never higher for a better key."""
        high, low = self.score_fields(slots)
        rough = high * 2.0**LOW_BITS + low
        if "unfinished" in self.cells:
            rough[self.cell("unfinished")[slots] != 0] = np.inf
        return rough

    def _decayed(self, slots: Ints) -> Ints | int:
        if self._decay is None:
            return 0
        played_ms = np.maximum(self.cell("reached_at")[slots], EARLIEST_MS)
        days = (self.now_ms - played_ms) // DAY_MS - int(self._decay.decay_after_days)
        above_floor = self.cell("latest")[slots] - round(1000 * self._decay.decay_floor)
        return np.minimum(days * round(1000 * self._decay.decay_per_day), above_floor).clip(0)

    def _add_to_eligibility(self, slots: Ints, plays: Columns) -> None:
        eligible = self.board.eligible
        if eligible.games:
            np.add.at(self.cell("games"), slots, plays["kind"] != SEED)
        if eligible.active_days:
            np.maximum.at(self.cell("played_at"), slots, plays["ended_at"])
        if eligible.verified:
            self.cell("verified")[slots[plays["verified"]]] = 1

    def _add_to_total(self, slots: Ints, amounts: Ints, times_ms: Ints) -> None:
        self._sum("total", slots, amounts)
        np.minimum.at(self.cell("began_at"), slots, times_ms)
        np.maximum.at(self.cell("reached_at"), slots[amounts != 0], times_ms[amounts != 0])

    def _keep_best(self, slots: Ints, scores: Ints, times_ms: Ints) -> None:
        best, began_at, signed = self.cell("best"), self.cell("began_at"), self._sign * scores
        began_at[slots[signed < best[slots]]] = NEVER
        np.minimum.at(best, slots, signed)
        is_best = signed == best[slots]
        np.minimum.at(began_at, slots[is_best], times_ms[is_best])

    def _sum(self, name: str, slots: Ints, amounts: Ints) -> None:
        high, low = keys.split(amounts)
        np.add.at(self.cell(f"{name}_high"), slots, high)
        np.add.at(self.cell(f"{name}_low"), slots, low)

    def _add_to_tie(self, tie: Tie, slots: Ints, plays: Columns) -> None:
        match tie:
            case "score_for":
                self._sum(tie, slots, _scores(plays))
            case "score_difference":
                self._sum(tie, slots, plays["margin"])
            case "wins":
                np.add.at(self.cell(tie), slots[plays["outcome"] == WIN], 1)
            case "countback":
                earned = plays["place"] != NO_PLACE
                if self._countback_modes is not None:
                    earned &= np.isin(plays["mode"], self._countback_modes)
                places = plays["place"][earned].tolist()
                for slot, place in zip(slots[earned].tolist(), places, strict=True):
                    self.places[slot][place] += 1

    def _tie_fields(self, tie: Tie, slots: Ints) -> Sequence[Ints | Ragged]:
        match tie:
            case "score_for" | "score_difference":
                high, low = self.cell(f"{tie}_high"), self.cell(f"{tie}_low")
                return keys.wide_fields(high[slots], low[slots], -1)
            case "wins":
                return [-self.cell(tie)[slots]]
            case "countback":
                return [self._countback_field(slots)]
            case "first":
                # A total that never moved, or a best score, has stood since it began.
                reached_at = self.cell("reached_at")[slots]
                moved_at = np.maximum(reached_at, self.cell("adjusted_at")[slots])
                began_at = self.cell("began_at")[slots]
                if self.board.by == "best":
                    return [np.maximum(moved_at, began_at)]
                return [np.where(moved_at == LONG_AGO, began_at, moved_at)]

    def _countback_field(self, slots: Ints) -> Ragged:
        """Lists each place earned, best first, with its negated count; then a place below all."""
        numbers, lengths = [], []
        for slot in slots.tolist():
            earned = sorted(self.places.get(slot, {}).items())
            numbers += [number for place, count in earned for number in (place, -count)]
            numbers.append(MAX_PLACE + 1)
            lengths.append(2 * len(earned) + 1)
        return Ragged(np.array(numbers, np.int64), np.array(lengths, np.int64))


def _earned(points: Points, plays: Columns) -> Ints:
    if isinstance(points, list):
        table, earned_by = [0, *points, 0], plays["place"]
    else:
        table, earned_by = [0, points.win, points.draw, points.loss], plays["outcome"]
    return np.array([round(value * 1000) for value in table]).take(earned_by, mode="clip")


def _scores(plays: Columns) -> Ints:
    return np.where(plays["score"] == NO_SCORE, 0, plays["score"])
