"""Ranks from Python, Redis's memory, and `ladderlog top` from start to finish."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import redis

from ladderlog import Ladderlog
from ladderlog.core.sortkey import EXACT_RANKS
from ladderlog.runtime.settings import Settings

from .board import filled, player_ids
from .measure import Figure, at_most, beside, no_slower, sizes
from .season import BOARD

ENTRIES, ASKED, BATCH, MOST_BYTES = 12_000_000, 50_000, 1000, 190


def figures(scale: float, runs: int) -> Iterator[Figure]:
    client = redis.from_url(Settings.given().redis, socket_timeout=None)
    for entries in sizes(ENTRIES, scale):
        ids, before = player_ids(entries), client.info()["used_memory"]
        with filled(entries, 1) as deployment:
            settings, each = deployment.settings, (client.info()["used_memory"] - before) / entries
            yield at_most(f"Redis's memory for each of {entries:,}", each, "B", MOST_BYTES)
            plain = zrevrank_rate(client, f"{settings.prefix}:plain", ids, runs)
            ours = our_rate(settings, ids, runs, exact=True)
            yield beside(f"exact ranks of {entries:,} in 1 shard", ours, plain, 1 / 2)
            yield top_figure(settings, entries, runs)
        if far_down := ids[: max(entries - EXACT_RANKS - entries // 500, 0)]:
            with filled(entries, 64, with_histogram=True) as deployment:
                ours = our_rate(deployment.settings, far_down, runs, exact=False)
                yield beside(f"approximate ranks of {entries:,} in 64 shards", ours, plain, 1 / 2)


def our_rate(settings: Settings, ids: list[str], runs: int, exact: bool) -> float:
    with Ladderlog(prefix=settings.prefix) as ladderlog:

        def ask(some: list[str]) -> None:
            if not all(one and one.exact == exact for one in ladderlog.ranks(BOARD, some)):
                raise SystemExit("a rank was missing, or of the wrong kind")

        return rate(ask, ids, runs)


def zrevrank_rate(client: redis.Redis, key: str, ids: list[str], runs: int) -> float:
    for start in range(0, len(ids), 10_000):
        client.zadd(key, {one: at for at, one in enumerate(ids[start : start + 10_000], start)})

    def ask(some: list[str]) -> None:
        pipeline = client.pipeline(transaction=False)
        for one in some:
            pipeline.zrevrank(key, one)
        pipeline.execute()

    return rate(ask, ids, runs)


def rate(ask: Callable[[list[str]], None], ids: list[str], runs: int) -> float:
    def seconds() -> float:
        batches = [random.choices(ids, k=BATCH) for _ in range(ASKED // BATCH)]
        start = time.perf_counter()
        for batch in batches:
            ask(batch)
        return time.perf_counter() - start

    return ASKED / median(seconds() for _ in range(runs))


def top_figure(settings: Settings, entries: int, runs: int) -> Figure:
    def seconds(*command: object) -> float:
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return time.perf_counter() - start

    top = Path(sys.executable).with_name("ladderlog"), "top", BOARD, "--prefix", settings.prefix
    pairs = [
        (seconds(*top), seconds(sys.executable, "-c", "import redis, typer"))
        for _ in range(3 * runs)
    ]
    ours, plain = map(median, zip(*pairs, strict=True))
    return no_slower(f"`ladderlog top` of {entries:,}", ours, "s", plain, 2)
