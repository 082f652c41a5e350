"""The ladder's memory as its players grow, from the ledger into Redis."""

from collections.abc import Iterator

from ladderlog.sinks.reader import BoardReader

from .fold import compile_kernels, run_ladder
from .measure import Figure, at_most, cost_of, sizes
from .season import BOARD, Season, deployed

PLAYERS, LIMIT_MB = 25_000_000, 8000


def figures(scale: float, runs: int) -> Iterator[Figure]:
    """Each size is run once, since memory hardly varies."""
    compile_kernels()
    for players in sizes(PLAYERS, scale):
        with deployed(Season(players // 2, players, each_once=True)) as deployment:
            peak_mb = cost_of(run_ladder, deployment.settings).peak_mb
            size = BoardReader(deployment.store).top(BOARD).size
        yield at_most(f"a ladder of {size:,} players", peak_mb, "MB", LIMIT_MB)
