"""How well each mode's ratings foretold the matches that were then played."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..ladder.ratings import Ratings
from ..ladder.reports import SEED
from ..ladder.segment import Columns
from ..ratings.odds import LOSS, RIGHT, forecast
from ..ratings.rate import new_room
from ..ratings.row import ADVANTAGE, SYSTEMS, Settings
from .view import View


class Forecasts(NamedTuple):
    mode: str
    system: str
    matches: int
    log_loss: float  # a draw counts as half a win; tossing a coin gives 0.693
    accuracy: float | None  # how often the favourite won, draws aside


class Scored(NamedTuple):
    shares: Floats  # `EXPECTED` and `TAKEN`, for each participation
    scores: Floats  # `LOSS` and `RIGHT`, for each match


def forecasts(view: View) -> list[Forecasts]:
    totals: defaultdict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(4))
    for _, plays in view.plays():
        for mode, ratings in view.ladder.rated_modes.items():
            rated = plays.where(ratings.rates(plays) & (plays["kind"] != SEED))
            for settings, _, (_, scores) in scored_by_version(ratings, rated):
                right = scores[~np.isnan(scores[:, RIGHT]), RIGHT]
                sums = len(scores), scores[:, LOSS].sum(), len(right), right.sum()
                totals[mode, SYSTEMS[settings.system]] += sums
    return [_summary(mode, system, total) for (mode, system), total in sorted(totals.items())]


def scored_by_version(ratings: Ratings, plays: Columns) -> Iterator[tuple[Settings, slice, Scored]]:
    """Takes whole matches that these ratings have rated."""
    began, advantage = ratings.began_with(plays), ratings.terms(plays)[:, ADVANTAGE]
    for settings, rows in ratings.by_version(plays):
        yield settings, rows, scored(settings, plays.cut(rows), began[rows], advantage[rows])


def scored(settings: Settings, plays: Columns, began: Floats, advantage: Floats) -> Scored:
    starts = np.append(np.flatnonzero(plays["head"]), len(began))
    side, rank, times_ms = (np.array(plays[name]) for name in ("side", "rank", "ended_at"))
    found = Scored(np.empty((len(began), 2)), np.empty((len(starts) - 1, 2)))
    forecast(settings, began, advantage.copy(), starts, side, rank, times_ms, new_room(), *found)
    return found


def _summary(mode: str, system: str, total: Floats) -> Forecasts:
    matches, loss, decided, right = total.tolist()
    accuracy = round(right / decided, 4) if decided else None
    return Forecasts(mode, system, int(matches), round(loss / matches, 4), accuracy)
