"""Rates a mode's matches under other settings, with the fold's own kernels, and scores them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..audit.forecasts import Scored, scored
from ..ladder.ladder import Ladder
from ..ladder.ratings import Ratings
from ..ladder.reports import SEED
from ..ladder.segment import SEED_COLUMNS, Columns
from ..ladder.terms import sides_in, terms_of
from ..rating_rules import Kalman, System
from ..ratings import repair
from ..ratings.rate import carry_all, new_room
from ..ratings.row import ADVANTAGE, NO_ROW, ROW, settings_of
from ..rules import Mode
from ..timeline import Timeline
from ..times import LATEST_MS

MOST_SIDES = 100
_NUMBERS = ("ended_at", "player", "side", "rank")


class Part(NamedTuple):
    """Some of a mode's counted participations and seeds, in match order."""

    plays: Columns
    terms: Floats  # but for the advantage
    sides: dict[str, Bools]  # which participations have each
    seeds: Floats
    season_starts_ms: Floats

    @property
    def times_ms(self) -> Ints:
        """Of its matches."""
        return self.plays["ended_at"][self.plays["head"] & self.plays["is_match"]]


def parts_of(
    ladder: Ladder, ratings: Ratings, mode: Mode, end_ms: int = LATEST_MS
) -> Iterator[Part]:
    kept = mode.rating.model_dump(include={"weight", "performance", "performance_spread"})
    with_all_terms = mode.model_copy(
        update={"rating": Kalman(system="kalman", typical_margin=1, **kept)}
    )
    for segment in ladder.history.segments:
        plays = segment.columns()
        is_due = plays["counted"] & plays["ratable"] & (plays["ended_at"] < end_ms)
        plays = ratings.with_formulas(plays).where(is_due & (plays["mode"] == ratings.mode))
        if not len(plays["head"]):
            continue
        own = {name: np.array(plays[name]) for name in ("head", "left", *_NUMBERS)}
        for name in _NUMBERS:  # as in the fold, so that Numba need not compile its kernels again
            own[name].flags.writeable = False
        own["is_match"] = plays["kind"] != SEED
        sides = sides_in(plays)
        names = sides.drop_nulls().unique().sort().head(MOST_SIDES)
        seeds = [plays[name] for name in SEED_COLUMNS] if segment.has_seeds else np.empty((1, 0))
        yield Part(
            Columns(own.__getitem__),
            terms_of(with_all_terms, plays),
            {name: sides.eq_missing(name).to_numpy() for name in names},
            np.stack(list(seeds)),
            _season_starts_ms(ladder.timeline, segment.first_ms, segment.last_ms),
        )


def trial(mode: Mode, parts: Iterable[Part], players: int) -> Iterator[tuple[Part, Scored]]:
    """Forecasts each match before it is rated."""
    settings = settings_of(mode.model_copy(update={"ranks": None}))
    assert settings and isinstance(mode.rating, System)
    ratings, changed = np.tile(NO_ROW, (players, 1)), np.zeros(players, np.bool_)
    for part in parts:
        plays, terms, rows = part.plays, part.terms.copy(), len(part.terms)
        for side in mode.rating.by_side.keys() & part.sides.keys():
            terms[part.sides[side], ADVANTAGE] = mode.rating.by_side[side]
        always, never = np.ones(rows, np.bool_), np.zeros(rows, np.bool_)
        stretch = repair.Stretch(
            rated=always,
            counts=always,
            counted=never,
            **{name: plays[name] for name in ("head", "left", *_NUMBERS)},
            before=np.empty((len(ROW), rows)),
            seed=part.seeds,
            shown=np.empty(rows, np.int64),
            rank_progress=(no_ranks := np.empty(0, np.int32)),
            rank_points=no_ranks,
            terms=terms,
            progress=no_ranks,
        )
        its = (
            settings._replace(season_starts_ms=part.season_starts_ms)
            if mode.has_new_seasons
            else settings
        )
        repair.replay(its, stretch, 0, rows, ratings, changed, never.copy(), new_room())
        is_match = plays["is_match"]
        began, matches = np.ascontiguousarray(stretch.before.T[is_match]), plays.where(is_match)
        carry_all(its, began, np.array(matches["ended_at"]))
        yield part, scored(its, matches, began, terms[is_match, ADVANTAGE])


def _season_starts_ms(timeline: Timeline, first_ms: int, last_ms: int) -> Floats:
    found = set[int]()
    while True:
        starts_ms, next_ms = timeline.flips_around(first_ms)
        found.update(starts_ms)
        if (first_ms := next_ms) > last_ms:
            return np.array(sorted(found), np.float64)
