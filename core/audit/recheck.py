"""Checks a ladder's ratings: the range of all, and a sample against the reference packages."""

import random
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..ladder.ladder import Ladder
from ..ladder.ratings import Ratings
from ..ladder.reports import SEED
from ..ladder.segment import Columns
from ..ratings.row import MAX_VALUE, UNCERTAINTY, VALUE
from . import reference

SAMPLE_MATCHES, SAMPLE_SEGMENTS = 200, 10  # of each mode
SAMPLE_PLAYERS = 16  # of a match. Under Glicko-2 each takes a game against every other side.
TOLERANCE = 0.002
MAX_SHOWN = 4 * MAX_VALUE


def recheck(ladder: Ladder) -> tuple[int, list[str]]:
    """Returns how many matches were recomputed, and each difference. The offset picks them."""
    rng = random.Random(ladder.offset)
    count = 0
    differences = list(_out_of_range(ladder))
    segments = ladder.history.segments
    segments = rng.sample(segments, min(len(segments), SAMPLE_SEGMENTS))
    for segment in segments:
        plays, match_ids = segment.columns(), segment.column("match_id")
        for mode, ratings in ladder.rated_modes.items():
            is_rated = ratings.rates(plays) & plays["counted"] & (plays["kind"] != SEED)
            heads = np.flatnonzero(is_rated & plays["head"]).tolist()
            for row in rng.sample(heads, min(len(heads), SAMPLE_MATCHES // len(segments))):
                match = plays.where(plays["offset"] == plays["offset"][row])
                with suppress(ArithmeticError, ValueError):  # the packages give up on wide gaps
                    found = _differences(ladder, mode, ratings, match, rng)
                    differences += [f"match {match_ids[row]!r}: {text}" for text in found]
                    count += 1
    return count, differences


def _out_of_range(ladder: Ladder) -> Iterator[str]:
    """Names each mode with an impossible rating, now or after any match. It needs no reference."""
    for mode, ratings in ladder.rated_modes.items():
        value, uncertainty = ratings.rows[:, VALUE], ratings.rows[:, UNCERTAINTY]
        is_sound = (abs(value) <= MAX_VALUE) & (uncertainty >= 0) & (uncertainty <= MAX_VALUE)
        players = set(np.flatnonzero(~is_sound).tolist())  # NaN fails every comparison
        for segment in ladder.history.segments:
            plays = segment.columns()
            is_wild = abs(plays["shown"] / 1000) > MAX_SHOWN
            if is_wild.any():
                players.update(plays["player"][is_wild & ratings.rates(plays) & plays["counted"]])
        if players:
            yield f"mode {mode!r}: {len(players):,} players' ratings are not finite or out of range"


def _differences(
    ladder: Ladder, mode: str, ratings: Ratings, match: Columns, rng: random.Random
) -> list[str]:
    time_ms = int(match["ended_at"][0])
    rating = ladder.timeline.at(time_ms).modes[mode].rating
    sides, rows = match["side"].tolist(), ratings.began_with(match).tolist()
    teams: reference.Teams = [[] for _ in range(max(sides) + 1)]
    terms: reference.TeamTerms = [[] for _ in teams]
    ranks, seats, given = [0] * len(teams), [], ratings.terms(match).tolist()
    for side, rank, row, its in zip(sides, match["rank"].tolist(), rows, given, strict=True):
        terms[side].append(reference.Terms(*its))
        ranks[side] = rank
        seats.append(len(teams[side]))
        teams[side].append(reference.Row(*row))
    rated = reference.rater(rating, teams, ranks, time_ms, terms)
    names = ladder.players.names(match["player"])
    stayed = np.flatnonzero(~match["left"]).tolist()
    named = [at for at in stayed if names[at] not in ladder.moderation.erased]
    differences = []
    for at in sorted(rng.sample(named, min(len(named), SAMPLE_PLAYERS))):
        ours = match["shown"][at] / 1000
        theirs = reference.shown(rating, rated(sides[at], seats[at]))
        if not abs(ours - theirs) <= TOLERANCE:  # so that NaN differs too
            differences.append(f"{names[at]!r} got {ours}, and {rating.system} gives {theirs:.3f}")
    return differences
