"""Where in the ledger, and in the `results` topic, each season lies."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from ..ladder.ladder import Ladder
from ..ladder.periods import by_span
from ..ladder.reports import SEED, VOID


class SeasonRange(NamedTuple):
    season: str
    matches: int
    from_offset: int  # of the first entry that bears on the season
    to_offset: int  # after the last such entry took effect
    results: dict[int, tuple[int, int]]  # the same in each partition of `results`


def season_ranges(ladder: Ladder, sources: pl.DataFrame) -> list[SeasonRange]:
    """`sources` has the `origin` of each report, by `offset`."""
    matches, offsets = Counter[str](), defaultdict(list)
    origins: defaultdict[str, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for segment in ladder.history.segments:
        plays = segment.columns()
        plays["row"] = np.arange(segment.rows)
        heads = plays.where(plays["head"] & (plays["kind"] != VOID))
        for season, _, part in by_span(ladder.timeline, ladder.labels, heads):
            matches[season] += int((part["counted"] & (part["kind"] != SEED)).sum())
            match_ids = segment.column("match_id")[part["row"]].unique()
            reports = ladder.history.heads(match_ids, ["offset", "position"])
            offsets[season] += [reports["offset"].min(), reports["position"].max()]
            came = sources_of(sources, reports["offset"])["origin"].struct.unnest()
            ends = came.filter(pl.col("topic") != "commands").group_by("partition")
            for partition, *both in ends.agg(pl.min("offset"), last=pl.max("offset")).iter_rows():
                origins[season][partition] += both
    for effect in ladder.adjustments():
        if "/" not in (season := effect.entry.body["season"]):
            offsets[season] += [effect.offset, effect.position]
    return [
        SeasonRange(
            season,
            matches[season],
            *_bounds(offsets[season]),
            {partition: _bounds(both) for partition, both in sorted(origins[season].items())},
        )
        for season in sorted(offsets)
    ]


def sources_of(sources: pl.DataFrame, offsets: pl.Series) -> pl.DataFrame:
    """The row of `sources` for each offset, or nulls. It is a join that does not read them all."""
    at = sources["offset"].search_sorted(offsets)
    found = (
        sources["offset"].gather(at.clip(upper_bound=len(sources) - 1)) if len(sources) else None
    )
    return sources.select(pl.all().gather(pl.when(pl.lit(found) == offsets).then(at)))


def _bounds(offsets: list[int]) -> tuple[int, int]:
    return min(offsets), max(offsets) + 1
