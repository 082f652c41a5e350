"""The settings that a search may try. Each is a function of a point in the unit cube."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..rating_rules import Gaussian, Kalman, System
from ..ratings.row import SCORE
from ..rules import Mode
from ..season_rules import NewSeason
from .trial import Part

FIRST_GAMES = 10
MOST_ADVANTAGE = 300  # in Elo points
MOST_PULL = 0.8
TUNED_SIDES = 5

Range = Callable[[float], float]


class Space(NamedTuple):
    mode: Mode
    fixed: dict[str, Any]  # of its rating
    ranges: dict[str, Range]
    sides: Sequence[str]
    has_pull: bool

    @property
    def name(self) -> str:
        return self.fixed["system"] + " with margin" * self.fixed.get("margin", False)

    @property
    def size(self) -> int:
        return len(self.ranges) + len(self.sides) + self.has_pull

    def at(self, point: Sequence[float]) -> Mode:
        shares, mode = iter(point), self.mode
        table = self.fixed | {name: _short(one(next(shares))) for name, one in self.ranges.items()}
        rating = Mode.model_validate({"rating": table}).rating
        assert isinstance(rating, System)
        most = MOST_ADVANTAGE * rating.scale
        advantage = {side: _short(most * (2 * next(shares) - 1)) for side in self.sides}
        pull = round(MOST_PULL * float(next(shares)), 2) if self.has_pull else mode.new_season.pull
        return mode.model_copy(
            update={
                "rating": rating.model_copy(update={"advantage": advantage}),
                "new_season": mode.new_season.model_copy(update={"pull": pull}),
            }
        )


def spaces(mode: Mode, parts: Sequence[Part], may_pull: bool, keeps_scale: bool) -> Iterator[Space]:
    """With `keeps_scale`, it leaves out the systems in whose units other rules would be wrong."""
    rating, margin = mode.rating, _median_margin(parts)
    kept = rating.model_dump(include={"weight", "start", "mu", "beta"})
    elo = {"k": _log(2, 200), "first_k": _log(4, 400)}
    own = {"first_games": FIRST_GAMES}
    kalman = {"deviation": _log(100, 1000), "drift": _log(0.1, 100)}
    kalman |= {"typical_margin": _log(margin / 8, margin * 8), "power": float} if margin else {}
    of_kalman: dict[str, Any] = {"typical_margin": 1.0}
    if isinstance(rating, Kalman) and (spread := rating.performance_spread):
        of_kalman["performance"] = rating.performance
        kalman["performance_spread"] = _log(spread / 10, spread * 10)
    unit = rating.beta if isinstance(rating, Gaussian) else Gaussian().beta
    gaussian = {"sigma": _log(unit / 10, 4 * unit), "tau": _log(unit / 1000, unit)}
    glicko2 = {"deviation": _log(40, 600), "volatility": _log(0.002, 0.5)}
    systems = [
        ("elo", own, elo),
        *[("elo", own | {"margin": True}, elo)] * bool(margin),
        ("glicko2", {"min_deviation": 10.0, "max_volatility": 0.5}, glicko2),
        ("kalman", of_kalman, kalman),
        ("openskill", {}, gaussian),
        # Its name is not free to use, so it is never offered to a game that does not use it.
        *[("trueskill", {}, gaussian)] * (rating.system == "trueskill"),
    ]
    flips = {
        one
        for part in parts
        for one in part.season_starts_ms
        if one > parts[0].plays["ended_at"][0]
    }
    has_pull = may_pull and bool(flips) and not mode.new_season.reset
    for system, fixed, ranges in systems:
        is_alike = (ranges is gaussian) == isinstance(rating, Gaussian)
        if is_alike or not keeps_scale:
            shared = kept if is_alike else {"weight": kept["weight"]}
            yield Space(
                mode, {"system": system, **shared, **fixed}, ranges, _sides(parts), has_pull
            )


def has_own_units(mode: Mode) -> bool:
    """Tells whether a mode has other rules that are in its rating's units."""
    inflates = mode.new_season.inflate != NewSeason().inflate
    return bool(
        mode.decay or inflates or (mode.ranks and mode.ranks.ratings) or mode.teams or mode.sides
    )


def _sides(parts: Sequence[Part]) -> list[str]:
    """Only differences count, so if all players have a side, the one that wins least has none."""
    players, wins, unsided = Counter[str](), Counter[str](), 0
    for part in parts:
        has_one = np.zeros(len(part.terms), np.bool_)
        for side, is_there in part.sides.items():
            players[side] += int(is_there.sum())
            wins[side] += int((part.plays["rank"][is_there] == 0).sum())
            has_one |= is_there
        match = np.cumsum(part.plays["head"]) - 1
        unsided += int((~has_one & (np.bincount(match, has_one)[match] > 0)).sum())
    sides = [side for side, count in players.most_common(TUNED_SIDES) if count]
    return sorted(sides, key=lambda side: wins[side] / players[side])[0 if unsided else 1 :]


def _median_margin(parts: Sequence[Part]) -> float:
    """Returns 0 if the scores say no more than who won."""
    steps = (abs(np.diff(one.terms[:, SCORE]))[~one.plays["head"][1:]] for one in parts)
    margins = np.concatenate(list(steps))
    margins = margins[margins > 0]
    return float(np.median(margins).clip(0.01, 1e5)) if len(margins) and np.ptp(margins) else 0.0


def _log(least: float, most: float) -> Range:
    return lambda share: min(max(least * (most / least) ** share, 1e-3), 1e6)


def _short(number: float) -> float:
    return float(f"{number:.3g}")
