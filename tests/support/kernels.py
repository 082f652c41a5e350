"""Compiles the kernels of the `ladder` or of the `matchmaker` into Numba's cache."""

import sys

from ladderlog.core.audit.forecasts import forecasts
from ladderlog.core.audit.view import View
from ladderlog.core.matchmaking.simulation import warm_up
from support.build import ladder_of, rules, tables
from support.crowd import Played
from support.detection import verdicts
from support.duels import RULES, duels


def ladder():
    """With the forecasts and the cheat signals."""
    tables(folded := ladder_of(rules(RULES), *duels(3)))
    forecasts(View(folded))
    list(verdicts([Played(one | {"mode": "duel"}, {}, []) for one in duels(3)]))


def matchmaker():
    warm_up(has_conditions=True)


if __name__ == "__main__":
    {"ladder": ladder, "matchmaker": matchmaker}[sys.argv[1]]()
