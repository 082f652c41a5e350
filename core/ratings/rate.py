"""Rates one match, under any system."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..compiled import kernel
from ..match import MAX_PARTICIPANTS
from ..times import DAY_MS
from .elo import elo
from .floors import keep_floors
from .glicko2 import glicko2
from .kalman import kalman
from .openskill import openskill
from .row import (
    ADVANTAGE,
    ELO,
    GAMES,
    GLICKO2,
    KALMAN,
    LAST_PLAYED,
    MAX_VALUE,
    PLAIN_TERMS,
    ROW,
    TRUESKILL,
    UNCERTAINTY,
    VALUE,
    VOLATILITY,
    WEIGHT,
    Settings,
)
from .sides import EVERY_SIDE, SUMS_WIDTH
from .trueskill import trueskill

WIDTH = len(ROW)


class Room(NamedTuple):
    """Scratch arrays that are large enough to rate any match."""

    lobby: Floats
    rank: Ints
    sums: Floats
    before: Floats  # the lobby as the match began
    as_last: Floats  # the lobby as it would be if a leaver's side had come last
    terms: Floats


def new_room() -> Room:
    lobby, before, as_last = np.empty((3, MAX_PARTICIPANTS, WIDTH))
    rank = np.empty(MAX_PARTICIPANTS, np.int64)
    sums = np.empty((MAX_PARTICIPANTS, SUMS_WIDTH))
    return Room(lobby, rank, sums, before, as_last, np.tile(PLAIN_TERMS, (MAX_PARTICIPANTS, 1)))


@kernel
def rate(settings: Settings, room: Room, side: Ints, sides: int, left: Bools, time_ms: int) -> None:
    """Moves the room's lobby from before the match to after it.

    A player who left is rated as if their side had come last, and the others by what happened.
    """
    lobby, rank, sums = room.lobby[: len(side)], room.rank[:sides], room.sums[:sides]
    for i in range(len(lobby)):
        carry(settings, lobby, i, time_ms)
        _copy_row(lobby, room.before, i)
    _update(settings, room, lobby, side, rank, sums, EVERY_SIDE, time_ms)
    keep_floors(settings, room.before, lobby, side, rank, sums)
    for i in range(len(lobby)):
        if left[i] and _is_first_to_leave_stayers(side, left, i):
            for other in range(len(lobby)):
                _copy_row(room.before, room.as_last, other)
            own: Any = np.int64(side[i])  # as `EVERY_SIDE` is, or all would be compiled twice
            true_rank, rank[own] = rank[own], sides
            _update(settings, room, room.as_last[: len(side)], side, rank, sums, own, time_ms)
            rank[own] = true_rank
            for mate in range(i, len(lobby)):
                if left[mate] and side[mate] == side[i]:
                    _copy_row(room.as_last, lobby, mate)
        lobby[i, GAMES] += 1
        lobby[i, LAST_PLAYED] = time_ms


@kernel
def carry(settings: Settings, rows: Floats, i: int, time_ms: int) -> None:
    """Updates a row to how its player starts a match at this time: decay, then new seasons."""
    starts_ms = settings.season_starts_ms
    flips = 0
    for at in range(len(starts_ms) - 1, -1, -1):
        if starts_ms[at] <= rows[i, LAST_PLAYED]:
            break
        flips += starts_ms[at] <= time_ms
    if rows[i, LAST_PLAYED] < settings.since_ms or (flips and settings.reset):
        rows[i, VALUE] = settings.value
        rows[i, UNCERTAINTY] = settings.uncertainty
        rows[i, VOLATILITY] = settings.volatility
        rows[i, GAMES] = 0
        rows[i, LAST_PLAYED] = time_ms
        return
    if settings.decay_per_day:
        idle_days = (time_ms - rows[i, LAST_PLAYED]) // DAY_MS - settings.decay_after_days
        above = rows[i, VALUE] - settings.caution * rows[i, UNCERTAINTY] - settings.decay_floor
        rows[i, VALUE] -= max(min(idle_days * settings.decay_per_day, above), 0.0)
    if flips:
        kept = (1 - settings.pull) ** flips
        rows[i, VALUE] = settings.value + (rows[i, VALUE] - settings.value) * kept
        inflated = math.sqrt(rows[i, UNCERTAINTY] ** 2 + flips * settings.inflate**2)
        rows[i, UNCERTAINTY] = max(min(inflated, settings.uncertainty), rows[i, UNCERTAINTY])


@kernel
def carry_all(settings: Settings, rows: Floats, times_ms: Ints) -> None:
    for i in range(len(rows)):
        carry(settings, rows, i, times_ms[i])


@kernel
def seed(settings: Settings, rows: Floats, i: int, given: Floats, at: int, time_ms: int) -> None:
    """Sets a row from a column of `given`. Fields that are missing or unused get a newcomer's."""
    rows[i, LAST_PLAYED] = -np.inf
    carry(settings, rows, i, time_ms)
    for column in range(len(given)):
        is_used = column in (VALUE, GAMES) or rows[i, column] != 0
        if is_used and not np.isnan(given[column, at]):
            rows[i, column] = given[column, at]


