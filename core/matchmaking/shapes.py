"""Numbers the shapes that a mode's matches may have, and groups them by when they are allowed."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from .conditions import Need
from .teams import Shape, Teams

CHOICE = 3  # times as many candidates as a match needs


class Stage(NamedTuple):
    """Holds the shapes that a search may make, the fullest first. The first need is any player."""

    numbers: Ints  # of the shapes
    sizes: Ints  # by shape and team
    demand: Ints  # by shape and need
    least: Ints  # by need, for any of the shapes
    quota: Ints  # by need: the players to gather around an anchor; for the first, the tickets
    looks: Ints  # by need: the most tickets to look at for those, unless the search is thorough
    has_bots: bool


class Shapes:
    """The first shape is the full one."""

    def __init__(self, mode: Teams, needs: list[Need]) -> None:
        self._needs, self._numbers = needs, dict[Shape, int]()
        usual, rules = mode.shapes(), mode.matchmaking
        self.full = self._stage(usual[:1])
        self.ranged = self._stage(usual) if len(usual) > 1 else None
        self.usual = len(usual)  # later shapes are short
        # Those for a ticket that has waited, each after the wait that it takes.
        self.later = [(it.after_s, self._stage(mode.shapes(it))) for it in rules.start_short]
        self.later.sort(key=lambda pair: pair[0])
        if rules.bots_after_s is not None:
            self.later.append((rules.bots_after_s, self._with_bots()))
        self.sizes = np.array(list(self._numbers), np.int64)
        self.seats = self.sizes.sum(axis=1)

    def allowed_after(self, wait_s: float) -> Stage:
        """Returns the stage with the smallest shapes that a ticket may have by now."""
        due = [stage for after_s, stage in self.later if after_s <= wait_s]
        return min([self.ranged or self.full, *due], key=lambda stage: stage.least[0])

    def _stage(self, shapes: list[Shape]) -> Stage:
        numbers = np.array([self._numbers.setdefault(one, len(self._numbers)) for one in shapes])
        demand = np.array([[sum(one), *(it.demand(one) for it in self._needs)] for one in shapes])
        quota = CHOICE * demand[0] + 2
        quota[0] += 8
        looks = quota * (16 if self._needs else 4)
        return Stage(numbers, np.array(shapes), demand, demand.min(axis=0), quota, looks, False)

    def _with_bots(self) -> Stage:
        least = np.append(1, np.zeros(len(self._needs), np.int64))
        return self.full._replace(least=least, has_bots=True)
