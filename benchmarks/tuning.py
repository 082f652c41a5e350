"""`tune` on a season of duels, beside a replay of it."""

from collections.abc import Iterator

from ladderlog.ops.ratings.tune import tune
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings

from .fold import compile_kernels
from .measure import Figure, at_most, cost_of, no_slower, typical
from .replay import replay
from .season import GAME, Season, deployed

SMALL, LARGE = 50_000, 10_000_000


def figures(scale: float, runs: int) -> Iterator[Figure]:
    compile_kernels()
    with deployed(Season(500, 20)) as deployment:
        cost_of(tune_all, deployment.settings)
    with deployed(Season(SMALL, SMALL // 100)) as deployment:
        seconds = typical(runs, tune_all, deployment.settings).seconds
        yield at_most(f"tune {SMALL:,} duels", seconds, "s", 60)
    with deployed(Season(matches := round(LARGE * scale), matches // 10)) as deployment:
        replay_s = typical(runs, replay, deployment.settings, matches).seconds
        cost = typical(runs, tune_all, deployment.settings)
        figure = no_slower(f"tune {matches:,} duels", cost.seconds, "s", replay_s, 10)
        yield figure._replace(peak_mb=round(cost.peak_mb))


def tune_all(settings: Settings) -> None:
    """It folds the ledger first, since there is no checkpoint."""
    tune(Deployment(settings), GAME, None, None, 0, None, None)
