"""How well each mode's ratings foretold the matches that were then played."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..ladder.reports import SEED
from ..ladder.segment import Columns
from ..ratings.odds import score_forecasts
from ..ratings.rate import Room, new_room
from ..ratings.row import SYSTEMS, Settings
from .view import View


class Forecasts(NamedTuple):
    mode: str
    system: str
    matches: int
    log_loss: float  # a draw counts as half a win; tossing a coin gives 0.693
    accuracy: float | None  # how often the favourite won, draws aside


def forecasts(view: View) -> list[Forecasts]:
    totals: defaultdict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(4))
    room = new_room()
    for _, plays in view.plays():
        for mode, ratings in view.ladder.rated_modes.items():
            rated = plays.where(ratings.rates(plays) & (plays["kind"] != SEED))
            for settings, rows in ratings.by_version(rated):
                part = rated.cut(rows)
                total = totals[mode, SYSTEMS[settings.system]]
                _score(settings, part, ratings.began_with(part), room, total)
    return [_summary(mode, system, total) for (mode, system), total in sorted(totals.items())]


def _score(settings: Settings, plays: Columns, began: Floats, room: Room, total: Floats) -> None:
    starts = np.append(np.flatnonzero(plays["head"]), len(plays["head"]))
    side, rank, times_ms = (np.array(plays[name]) for name in ("side", "rank", "ended_at"))
    score_forecasts(settings, began, starts, side, rank, times_ms, room.sums, room.rank, total)


def _summary(mode: str, system: str, total: Floats) -> Forecasts:
    matches, loss, decided, right = total.tolist()
    accuracy = round(right / decided, 4) if decided else None
    return Forecasts(mode, system, int(matches), round(loss / matches, 4), accuracy)
