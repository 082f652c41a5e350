"""The two passes that bring ratings up to date with history, in match order.

A match is *added* if it counts but has not been counted, and *removed* if it is the other way
round. `rewind` takes the players of added matches back to their ratings at that point; `replay`
then redoes every match that was added or has a changed player. Both go a stretch at a time.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..compiled import kernel, prefetch
from . import ranks
from .rate import WIDTH, Room, rate, seed, shown
from .row import GAMES, LAST_PLAYED, UNCERTAINTY, VALUE, Settings

UNSEEN, WAITING, REWOUND = range(3)
LOOKAHEAD = 8  # participations. Among many players, waiting for a row takes longer than rating it.


class Stretch(NamedTuple):
    """Participations in match order."""

    rated: Bools  # a seed or an opposed match, in the mode at hand while it has ratings
    counts: Bools
    counted: Bools
    head: Bools  # the first of its match
    ended_at: Ints
    player: Ints
    side: Ints
    rank: Ints
    left: Bools
    before: Floats  # a line for each column of the rating row
    seed: Floats  # the same for seeds, and NaN for matches; empty if there are no seeds
    shown: Ints  # the rating after the match, as boards show it
    rank_progress: Ints  # before the match
    rank_points: Ints  # after it, as boards show them
    terms: Floats  # a row for each, or empty if the mode never has any
    progress: Ints  # this is by player, and empty if the mode has never had ranks


@kernel
def rewind(stretch: Stretch, ratings: Floats, state: Ints) -> tuple[int, float]:
    """Takes the players of added matches back to their ratings at the time.

    A player's rating before an added match is the one that their next counted match began with.
    Returns the change in how many players wait for that next match, and the latest time at which
    any of the players met has played.
    """
    waiting, horizon_ms = 0, -np.inf
    for i in range(len(stretch.player)):
        player = stretch.player[i]
        if not stretch.rated[i]:
            continue
        if stretch.counted[i] and state[player] == WAITING:
            _take_back(stretch, i, ratings)
            state[player] = REWOUND
            waiting -= 1
        elif stretch.counts[i] and not stretch.counted[i] and state[player] == UNSEEN:
            state[player] = REWOUND
            if ratings[player, LAST_PLAYED] >= stretch.ended_at[i]:
                state[player] = WAITING
                waiting += 1
                horizon_ms = max(horizon_ms, ratings[player, LAST_PLAYED])
    return waiting, horizon_ms


@kernel
def replay(
    settings: Settings,
    stretch: Stretch,
    start: int,
    rows: int,
    ratings: Floats,
    changed: Bools,
    redone: Bools,
    room: Room,
) -> float:
    """Redoes stale matches, and marks their rows in `redone` and their players in `changed`.

    The rating of a changed player is the one so far; that of any other is their final one.
    Returns the latest time at which a newly changed player has played.
    """
    horizon_ms = -np.inf
    is_stale = False  # the match at hand, which runs from `start` to `last`
    for last in range(start, rows):
        coming = stretch.player[min(last + LOOKAHEAD, rows - 1)]
        for column in (0, WIDTH - 1):  # a row may lie across two cache lines
            prefetch(ratings.ctypes.data + np.uint64(8 * (WIDTH * coming + column)))
        is_stale |= stretch.counts[last] != stretch.counted[last] or changed[stretch.player[last]]
        if last + 1 < rows and not stretch.head[last + 1]:
            continue
        if is_stale and stretch.rated[last] and (stretch.counts[last] or stretch.counted[last]):
            horizon_ms = max(horizon_ms, _enter(stretch, start, last + 1, ratings, changed))
            if stretch.counts[last]:
                _play(settings, stretch, start, last + 1, ratings, room)
                for i in range(start, last + 1):
                    redone[i] = True
        start = last + 1
        is_stale = False
    return horizon_ms


@kernel
def _enter(stretch: Stretch, start: int, end: int, ratings: Floats, changed: Bools) -> float:
    """Sets each player's rating to the one that they begin this match with."""
    horizon_ms = -np.inf
    for i in range(start, end):
        player = stretch.player[i]
        if stretch.counted[i] and not changed[player]:
            horizon_ms = max(horizon_ms, ratings[player, LAST_PLAYED])
            _take_back(stretch, i, ratings)
        changed[player] = True
    return horizon_ms


@kernel
def _take_back(stretch: Stretch, i: int, ratings: Floats) -> None:
    for column in range(WIDTH):
        ratings[stretch.player[i], column] = stretch.before[column, i]
    if len(stretch.progress):
        stretch.progress[stretch.player[i]] = stretch.rank_progress[i]


@kernel
def _play(
    settings: Settings, stretch: Stretch, start: int, end: int, ratings: Floats, room: Room
) -> None:
    lobby, rank = room.lobby, room.rank
    sides = 0
    for i in range(start, end):
        rank[stretch.side[i]] = stretch.rank[i]
        sides = max(sides, stretch.side[i] + 1)
        for column in range(WIDTH):
            stretch.before[column, i] = ratings[stretch.player[i], column]
            lobby[i - start, column] = stretch.before[column, i]
        for column in range(room.terms.shape[1] if settings.has_terms else 0):
            room.terms[i - start, column] = stretch.terms[i, column]
    time_ms = stretch.ended_at[start]
    is_seed = stretch.seed.size > 0 and not np.isnan(stretch.seed[VALUE, start])
    if is_seed:
        for i in range(start, end):
            seed(settings, lobby, i - start, stretch.seed, i, time_ms)
    else:
        rate(settings, room, stretch.side[start:end], sides, stretch.left[start:end], time_ms)
    for i in range(start, end):
        stretch.shown[i] = shown(settings, lobby[i - start, VALUE], lobby[i - start, UNCERTAINTY])
        for column in range(WIDTH):
            ratings[stretch.player[i], column] = lobby[i - start, column]
        if len(stretch.progress):
            _move_rank(settings, stretch, i, lobby[i - start], rank[: 0 if is_seed else sides])


@kernel
def _move_rank(settings: Settings, stretch: Stretch, i: int, row: Floats, rank: Ints) -> None:
    """Takes the player's new rating row, and the rank of each side. A seed has no sides."""
    progress = stretch.rank_progress[i] = int(stretch.progress[stretch.player[i]])
    if not settings.ranks.tiers:
        return
    if len(rank):
        progress = ranks.carried(settings, progress, stretch.before[LAST_PLAYED, i])
        took = 0.0 if stretch.left[i] else ranks.mean_share(rank, stretch.side[i])
        progress = ranks.after_match(settings, progress, took, row[VALUE])
    else:
        progress = ranks.after_placement(settings, int(row[GAMES]), row[VALUE])
    stretch.progress[stretch.player[i]] = progress
    stretch.rank_points[i] = ranks.shown_points(settings, progress)
