"""Searches each system's settings with CMA-ES, and gives the most promising more time."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from cmaes import CMA

from ..progress import Progress
from ..rules import Mode
from .spaces import Space

GENERATION = 10  # trials
FIRST_GENERATIONS, MORE_GENERATIONS, FINALISTS = 8, 25, 2


class Search:
    def __init__(self, space: Space, loss_of: Callable[[Mode], float], seed: int) -> None:
        self.name, self._space, self._loss_of = space.name, space, loss_of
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
    searches, done = [Search(one, loss_of, seed) for one in spaces], 0
    total = len(searches) * FIRST_GENERATIONS + FINALISTS * MORE_GENERATIONS
    for count, generations in ((len(searches), FIRST_GENERATIONS), (FINALISTS, MORE_GENERATIONS)):
        for search in searches[:count] * generations:
            search.step()
            progress("searching", done := done + 1, total)
        searches.sort(key=lambda one: one.loss)
    return searches
