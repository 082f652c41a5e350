"""A mode's matchmaking rules, with every default worked out."""

import math
from collections.abc import Iterable
from statistics import fmean

import numpy as np

from ..address import GLOBAL
from ..arrays import Floats
from ..ratings.row import ELO, Settings, system_settings
from ..rules import Gaussian, Rules

ELO_BETA = 200  # the spread of a player's performance, in Elo points


class Policy:
    def __init__(self, rules: Rules, name: str) -> None:
        mode = rules.modes[name]
        self.mode, self.rules, self.calendar = name, mode.matchmaking, rules.calendar
        self.teams, self.team_size = mode.teams or 1, mode.team_size or 1
        self.regions = [GLOBAL, *rules.regions]  # a set of them is a mask, with a bit for each
        everywhere, self.listed_regions = self.mask(self.regions), rules.regions
        self.homes = {  # each region's number, and the mask of those within reach without pings
            name: (at, 1 << at if at and not self.rules.casual else everywhere)
            for at, name in enumerate(self.regions)
        }
        self.ratings = system_settings(mode.rating) or Settings(ELO, 1500.0)
        self.scale = mode.rating.beta / ELO_BETA if isinstance(mode.rating, Gaussian) else 1.0
        self.window, self.widen_by, self.cap, self.smurf_boost = (
            default * self.scale if given is None else given
            for given, default in [
                (self.rules.window, 50),
                (self.rules.widen_by, 25),
                (self.rules.cap, 300),
                (self.rules.smurf_boost, 400),
            ]
        )
        self._named: dict[int, list[str]] = {}
        short = self.rules.start_short
        self.least_teams = (short and short.teams) or self.teams
        self.least_team_size = (short and short.team_size) or self.team_size
        self.seats = self.teams * self.team_size
        self.least_seats = self.least_teams * self.least_team_size

    def mask(self, regions: Iterable[str]) -> int:
        return sum(1 << self.regions.index(region) for region in regions)

    def named(self, mask: int) -> list[str]:
        if mask not in self._named:
            self._named[mask] = [name for bit, name in enumerate(self.regions) if mask >> bit & 1]
        return self._named[mask]

    def windows(self, wait_s: Floats, uncertainty: Floats, speed: float = 1.0) -> Floats:
        steps = np.floor(wait_s * (speed / self.rules.widen_every_s))
        widened = np.minimum(self.window + self.widen_by * steps, self.cap)
        return widened + self.rules.k * uncertainty

    def speedup(self, now_ms: int, waiting: int) -> tuple[float, str | None]:
        """Returns how many times as fast windows widen now, and the relaxation behind that."""
        speeds: list[tuple[float, str | None]] = [(1.0, None)]
        if (overload := self.rules.overload) and waiting >= overload.tickets:
            speeds.append((overload.widen, "overload"))
        start = self.rules.season_start
        if start and now_ms - self.calendar.season_at(now_ms).start_ms < start.hours * 3_600_000:
            speeds.append((start.widen, "season_start"))
        return max(speeds, key=lambda speed: speed[0])

    def party_rating(self, ratings: list[float]) -> float:
        """The joint skill is the rating whose odds of winning are the mean of the members' odds."""
        best, unit = max(ratings), self.scale * 400 / math.log(10)
        if self.rules.party_rating == "joint":
            return best + unit * math.log(fmean(math.exp((one - best) / unit) for one in ratings))
        return best if self.rules.party_rating == "max" else fmean(ratings)

    def can_play_unmixed(self, size: int) -> bool:
        sizes = range(self.least_team_size, self.team_size + 1)
        return any(team_size % size == 0 for team_size in sizes)
