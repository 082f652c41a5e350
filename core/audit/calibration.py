"""Proposes hard limits from the matches that count."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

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
    minutes = (pl.col("ended_at") - pl.col("started_at")) / 60_000
    score = pl.col("score").replace(NO_SCORE, None) / 1000
    figures = {
        "highest_score": score,
        "points_per_minute": score / minutes.clip(1 / 60),
        "shortest_s": pl.when("head", ~pl.col("left").any().over("offset")).then(60 * minutes),
    }
    columns = "mode", "kind", "counts", "head", "left", "offset", "score", "started_at", "ended_at"
    seen = defaultdict(list)
    for segment in ladder.history.segments:
        rows = (
            segment.frame(columns)
            .filter("counts", pl.col("kind") != SEED)
            .select("mode", **figures)
        )
        for (mode,), part in rows.group_by("mode"):
            for name in figures:
                seen[ladder.labels.names(np.array([mode]))[0], name].append(
                    part[name].drop_nulls().to_numpy()
                )
    proposals = []
    for (mode, name), parts in sorted(seen.items()):
        if len(values := np.concatenate(parts)) >= LEAST_VALUES:
            is_lower = name == "shortest_s"
            quantile = float(np.quantile(values, 1 - QUANTILE if is_lower else QUANTILE))
            limit = round(quantile / margin if is_lower or quantile < 0 else quantile * margin, 3)
            beyond = int((values < limit if is_lower else values > limit).sum())
            if limit or name == "highest_score":
                proposals.append(
                    Proposal(mode, name, limit, round(quantile, 3), len(values), beyond)
                )
    return proposals
