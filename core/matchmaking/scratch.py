"""How hard a search tries, and the arrays in which it works."""

from typing import NamedTuple

from ..arrays import Bools, Floats, Ints
from ..compiled import kernel
from .lineup import (
    SPENT,
    Lineup,
)

STEPS = 300  # tickets tried in the search around one anchor, besides one for each seat
NEAREST, LOWEST, HIGHEST, SHUFFLED = range(4)  # which neighbours to prefer
NO_LIMIT = 2**62
BELOW, ABOVE = range(2)


class Effort(NamedTuple):
    lean: int = NEAREST
    steps: int = STEPS
    budget: int = NO_LIMIT  # of checks of the conditions, for the whole search
    is_thorough: bool = False  # it looks through all the tickets within an anchor's cap
    most_seats: int = NO_LIMIT
    salt: int = 0  # for a shuffle


class Scratch(NamedTuple):
    """A *place* is an index into the list of slots, plus one. A *pick* is an index into `near`."""

    links: Ints  # by direction, need and place: towards the nearest free ticket that meets the need
    needs: Ints  # the scarcest first
    seen: Ints  # by place, the last anchor that looked at it
    near: Ints  # the slots of the anchor and its neighbours, in order of preference
    places: Ints  # of the same
    order: Floats
    is_picked: Bools
    supply: Ints  # by need, of those near
    spare: Ints  # by need; scratch
    turns: Ints  # the teams, in the order in which they are filled
    slots: Ints  # this and the next have the line-up that was found
    teams: Ints
    lineup: Lineup
    other: Lineup  # for trying other splits


@kernel
def is_spent(work: Scratch, effort: Effort) -> bool:
    return work.lineup.totals[SPENT] + work.other.totals[SPENT] > effort.budget
