"""Searches each system's settings with CMA-ES, and gives the most promising more time."""

import math
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from cmaes import CMA

from ..progress import Progress
from ..rules import Mode
from .spaces import Space

GENERATION = 10  # trials
GENERATIONS_A_SETTING = 4  # at first, or a system with many would be dropped before it settles
FINALISTS, MORE_GENERATIONS = 2, 25


class Search:
    def __init__(self, space: Space, loss_of: Callable[[Mode], float], seed: int) -> None:
        self.name, self.size = space.name, space.size
        self._space, self._loss_of = space, loss_of
        self.best, self.loss = space.mode, math.inf
        self.curve: list[float] = []  # the best loss after each generation
        middle, bounds = np.full(space.size, 0.5), np.tile([0.0, 1.0], (space.size, 1))
        self._optimiser = CMA(middle, 0.15, bounds, seed=seed, population_size=GENERATION)

    def step(self) -> None:
        points, losses = [self._optimiser.ask() for _ in range(GENERATION)], []
        for mode in (self._space.at(one.tolist()) for one in points):
            losses.append(loss := self._loss_of(mode))
            if loss < self.loss:
                self.best, self.loss = mode, loss
        self._optimiser.tell(list(zip(points, losses, strict=True)))
        self.curve.append(self.loss)


def searched(
    spaces: Sequence[Space], loss_of: Callable[[Mode], float], seed: int, progress: Progress
) -> list[Search]:
    """Returns the searches, best first."""
    searches, done = [Search(one, loss_of, seed) for one in spaces], count(1)
    first = [one for one in searches for _ in range(GENERATIONS_A_SETTING * one.size)]

    def advance(steps: list[Search]) -> None:
        for search in steps:
            search.step()
            progress("searching", next(done), len(first) + FINALISTS * MORE_GENERATIONS)
        searches.sort(key=lambda one: one.loss)

    advance(first)
    advance(searches[:FINALISTS] * MORE_GENERATIONS)
    return searches
