"""What every rating system shares: a player's rating row, and its settings as a kernel takes them.

A system's kernel gets a `lobby` with a row for each player, each player's `side` (0, 1, ...), and
each side's `rank` (lower is better, equal is a tie). It updates the lobby in place, and keeps its
working in `sums`, which has a row for each side. Where a kernel takes `only`, it may leave the
rows of all other sides undone.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .. import rules
from ..arrays import Floats
from ..times import DAY_MS, EARLIEST_MS

# The columns of a row. All are floats, which hold counts and milliseconds exactly.
ROW = ("value", "uncertainty", "volatility", "games", "last_played")
VALUE, UNCERTAINTY, VOLATILITY, GAMES, LAST_PLAYED = range(len(ROW))
NO_ROW = (0.0, 0.0, 0.0, 0.0, -math.inf)  # that of a player who has never been rated
MAX_VALUE = 1e12  # a thousand times the largest seed; a float still holds its thousandths

SYSTEMS = ("elo", "glicko2", "trueskill", "openskill")
ELO, GLICKO2, TRUESKILL, OPENSKILL = range(len(SYSTEMS))


class Settings(NamedTuple):
    system: int
    value: float  # this and the next two make a newcomer's row
    uncertainty: float = 0.0
    volatility: float = 0.0
    caution: float = 0.0  # a board shows the value less this many uncertainties
    k: float = 0.0
    beta: float = 0.0
    tau: float = 0.0
    draw_quantile: float = 0.0
    period_ms: float = 0.0
    min_uncertainty: float = 0.0
    max_volatility: float = 0.0
    # An older row is of another system, and counts for nothing.
    since_ms: float = float(EARLIEST_MS)
    pull: float = 0.0  # this and the next two happen at each of the `season_starts_ms`
    inflate: float = 0.0
    reset: bool = False
    season_starts_ms: Floats = np.zeros(0)  # the latest ones, in order
    decay_after_days: float = 0.0
    decay_per_day: float = 0.0
    decay_floor: float = 0.0


def settings_of(mode: rules.Mode) -> Settings | None:
    """Returns the settings of a mode's rating system, with its rules for new seasons and decay."""
    settings = system_settings(mode.rating)
    if settings is None:
        return None
    settings = settings._replace(**mode.new_season.model_dump())
    if decay := mode.decay:
        start = settings.value - settings.caution * settings.uncertainty
        floor = start if decay.floor is None else decay.floor
        return settings._replace(
            decay_after_days=float(decay.after_days), decay_per_day=decay.per_day, decay_floor=floor
        )
    return settings


def system_settings(rating: rules.Rating) -> Settings | None:
    match rating:
        case rules.Unrated():
            return None
        case rules.Elo():
            return Settings(ELO, rating.start, k=rating.k)
        case rules.Glicko2():
            return Settings(
                GLICKO2,
                rating.start,
                rating.deviation,
                rating.volatility,
                tau=rating.tau,
                period_ms=rating.period_days * DAY_MS,
                min_uncertainty=rating.min_deviation,
                max_volatility=rating.max_volatility,
            )
        case rules.OpenSkill():
            return _gaussian(OPENSKILL, rating)
        case rules.TrueSkill():
            draw_quantile = NormalDist().inv_cdf((1 + rating.draw_probability) / 2)
            return _gaussian(TRUESKILL, rating)._replace(draw_quantile=draw_quantile)


def _gaussian(system: int, rating: rules.Gaussian) -> Settings:
    return Settings(system, rating.mu, rating.sigma, caution=3.0, beta=rating.beta, tau=rating.tau)