@kernel
def _copy_row(source: Floats, target: Floats, i: int) -> None:
    for column in range(WIDTH):
        target[i, column] = source[i, column]


@kernel
def shown(settings: Settings, value: float, uncertainty: float) -> int:
    """Returns a rating as boards show it, in thousandths."""
    return round((value - settings.caution * uncertainty) * 1000)


@kernel
def _is_first_to_leave_stayers(side: Ints, left: Bools, leaver: int) -> bool:
    """Tells whether a leaver is the first listed of their side, and some of that side stayed.

    A side without a stayer has been ranked last already, tied with any other such side.
    """
    for i in range(leaver - 1, -1, -1):
        if side[i] == side[leaver] and left[i]:
            return False
    stayers = 0
    for i in range(len(side)):
        stayers += side[i] == side[leaver] and not left[i]
    return stayers > 0


@kernel
def _update(
    settings: Settings,
    room: Room,
    lobby: Floats,
    side: Ints,
    rank: Ints,
    sums: Floats,
    only: int,
    time_ms: int,
) -> None:
    """A system sees each player as so much the stronger by their advantage."""
    with_terms = len(lobby) if settings.has_terms else 0
    for i in range(with_terms):
        lobby[i, VALUE] += room.terms[i, ADVANTAGE]
    if settings.system == ELO:
        elo(settings, lobby, room.terms, side, rank, sums, only)
    elif settings.system == KALMAN:
        kalman(settings, lobby, room.terms, side, rank, sums, time_ms)
    elif settings.system == GLICKO2:
        glicko2(settings, lobby, side, rank, sums, only, time_ms)
    elif settings.system == TRUESKILL:
        trueskill(settings, lobby, side, rank, sums)
    else:
        openskill(settings, lobby, side, rank, sums)
    for i in range(with_terms):
        lobby[i, VALUE] -= room.terms[i, ADVANTAGE]
        _weigh(room.before, lobby, i, room.terms[i, WEIGHT])
    for i in range(len(lobby)):
        if abs(lobby[i, VALUE]) > MAX_VALUE:
            lobby[i, VALUE] = math.copysign(MAX_VALUE, lobby[i, VALUE])


@kernel
def _weigh(before: Floats, lobby: Floats, i: int, weight: float) -> None:
    """Scales the change in value. A light match also leaves more of the uncertainty."""
    if weight != 1:
        lobby[i, VALUE] = before[i, VALUE] + weight * (lobby[i, VALUE] - before[i, VALUE])
        surer = max(before[i, UNCERTAINTY] - lobby[i, UNCERTAINTY], 0.0)
        lobby[i, UNCERTAINTY] += max(1 - weight, 0.0) * surer
