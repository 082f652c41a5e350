"""A large board, written straight to the store."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ladderlog.core.address import HISTOGRAMS, BoardId
from ladderlog.core.ladder import keys
from ladderlog.core.sortkey import DESCENDING
from ladderlog.core.timeline import Timeline
from ladderlog.core.times import DAY_MS
from ladderlog.runtime.deployment import Deployment
from ladderlog.sinks.histogram import Histogram
from ladderlog.sinks.publisher import buckets_for, by_shard
from ladderlog.sinks.store import Catalog, Change, Layout, Write

from .season import DAYS, GAME, START_MS, Season, deployed

RANKED = BoardId("all", "global", "skill")


@contextmanager
def filled(entries: int, shards: int, with_histogram: bool = False) -> Iterator[Deployment]:
    """Its ids have 14 bytes, and its keys a rating and the time that breaks a tie."""
    with deployed(Season(0, 2)) as deployment:
        store = deployment.store
        layout = Layout(GAME, "0" * 12, shards, buckets_for(entries, shards))
        store.claim(layout)
        store.write(layout, [Write(shard, "", "1+") for shard in range(shards)])
        store.fill(layout, by_shard(layout, _standings(entries)))
        if with_histogram:
            histogram = Histogram(
                np.arange(entries), [key for *_, some in _standings(entries) for key in some]
            )
            store.fill(
                layout,
                by_shard(layout, [(HISTOGRAMS, [str(RANKED).encode()], [histogram.encode(1)])]),
            )
        store.switch(Catalog(layout, Timeline.of(deployment.filed[GAME]).outlines, [], "", ""))
        yield deployment


def player_ids(entries: int) -> list[str]:
    """The worst first."""
    return [f"player{one:08}" for one in np.random.default_rng(1).permutation(entries).tolist()]


def _standings(entries: int) -> Iterator[Change]:
    rng, ids = np.random.default_rng(0), player_ids(entries)
    scores = np.sort(rng.normal(20_000, 8000, entries).astype(np.int64))
    times_ms = START_MS + rng.integers(DAYS * DAY_MS, size=entries)
    for start in range(0, entries, 100_000):
        part = slice(start, start + 100_000)
        # A score is two fields, of which the first is 0 unless it is huge.
        fields = [np.zeros_like(scores[part]), -scores[part], times_ms[part]]
        yield RANKED, list(map(str.encode, ids[part])), keys.encode(fields, DESCENDING)
