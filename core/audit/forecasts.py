"""How well each mode's ratings foretold the matches that were then played."""

from typing import NamedTuple

import numpy as np

from ..ladder.reports import SEED
from ..ratings.odds import score_forecasts
from ..ratings.rate import new_room
from ..ratings.row import SYSTEMS
from .view import View


class Forecasts(NamedTuple):
    mode: str
    system: str
    matches: int
    log_loss: float  # a draw counts as half a win; tossing a coin gives 0.693
    accuracy: float | None  # how often the favourite won, draws aside


def forecasts(view: View) -> list[Forecasts]:
    totals, room = {}, new_room()
    for _, plays in view.plays():
        for mode, ratings in view.ladder.rated_modes.items():
            rated = plays.where(ratings.rates(plays) & (plays["kind"] != SEED))
            for settings, rows in ratings.by_era(rated):
                part = rated.cut(rows)
                starts = np.append(np.flatnonzero(part["head"]), len(part["head"]))
                side, rank, times_ms = (
                    np.array(part[name]) for name in ("side", "rank", "ended_at")
                )
                total = totals.setdefault((mode, SYSTEMS[settings.system]), np.zeros(4))
                began = ratings.began_with(part)
                score_forecasts(
                    settings, began, starts, side, rank, times_ms, room.sums, room.rank, total
                )
    found = []
    for (mode, system), total in sorted(totals.items()):
        matches, loss, decided, right = total.tolist()
        accuracy = round(right / decided, 4) if decided else None
        found.append(Forecasts(mode, system, int(matches), round(loss / matches, 4), accuracy))
    return found
