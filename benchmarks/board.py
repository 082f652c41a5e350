"""A large board, written straight to the store."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ladderlog.core.address import BoardId
from ladderlog.core.ladder import keys
from ladderlog.core.sortkey import DESCENDING
from ladderlog.core.timeline import Timeline
from ladderlog.core.times import DAY_MS
from ladderlog.flows.deployment import Deployment
from ladderlog.sinks.publisher import by_shard
from ladderlog.sinks.store import Catalog, Change, Layout, Write

from .season import DAYS, GAME, START_MS, Season, deployed


@contextmanager
def filled(entries: int, shards: int) -> Iterator[Deployment]:
    """Its ids have 14 bytes, and its keys a rating and the time that breaks a tie."""
    with deployed(Season(0, 2)) as deployment:
        store, layout = deployment.store, Layout(GAME, "0" * 12, shards)
        store.claim(layout)
        store.write(layout, [Write(shard, "", "1") for shard in range(shards)])
        store.fill(layout, by_shard(layout, _standings(entries)))
        store.switch(Catalog(layout, Timeline.of(deployment.games[GAME]).outlines, [], "", ""))
        yield deployment


def player_id(number: int) -> str:
    return f"player-{number:07}"


def _standings(entries: int) -> Iterator[Change]:
    rng = np.random.default_rng(0)
    scores = np.sort(rng.normal(20_000, 8000, entries).astype(np.int64))
    times_ms, players = (
        START_MS + rng.integers(DAYS * DAY_MS, size=entries),
        rng.permutation(entries),
    )
    for start in range(0, entries, 100_000):
        part = slice(start, start + 100_000)
        fields = [*keys.wide_fields(*keys.split(scores[part]), -1), times_ms[part]]
        ids = [player_id(one).encode() for one in players[part].tolist()]
        yield BoardId("all", "global", "skill"), ids, keys.encode(fields, DESCENDING)
