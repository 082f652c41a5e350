"""What no system may do: lower a winner, or leave a side below an equal one that it beat."""

from ..arrays import Floats, Ints
from ..compiled import kernel
from .row import UNCERTAINTY, VALUE, Settings
from .sides import ROUNDING, strength_gap

JUST_UNDER_ONE = 1 - 2.0**-50


@kernel
def keep_floors(
    settings: Settings, before: Floats, lobby: Floats, side: Ints, rank: Ints, sums: Floats
) -> None:
    """Lifts each row of a rated lobby to its floors.

    A winner is on a side that came first, alone or not, and ahead of some other. Their floor is
    their shown rating before the match, and their value gives way only once their uncertainty is
    back where it was. A player's other floors are the new value and shown rating of each who
    began as they did, on an equal side that finished behind.
    """
    first, last = rank[0], rank[0]
    for one in range(len(rank)):
        first, last = min(first, rank[one]), max(last, rank[one])
    for i in range(len(lobby)):
        if rank[side[i]] == last:
            continue
        if rank[side[i]] == first:
            floor = _shown(settings, before, i)
            uncertainty = min(before[i, UNCERTAINTY], lobby[i, UNCERTAINTY])
            _lift(settings, lobby, i, floor + settings.caution * uncertainty, floor)
        if not settings.caution:  # the other systems keep equals in order by themselves
            continue
        for other in range(len(lobby)):
            if (
                abs(before[other, VALUE] - before[i, VALUE]) <= ROUNDING
                and abs(before[other, UNCERTAINTY] - before[i, UNCERTAINTY]) <= ROUNDING
                and rank[side[other]] > rank[side[i]]
                and not strength_gap(sums, side[i], side[other])
            ):
                _lift(settings, lobby, i, lobby[other, VALUE], _shown(settings, lobby, other))


@kernel
def _lift(settings: Settings, lobby: Floats, i: int, value: float, floor: float) -> None:
    """Gives a row at least this value, and a shown rating of at least this floor.

    Where only the shown rating is too low, the uncertainty gives way. To raise the value instead
    would let a player farm skill from wins that prove nothing.
    """
    ours = _shown(settings, lobby, i)
    if lobby[i, VALUE] < value or ours < floor:
        lobby[i, VALUE] = max(lobby[i, VALUE], value)
        if settings.caution:
            margin = (lobby[i, VALUE] - max(ours, floor)) * JUST_UNDER_ONE  # rounds the safe way
            lobby[i, UNCERTAINTY] = margin / settings.caution


@kernel
def _shown(settings: Settings, rows: Floats, i: int) -> float:
    return rows[i, VALUE] - settings.caution * rows[i, UNCERTAINTY]
