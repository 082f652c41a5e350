"""Players' histories over HTTP, on a long season and a tenth of it, and the memory of `serve`."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median
from urllib.request import urlopen

import numpy as np

from ladderlog.ops.indexing import update_index
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings

from .fold import compile_kernels, rebuild
from .measure import Figure, at_most, cost_of, memory_mb, no_slower, sizes
from .season import GAME, Season, deployed, flags_of

MATCHES, MEMORY_MB, ASKED = 10_000_000, 500, 50
FEW, MANY = 20, 200  # matches of the players who are asked about


def figures(scale: float, runs: int) -> Iterator[Figure]:
    """Each time is the median of many players, who are asked about once, so no cache has them."""
    compile_kernels()
    (_, small_ms, _, _), (matches, few_ms, many_ms, peak_mb) = (
        _measured(matches) for matches in sizes(MATCHES, scale)
    )
    work = f"a history of {FEW} among {matches:,} duels"
    yield no_slower(f"{work}, beside a tenth of the duels", few_ms, "ms", small_ms, 2)
    yield no_slower(f"a history of {MANY}, beside one of {FEW}", many_ms, "ms", few_ms, MANY / FEW)
    yield at_most("`serve` at its peak, after those, searches and cases", peak_mb, "MB", MEMORY_MB)


def _measured(matches: int) -> tuple[int, float, float, float]:
    """The first players are given their matches evenly over the season, and no others."""
    season, counts = Season(matches, matches // 10), [FEW] * ASKED + [MANY] * ASKED
    season.seats += len(counts)
    for player, count in enumerate(counts):
        season.seats[np.arange(count) * (matches // count) + player, 0] = player
    with deployed(season) as deployment:
        cost_of(rebuild, deployment.settings)
        cost_of(index, deployment.settings)
        return matches, *_served(deployment.settings)


def index(settings: Settings) -> None:
    update_index(Deployment(settings), GAME)


def _served(settings: Settings) -> tuple[float, float, float]:
    flags = flags_of(settings)
    command = [sys.executable, "-m", "ladderlog", "serve", "--port=0", "--reads-per-minute=0"]
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
        url = re.search(r"http://\S+", process.stderr.readline())[0]

        def took_ms(path: str) -> float:
            start = time.perf_counter()
            with urlopen(f"{url}v1/{path}") as reply:
                reply.read()
            return 1000 * (time.perf_counter() - start)

        try:
            paths = [f"players/player-{at:07}/history?n={MANY}" for at in range(2 * ASKED)]
            few, many = (median(map(took_ms, its)) for its in (paths[:ASKED], paths[ASKED:]))
            for path in ["players?text=12345", "players?text=a", "cases", "changes"] * 3:
                took_ms(path)
            return few, many, memory_mb("VmHWM", str(process.pid))
        finally:
            process.terminate()
