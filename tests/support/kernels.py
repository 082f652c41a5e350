"""Compiles the kernels of the `ladder` or of the `matchmaker` into Numba's cache."""

import sys

from ladderlog.core.matchmaking.simulation import warm_up
from support.build import ladder_of, rules, tables
from support.crowd import Played
from support.detection import verdicts
from support.duels import RULES, duels


def ladder():
    """With the cheat signals."""
    tables(ladder_of(rules(RULES), *duels(3)))
    list(verdicts([Played(one | {"mode": "duel"}, {}, []) for one in duels(3)]))


def matchmaker():
    warm_up(has_conditions=True)


if __name__ == "__main__":
    {"ladder": ladder, "matchmaker": matchmaker}[sys.argv[1]]()
