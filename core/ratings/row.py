"""What every rating system shares: a player's rating row, and its settings as a kernel takes them.

A system's kernel gets a `lobby` with a row for each player, each player's `side` (0, 1, ...), and
each side's `rank` (lower is better, equal is a tie). It updates the lobby in place, and keeps its
working in `sums`, which has a row for each side. `terms` has a row for each player too, but only
if the settings say so. Where a kernel takes `only`, it may leave the
rows of all other sides undone.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .. import rating_rules as rules
from ..address import DIVISION_POINTS
from ..arrays import Floats
from ..rules import Mode
from ..times import DAY_MS, EARLIEST_MS

# The columns of a row. All are floats, which hold counts and milliseconds exactly.
ROW = ("value", "uncertainty", "volatility", "games", "last_played")
VALUE, UNCERTAINTY, VOLATILITY, GAMES, LAST_PLAYED = range(len(ROW))
NO_ROW = (0.0, 0.0, 0.0, 0.0, -math.inf)  # that of a player who has never been rated
MAX_VALUE = 1e12  # a thousand times the largest seed; a float still holds its thousandths

# The columns of a player's terms in one match. The score is their side's, and the higher wins.
ADVANTAGE, WEIGHT, SCORE, PERFORMANCE = range(4)
PLAIN_TERMS = (0.0, 1.0, math.nan, math.nan)

SYSTEMS = ("elo", "glicko2", "trueskill", "openskill", "kalman")
ELO, GLICKO2, TRUESKILL, OPENSKILL, KALMAN = range(len(SYSTEMS))
RANKED_SPAN = 400  # in Elo points: by default the tiers reach so far either side of the start


class RankSettings(NamedTuple):
    tiers: int = 0
    tier_points: int = 0
    placement_games: int = 0
    shield_games: int = 0
    points: int = 0
    floors: int = 0  # a bit for each tier
    season_drop: int = 0  # in points, or -1 for a new placement
    bottom: float = 0.0  # this and the next are hidden ratings
    top: float = 0.0


class Settings(NamedTuple):
    system: int
    value: float  # this and the next two make a newcomer's row
    uncertainty: float = 0.0
    volatility: float = 0.0
    caution: float = 0.0  # a board shows the value less this many uncertainties
    has_terms: bool = False
    k: float = 0.0
    margin: bool = False
    first_games: int = 0
    first_k: float = 0.0
    typical_margin: float = 0.0
    power: float = 0.0
    noise: float = 0.0
    performance_spread: float = 0.0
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
    ranks: RankSettings = RankSettings()
    ranks_since_ms: float = float(EARLIEST_MS)  # the progress of an older row counts for nothing


def settings_of(mode: Mode) -> Settings | None:
    """Returns a mode's rating settings, with its rules for seasons, decay and ranks."""
    settings = system_settings(mode.rating)
    if settings is None:
        return None
    settings = settings._replace(**mode.new_season.model_dump())
    if mode.ranks and isinstance(mode.rating, rules.System):
        settings = settings._replace(ranks=_rank_settings(mode.ranks, settings.value, mode.rating))
    if decay := mode.decay:
        start = settings.value - settings.caution * settings.uncertainty
        floor = start if decay.floor is None else decay.floor
        return settings._replace(
            decay_after_days=float(decay.after_days), decay_per_day=decay.per_day, decay_floor=floor
        )
    return settings


def system_settings(rating: rules.Rating) -> Settings | None:
    if isinstance(rating, rules.Unrated):
        return None
    settings = _own_settings(rating)
    has_scores = settings.margin or settings.system == KALMAN
    return settings._replace(has_terms=bool(rating.advantage or rating.weight or has_scores))


def _rank_settings(ranks: rules.Ranks, start: float, rating: rules.System) -> RankSettings:
    span = RANKED_SPAN * rating.scale
    return RankSettings(
        len(ranks.tiers),
        ranks.tier_points,
        ranks.placement_games,
        ranks.shield_games,
        ranks.points,
        sum(1 << at for at, tier in enumerate(ranks.tiers) if tier in ranks.floors),
        -1 if ranks.new_season == "placement" else ranks.new_season * DIVISION_POINTS,
        *(ranks.ratings or (start - span, start + span)),
    )


def _own_settings(rating: rules.Rated) -> Settings:
    match rating:
        case rules.Elo():
            own = rating.model_dump(include={"k", "margin", "first_games", "first_k"})
            return Settings(ELO, rating.start, **own)
        case rules.Kalman():
            own = rating.model_dump(include={"typical_margin", "power", "noise"})
            own["performance_spread"] = rating.performance_spread or 0.0
            return Settings(KALMAN, rating.start, rating.deviation, tau=rating.drift, **own)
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
