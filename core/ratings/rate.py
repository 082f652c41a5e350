"""Rates one match, under any system."""

from ..arrays import Bools, Floats, Ints
from ..compiled import kernel
from .elo import elo
from .glicko2 import glicko2
from .openskill import openskill
from .row import (
    ELO,
    GAMES,
    GLICKO2,
    LAST_PLAYED,
    ROW,
    TRUESKILL,
    UNCERTAINTY,
    VALUE,
    VOLATILITY,
    Settings,
)
from .trueskill import trueskill

WIDTH = len(ROW)


@kernel
def rate(
    settings: Settings, lobby: Floats, side: Ints, rank: Ints, left: Bools, time_ms: int
) -> None:
    """Move each row of `lobby` from before the match to after it. A newcomer's row is all zeros.

    A player who left is rated as if their side had come last, and the others by what happened.
    """
    anyone_left = False
    for i in range(len(lobby)):
        anyone_left |= left[i]
        if lobby[i, GAMES] == 0:
            lobby[i, VALUE] = settings.value
            lobby[i, UNCERTAINTY] = settings.uncertainty
            lobby[i, VOLATILITY] = settings.volatility
    before = lobby.copy() if anyone_left else lobby
    _update(settings, lobby, side, rank, time_ms)
    for i in range(len(lobby)):
        if left[i]:
            as_last, demoted = before.copy(), rank.copy()
            demoted[side[i]] = len(rank) if _has_stayer(side, left, side[i]) else rank[side[i]]
            _update(settings, as_last, side, demoted, time_ms)
            for column in range(WIDTH):
                lobby[i, column] = as_last[i, column]
        lobby[i, GAMES] += 1
        lobby[i, LAST_PLAYED] = time_ms


@kernel
def shown(settings: Settings, value: float, uncertainty: float) -> int:
    """A rating as boards show it, in thousandths."""
    return round((value - settings.caution * uncertainty) * 1000)


@kernel
def _has_stayer(side: Ints, left: Bools, one: int) -> bool:
    """A side without one has been ranked last already, tied with any other such side."""
    stayers = 0
    for i in range(len(side)):
        stayers += side[i] == one and not left[i]
    return stayers > 0


@kernel
def _update(settings: Settings, lobby: Floats, side: Ints, rank: Ints, time_ms: int) -> None:
    if settings.system == ELO:
        elo(settings, lobby, side, rank)
    elif settings.system == GLICKO2:
        glicko2(settings, lobby, side, rank, time_ms)
    elif settings.system == TRUESKILL:
        trueskill(settings, lobby, side, rank)
    else:
        openskill(settings, lobby, side, rank)
