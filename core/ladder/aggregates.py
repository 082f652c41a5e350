"""The running figures behind SQL's aggregates. None depends on the order in which matches come."""

from collections import Counter, defaultdict

import numpy as np

from ..arrays import Bools, Ints, grown
from ..formula.decimals import LARGEST, Decimals
from ..formula.evaluate import Values, is_null
from ..formula.tree import Aggregate, Column
from ..match import MAX_PLACE
from .cells import COUNT, EARLIEST, FLAG, LATEST, LONG_AGO, NEVER, NUMBER, TEXT, Cells
from .formula_columns import IN_THOUSANDTHS
from .keys import Ragged
from .outcomes import NO_PLACE, NO_SCORE
from .roster import Roster
from .segment import Columns


class Figure:
    """Keeps one aggregate for each slot of a roster."""

    cells: Cells
    # Whether it chooses one participation. It must then be given all of a time together, in match
    # order, and may be given them again. Any other figure is given each participation once.
    chooses = False

    def __init__(self, aggregate: Aggregate) -> None:
        self.aggregate, value = aggregate, aggregate.value
        name = value.name if isinstance(value, Column) else None
        self._in_thousandths = name if name in IN_THOUSANDTHS else None  # a column of history
        self.has_rest = not self._in_thousandths  # whether it can have more than three decimals

    def add(self, slots: Ints, plays: Columns) -> Ints:
        """Takes in the participations to which the aggregate applies. Returns any that moved."""
        applies = self._has_value(plays)
        if self.aggregate.where:
            applies &= plays[self.aggregate.where] == 1
        moved = self._add(slots if applies.all() else slots[applies], plays.where(applies))
        return slots[:0] if moved is None else moved

    def values(self, slots: Ints) -> Values:
        raise NotImplementedError

    def decimals(self, slots: Ints) -> Decimals:
        """Returns the values exactly. A null is zero."""
        found = Decimals.of(self.values(slots))
        return found if self.has_rest else found._replace(rest=None)

    def reached_ms(self, slots: Ints) -> Ints:
        """Returns when each value last changed, by match time, or `LONG_AGO` if it never has."""
        return self.cells["reached_at"][slots]

    def _has_value(self, plays: Columns) -> Bools:
        if self._in_thousandths:
            return plays[self._in_thousandths] != NO_SCORE
        return ~is_null(plays[self.aggregate.value])

    def _add(self, slots: Ints, plays: Columns) -> Ints | None:
        raise NotImplementedError


class Count(Figure):
    def __init__(self, aggregate: Aggregate, roster: Roster) -> None:
        super().__init__(aggregate)
        self.cells, self.has_rest = Cells(roster, count=COUNT, reached_at=LATEST), False

    def values(self, slots: Ints) -> Values:
        return self.cells["count"][slots].astype(np.float64)

    def _add(self, slots: Ints, plays: Columns) -> None:
        np.add.at(self.cells["count"], slots, 1)
        np.maximum.at(self.cells["reached_at"], slots, plays["ended_at"])


class Sum(Figure):
    def __init__(self, aggregate: Aggregate, roster: Roster) -> None:
        super().__init__(aggregate)
        parts = dict.fromkeys(Decimals._fields, COUNT)
        self.cells = Cells(roster, **parts, has_value=FLAG, reached_at=LATEST, kept=COUNT)

    def values(self, slots: Ints) -> Values:
        sums = self.decimals(slots).floats()
        if self.aggregate.function == "total":
            return sums
        return np.where(self.cells["has_value"][slots], sums, np.nan)

    def decimals(self, slots: Ints) -> Decimals:
        names = Decimals._fields if self.has_rest else Decimals._fields[:2]
        return Decimals(*(self.cells[name][slots] for name in names))

    def _add(self, slots: Ints, plays: Columns) -> None:
        if self._in_thousandths:
            amounts = Decimals.of_thousandths(plays[self._in_thousandths])
        else:
            amounts = Decimals.of(plays[self.aggregate.value])
        self._sum(slots, amounts, plays["ended_at"])

    def _sum(self, slots: Ints, amounts: Decimals, times_ms: Ints) -> None:
        moves = np.zeros(len(slots), np.bool_)
        for name, part in amounts._asdict().items():
            if part is not None and part.any():
                np.add.at(self.cells[name], slots, part)
                moves |= part != 0
        np.maximum.at(self.cells["reached_at"], slots[moves], times_ms[moves])
        if self.aggregate.function != "total":
            self.cells["has_value"][slots] = 1


