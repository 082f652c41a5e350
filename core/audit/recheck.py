"""Recomputes a sample of a ladder's matches with the packages that its kernels follow."""

import random
from contextlib import suppress

import numpy as np

from ..ladder.ladder import Ladder
from ..ladder.ratings import Ratings
from ..ladder.reports import SEED
from ..ladder.segment import Columns
from . import reference

SAMPLE_MATCHES, SAMPLE_SEGMENTS = 200, 10  # of each mode
TOLERANCE = 0.002


def recheck(ladder: Ladder) -> tuple[int, list[str]]:
    """How many matches were recomputed, and each difference. The offset decides the sample."""
    rng = random.Random(ladder.offset)
    count = 0
    differences = []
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
                    found = _differences(ladder, mode, ratings, match)
                    differences += [f"match {match_ids[row]!r}: {text}" for text in found]
                    count += 1
    return count, differences


def _differences(ladder: Ladder, mode: str, ratings: Ratings, match: Columns) -> list[str]:
    time_ms = int(match["ended_at"][0])
    rating = ladder.timeline.at(time_ms).modes[mode].rating
    rows = [reference.Row(*row) for row in ratings.began_with(match).tolist()]
    sides = [np.flatnonzero(match["side"] == side).tolist() for side in np.unique(match["side"])]
    ranks = [int(match["rank"][seats[0]]) for seats in sides]
    after = reference.rate(rating, [[rows[i] for i in seats] for seats in sides], ranks, time_ms)
    names = ladder.players.names(match["player"])
    differences = []
    for seats, team in zip(sides, after, strict=True):
        for seat, row in zip(seats, team, strict=True):
            name = names[seat]
            if match["left"][seat] or name in ladder.docket.erased:
                continue
            ours = match["shown"][seat] / 1000
            theirs = reference.shown(rating, row)
            if not abs(ours - theirs) <= TOLERANCE:  # so that NaN differs too
                differences.append(f"{name!r} got {ours}, and {rating.system} gives {theirs:.3f}")
    return differences
