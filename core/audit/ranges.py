"""Where in the ledger, and in the `results` topic, each season lies."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from ..address import parts_of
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
    """Returns each season's range. `sources` has the `origin` of each report, by `offset`."""
    matches = Counter[str]()
    offsets = defaultdict(list)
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
            for partition, first, last in _origins(sources, reports["offset"]):
                origins[season][partition] += [first, last]
    for effect in ladder.adjustments():
        span = effect.entry.body["season"]
        if parts_of(span)[0] == "season":
            offsets[span] += [effect.offset, effect.position]
    ranges = []
    for season in sorted(offsets):
        results = {partition: _bounds(both) for partition, both in sorted(origins[season].items())}
        ranges.append(SeasonRange(season, matches[season], *_bounds(offsets[season]), results))
    return ranges


def sources_of(sources: pl.DataFrame, offsets: pl.Series) -> pl.DataFrame:
    """Returns the row of `sources` for each offset, or nulls, without reading all its rows."""
    at = sources["offset"].search_sorted(offsets)
    last = len(sources) - 1
    found = sources["offset"].gather(at.clip(upper_bound=last)) if len(sources) else None
    return sources.select(pl.all().gather(pl.when(pl.lit(found) == offsets).then(at)))


def _origins(sources: pl.DataFrame, offsets: pl.Series) -> list[tuple[int, int, int]]:
    """Returns the first and last offset of these reports in each partition of `results`."""
    origins = sources_of(sources, offsets)["origin"].struct.unnest()
    partitions = origins.filter(pl.col("topic") != "commands").group_by("partition")
    return partitions.agg(first=pl.min("offset"), last=pl.max("offset")).rows()


def _bounds(offsets: list[int]) -> tuple[int, int]:
    return min(offsets), max(offsets) + 1
