"""A ladder's history as it is at one offset, with all that it takes to spell its rows out."""

from collections.abc import Callable, Iterator
from copy import copy, deepcopy

import numpy as np

from ..arrays import Bools
from ..ladder.ladder import Ladder
from ..ladder.periods import by_span, within
from ..ladder.segment import Columns, Segment


class Snapshot:
    """Stays as it is while the ladder moves on, so another thread can read it.

    It is cheap to take, since segments never change. It shares the ladder's players, whose names
    it only reads, and who are only ever added to.
    """

    def __init__(self, ladder: Ladder) -> None:
        self.offset, self.timeline = ladder.offset, ladder.timeline
        self.history = copy(ladder.history)
        self.players, self.labels = ladder.players, deepcopy(ladder.labels)
        self.raters = [one.over(one.rows[:0].copy()) for one in ladder.rated_modes.values()]
        self.erasures = list(ladder.moderation.erasures)
        self.approved = list(ladder.moderation.approved_results())

    def plays(
        self, start_ms: int, end_ms: int, wanted: Callable[[Segment, Columns], Bools] | None = None
    ) -> Iterator[tuple[Segment, Columns]]:
        """Yields the counted participations and seeds, with their `season` and their `row`."""
        for segment in self.history.between(start_ms, end_ms):
            plays = segment.columns()
            plays["row"] = np.arange(segment.rows)
            plays = within(plays, start_ms, end_ms)
            plays = plays.where(wanted(segment, plays)) if wanted else plays
            for season, _, part in by_span(
                self.timeline, self.labels, plays.where(plays["counted"])
            ):
                part["season"] = np.array(season)
                yield segment, part
