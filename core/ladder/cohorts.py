"""Who has joined which cohort of one board in one span, as the ledger's placements say."""

from collections import Counter
from typing import NamedTuple, get_args

import numpy as np

from ..address import cohort_name
from ..arrays import Ints
from ..entries import Placement, Why
from .cells import FLAG, Cells
from .names import CLAN, NOBODY, Names
from .roster import ABSENT, Roster

WHYS = get_args(Why)


class CohortsKey(NamedTuple):
    span: str
    board: str
    edition: int


class Cohorts:
    """Nothing is ever taken out of it, so no correction reshuffles anyone."""

    def __init__(self) -> None:
        self.roster = Roster()
        # A cohort and a league are codes of labels. `move` is filled in as the span is closed.
        code = "uint32", NOBODY
        self.cells = Cells(self.roster, cohort=code, league=code, level=FLAG, why=FLAG, move=FLAG)
        self.latest: dict[str, int] = {}  # by league, the number of its newest cohort
        self.sizes = Counter[str]()  # by cohort

    def codes_of(self, players: Ints) -> Ints:
        """Returns the code of each player's cohort, or `NOBODY`."""
        slots, codes = self.roster.find(players), np.full(len(players), NOBODY, np.uint32)
        codes[slots != ABSENT] = self.cells["cohort"][slots[slots != ABSENT]]
        return codes

    def place(self, placement: Placement, players: Names, labels: Names) -> Ints:
        """Applies a placement, unless another came first. Returns the players who have joined."""
        prefix, joiners = CLAN * placement["of_clans"], placement["players"]
        codes = players.array([prefix + one["player_id"] for one in joiners])
        if placement["placed_before"] != len(self.roster) or self.codes_of(codes).any():
            return codes[:0]
        names = [cohort_name(one["league"], one["cohort"]) for one in joiners]
        slots = self.roster.enrol(codes)
        self.cells["cohort"][slots] = labels.array(names)
        self.cells["league"][slots] = labels.array([one["league"] for one in joiners])
        self.cells["level"][slots] = [one["level"] for one in joiners]
        self.cells["why"][slots] = [WHYS.index(one["why"]) for one in joiners]
        self.latest |= {one["league"]: one["cohort"] for one in joiners}
        self.sizes.update(names)
        return codes
