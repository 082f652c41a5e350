"""Reads from history the participations that some spans must count again."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..address import parts_of
from ..arrays import Ints
from ..timeline import RulesVersion, Timeline, boards_in
from .formula_columns import WithFormulas
from .history import History
from .names import NOBODY, Names
from .periods import Part, by_span, within
from .segment import Columns


def due_plays(
    history: History,
    timeline: Timeline,
    due: Mapping[str, Ints | None],
    players: Names,
    labels: Names,
) -> Iterator[Part]:
    """Yields those of each span's due players and clans, or all. It reads each segment once."""
    versions = {span: its for span in due if (its := timeline.versions_of(span))}
    for segment in history.segments:
        columns = segment.columns()
        for span, its in versions.items():
            start_ms, end_ms = its[0].start_ms, its[-1].end_ms
            if segment.last_ms < start_ms or end_ms <= segment.first_ms:
                continue
            is_inside = start_ms <= segment.first_ms and segment.last_ms < end_ms
            plays = columns if is_inside else within(columns, start_ms, end_ms)
            if theirs := _theirs(plays, due[span], its, players, labels):
                parts = by_span(timeline, labels, theirs, parts_of(span)[0])
                yield from (part for part in parts if part[0] == span)


def as_new(plays: Columns, players: Names, labels: Names) -> Columns:
    """Returns the counted participations, ready for boards to count them again."""
    plays = WithFormulas(plays.where(plays["counted"]), players, labels)
    plays["new"] = plays["beside_new"] = plays["counted"]
    return plays


def _theirs(
    plays: Columns, due: Ints | None, versions: list[RulesVersion], players: Names, labels: Names
) -> Columns | None:
    if due is None:
        return as_new(plays, players, labels)
    is_due = np.zeros(len(players), np.bool_)
    is_due[due[due != NOBODY]] = True
    has_clans = any(board.of == "clans" for board in boards_in(versions))
    whose = ["player", "clan"] if has_clans else ["player"]
    theirs = np.any([is_due.take(plays[who]) for who in whose], axis=0)
    if not theirs.any():
        return None
    plays = as_new(plays.cut(np.flatnonzero(theirs)), players, labels)
    for who in whose:  # formulas still see every clan
        plays[who] = np.where(is_due[plays[who]], plays[who], NOBODY)
    return plays