class SumBest(Sum):
    """Sums each slot's best n values. Of equal ones, it keeps the earliest."""

    def __init__(self, aggregate: Aggregate, roster: Roster, sign: int) -> None:
        super().__init__(aggregate, roster)
        self._sign = sign
        self._kept = Roster(np.int64)  # by slot and rank, so that no one has room for more
        self._values, self._times_ms = np.zeros(0), np.zeros(0, np.int64)

    def _add(self, slots: Ints, plays: Columns) -> None:
        n, own = self.aggregate.n, np.unique(slots)
        earlier = np.repeat(own, self.cells["kept"][own])
        at = self._kept.find(earlier * n + _ranks(earlier))
        slots = np.append(earlier, slots)
        values = np.append(self._values[at], plays[self.aggregate.value])
        times_ms = np.append(self._times_ms[at], plays["ended_at"])
        order = np.lexsort((times_ms, self._sign * values, slots))
        best = order[_ranks(slots[order]) < n]
        slots, values, times_ms = slots[best], values[best], times_ms[best]

        at = self._kept.enrol(slots * n + _ranks(slots))
        self._values = grown(self._values, len(self._kept))
        self._times_ms = grown(self._times_ms, len(self._kept))
        self._values[at], self._times_ms[at] = values, times_ms
        self.cells.clear(own)
        np.add.at(self.cells["kept"], slots, 1)
        self._sum(slots, Decimals.of(values), times_ms)


class Extreme(Figure):
    """Chooses the participation with the lowest or the highest value: the first, among equals."""

    chooses = True

    def __init__(self, aggregate: Aggregate, roster: Roster) -> None:
        super().__init__(aggregate)
        self._sign = 1 if aggregate.function == "min" else -1
        taken = TEXT if aggregate.type == "text" else NUMBER
        self.cells = Cells(roster, best=("float64", np.inf), made_at=EARLIEST, taken=taken)

    def values(self, slots: Ints) -> Values:
        if self.aggregate.taken:
            return self.cells["taken"][slots]
        best = self.cells["best"][slots]
        return np.where(best == np.inf, np.nan, self._sign * best)

    def reached_ms(self, slots: Ints) -> Ints:
        made_at = self.cells["made_at"][slots]
        return np.where(made_at == NEVER, LONG_AGO, made_at)

    def _add(self, slots: Ints, plays: Columns) -> None:
        best, made_at, times_ms = self.cells["best"], self.cells["made_at"], plays["ended_at"]
        signed = self._sign * plays[self.aggregate.value].clip(-LARGEST, LARGEST)
        made_at[slots[signed < best[slots]]] = NEVER
        np.minimum.at(best, slots, signed)
        is_best = signed == best[slots]
        np.minimum.at(made_at, slots[is_best], times_ms[is_best])
        if taken := self.aggregate.taken:
            rows = np.flatnonzero(is_best & (times_ms == made_at[slots]))[::-1]
            self.cells["taken"][slots[rows]] = plays[taken][rows]  # of a repeat, the last stays


class Last(Figure):
    chooses = True

    def __init__(self, aggregate: Aggregate, roster: Roster) -> None:
        super().__init__(aggregate)
        latest = TEXT if aggregate.type == "text" else NUMBER
        self.cells = Cells(roster, latest=latest, reached_at=LATEST)

    def values(self, slots: Ints) -> Values:
        return self.cells["latest"][slots]

    def _add(self, slots: Ints, plays: Columns) -> Ints:
        latest, reached_at = self.cells["latest"], self.cells["reached_at"]
        is_newer = plays["ended_at"] >= reached_at[slots]
        slots, plays = slots[is_newer], plays.where(is_newer)
        old_values, old_times_ms = latest[slots], reached_at[slots]
        latest[slots] = plays[self.aggregate.taken or self.aggregate.value]  # the last stays
        reached_at[slots] = plays["ended_at"]
        return slots[(latest[slots] != old_values) | (reached_at[slots] != old_times_ms)]


def figure_for(aggregate: Aggregate, roster: Roster, sign: int) -> Figure:
    """`sign` times a value is lower for what the board takes to be better."""
    if aggregate.function == "sum_best":
        return SumBest(aggregate, roster, sign)
    kinds = {"count": Count, "sum": Sum, "total": Sum, "min": Extreme, "max": Extreme, "last": Last}
    return kinds[aggregate.function](aggregate, roster)


class Countback:
    """Counts each slot's finishes in each place."""

    def __init__(self, modes: list[int] | None) -> None:
        self._modes = modes
        self._places: defaultdict[int, Counter[int]] = defaultdict(Counter)

    def add(self, slots: Ints, plays: Columns) -> None:
        earned = plays["place"] != NO_PLACE
        if self._modes is not None:
            earned &= np.isin(plays["mode"], self._modes)
        for slot, place in zip(
            slots[earned].tolist(), plays["place"][earned].tolist(), strict=True
        ):
            self._places[slot][place] += 1

    def clear(self, slots: Ints) -> None:
        for slot in self._places.keys() & slots.tolist() if self._places else ():
            del self._places[slot]

    def sort_field(self, slots: Ints) -> Ragged:
        """Lists each place earned, best first, with its negated count; then a place below all."""
        numbers, lengths = [], []
        for slot in slots.tolist():
            earned = sorted(self._places.get(slot, {}).items())
            numbers += [number for place, count in earned for number in (place, -count)]
            numbers.append(MAX_PLACE + 1)
            lengths.append(2 * len(earned) + 1)
        return Ragged(np.array(numbers, np.int64), np.array(lengths, np.int64))


def _ranks(slots: Ints) -> Ints:
    """Numbers the repeats of each slot from zero, given sorted slots."""
    return np.arange(len(slots)) - np.searchsorted(slots, slots)
