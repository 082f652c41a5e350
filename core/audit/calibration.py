"""Proposes hard limits from the matches that count."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from ..arrays import Floats
from ..ladder.ladder import Ladder
from ..ladder.outcomes import NO_SCORE
from ..ladder.reports import SEED

QUANTILE = 0.999
LEAST_VALUES = 200


class Proposal(NamedTuple):
    mode: str
    limit: str
    value: float
    quantile: float  # the 99.9th percentile, or for a lower limit the 0.1th
    values: int
    would_hold: int  # of those


def calibrate(ladder: Ladder, margin: float) -> list[Proposal]:
    proposals = []
    for (mode, name), parts in sorted(_figures(ladder).items()):
        values = np.concatenate(parts)
        if len(values) >= LEAST_VALUES:
            proposal = _propose(mode, name, values, margin)
            if proposal.value or name == "highest_score":  # for the others, 0 is no limit to set
                proposals.append(proposal)
    return proposals


def _figures(ladder: Ladder) -> dict[tuple[str, str], list[Floats]]:
    """Returns the values that each limit would be held against, by mode and limit."""
    minutes = (pl.col("ended_at") - pl.col("started_at")) / 60_000
    score = pl.col("score").replace(NO_SCORE, None) / 1000
    figures = {
        "highest_score": score,
        "points_per_minute": score / minutes.clip(1 / 60),
        "shortest_s": pl.when("head", ~pl.col("left").any().over("offset")).then(60 * minutes),
    }
    columns = "mode", "kind", "counts", "head", "left", "offset", "score", "started_at", "ended_at"
    found = defaultdict(list)
    for segment in ladder.history.segments:
        rows = segment.frame(columns).filter("counts", pl.col("kind") != SEED)
        for (code,), part in rows.select("mode", **figures).group_by("mode"):
            mode = ladder.labels.names(np.array([code]))[0]
            for name in figures:
                found[mode, name].append(part[name].drop_nulls().to_numpy())
    return found


def _propose(mode: str, name: str, values: Floats, margin: float) -> Proposal:
    is_lower = name == "shortest_s"
    quantile = float(np.quantile(values, 1 - QUANTILE if is_lower else QUANTILE))
    limit = round(quantile / margin if is_lower or quantile < 0 else quantile * margin, 3)
    is_beyond = values < limit if is_lower else values > limit
    return Proposal(mode, name, limit, round(quantile, 3), len(values), int(is_beyond.sum()))
