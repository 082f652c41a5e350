"""Sorts participations into the rules versions and spans that they belong to."""

from collections.abc import Iterator

import numpy as np

from ..address import span_of
from ..arrays import Ints
from ..seasons import LONGEST_MATCH_MS, Calendar, Period
from ..timeline import RulesVersion, Timeline, boards_in
from .names import Names
from .segment import Columns

Part = tuple[str, RulesVersion, Columns]


def by_span(
    timeline: Timeline, labels: Names, plays: Columns, period: Period | None = "season"
) -> Iterator[Part]:
    """Splits participations by rules version and span, and keeps each part in order.

    It uses the spans of one kind of period, or with None those of each kind that some board has.
    """
    for version in timeline.versions:
        start, end = np.searchsorted(plays["ended_at"], [version.start_ms, version.end_ms]).tolist()
        part = plays if end - start == len(plays["ended_at"]) else plays.cut(slice(start, end))
        kinds: set[Period] = {period} if period else {one.period for one in boards_in([version])}
        for kind in sorted(kinds) if start < end else ():
            calendar = version.rules.calendar.of_period(kind)
            for name, rows in _split(calendar, _calendar_times(calendar, labels, part)):
                yield span_of(kind, name), version, part.cut(rows)


def within(plays: Columns, start_ms: int, end_ms: int) -> Columns:
    """Returns the participations that ended from `start_ms` on, and before `end_ms`."""
    return plays.cut(slice(*np.searchsorted(plays["ended_at"], [start_ms, end_ms]).tolist()))


def _calendar_times(calendar: Calendar, labels: Names, plays: Columns) -> Ints:
    times_ms = plays["ended_at"]
    if calendar.by_start:  # a missing start is NaN
        started_ms = np.maximum(plays["started_at"], times_ms - LONGEST_MATCH_MS)
        times_ms = np.fmin(started_ms, times_ms).astype(np.int64)
    for region, late_ms in calendar.stagger_ms.items():
        times_ms = times_ms - late_ms * (plays["region"] == labels.code(region))
    return times_ms


def _split(calendar: Calendar, times_ms: Ints) -> Iterator[tuple[str, slice | Ints]]:
    order, start = None, 0
    if calendar.by_start or calendar.stagger_ms:  # else the times are in order
        order = np.argsort(times_ms, kind="stable")
        times_ms = times_ms[order]
    while start < len(times_ms):
        season = calendar.season_at(int(times_ms[start]))
        end = int(np.searchsorted(times_ms, season.end_ms))
        yield season.name, slice(start, end) if order is None else np.sort(order[start:end])
        start = end
