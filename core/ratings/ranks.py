"""Visible ranks: points that are won and lost, and that lean toward the hidden rating.

A player's *progress* is one integer: their points, their placement games, and their shield.
"""

import math

from ..address import DIVISION_POINTS
from ..arrays import Ints
from ..compiled import kernel
from ..rating_rules import MOST_GAMES
from .row import Settings
from .sides import share

GAMES_BASE = MOST_GAMES + 1
MOST_POINTS = 2**31 // GAMES_BASE**2 - 1
MOST_LEAN, FULL_LEAN_POINTS = 0.5, 4 * DIVISION_POINTS
PLACED = MOST_GAMES  # as a count of placement games


@kernel
def carried(settings: Settings, progress: int, last_played: float) -> int:
    """Returns the progress with which a player starts a match, after any new seasons."""
    ranks, flips = settings.ranks, 0
    for start_ms in settings.season_starts_ms:
        flips += start_ms > last_played
    if last_played < settings.ranks_since_ms or (flips and ranks.season_drop < 0):
        return 0
    points, games, _ = _parts(progress)
    if not (flips and ranks.season_drop) or games != PLACED:
        return progress
    return _progress(max(points - flips * ranks.season_drop, 0), PLACED, 0)


@kernel
def after_match(settings: Settings, progress: int, took: float, value: float) -> int:
    """`took` runs from 0 for a loss to 1 for a win, and `value` is the new hidden rating."""
    ranks, (points, games, shield) = settings.ranks, _parts(progress)
    if games != PLACED:
        return after_placement(settings, games + 1, value)
    lean = MOST_LEAN * min(max((_deserved(settings, value) - points) / FULL_LEAN_POINTS, -1), 1)
    result = 2 * took - 1
    change = math.floor(ranks.points * (result + abs(result) * lean) + 0.5)
    tier, floor = _tier(settings, points), 0
    for one in range(tier + 1):
        if ranks.floors >> one & 1 or (one == tier and shield):
            floor = one * ranks.tier_points
    points = min(max(points + change, floor), MOST_POINTS)
    shield = ranks.shield_games if _tier(settings, points) > tier else max(shield - 1, 0)
    return _progress(points, PLACED, shield)


@kernel
def after_placement(settings: Settings, games: int, value: float) -> int:
    """Places a player who has played enough by their hidden rating, but not within the top tier."""
    ranks = settings.ranks
    if games < ranks.placement_games:
        return _progress(0, games, 0)
    highest = (ranks.tiers - 1) * ranks.tier_points
    return _progress(
        math.floor(min(max(_deserved(settings, value), 0), highest) + 0.5),
        PLACED,
        ranks.shield_games,
    )


@kernel
def shown_points(settings: Settings, progress: int) -> int:
    """Returns a board's score: the points, or in placement the negated count of games to go."""
    points, games, _ = _parts(progress)
    return points if games == PLACED else min(games - settings.ranks.placement_games, -1)


@kernel
def mean_share(rank: Ints, ours: int) -> float:
    total = -0.5  # which its tie with itself makes up for
    for theirs in range(len(rank)):
        total += share(rank[ours], rank[theirs])
    return total / (len(rank) - 1)


@kernel
def _deserved(settings: Settings, value: float) -> float:
    ranks = settings.ranks
    return (value - ranks.bottom) / (ranks.top - ranks.bottom) * ranks.tiers * ranks.tier_points


@kernel
def _tier(settings: Settings, points: int) -> int:
    return min(points // settings.ranks.tier_points, settings.ranks.tiers - 1)


@kernel
def _parts(progress: int) -> tuple[int, int, int]:
    return progress // GAMES_BASE**2, progress // GAMES_BASE % GAMES_BASE, progress % GAMES_BASE


@kernel
def _progress(points: int, games: int, shield: int) -> int:
    return (points * GAMES_BASE + games) * GAMES_BASE + shield
