"""A season of TrueSkill duels, from the ledger into Redis."""

import shutil
import time
from collections.abc import Iterator

import redis

import ladderlog.flows.ladder.flow  # noqa: F401  (imported before the clock starts, as the baseline's are)
from ladderlog.core.address import BoardId
from ladderlog.log.log import ledger
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings
from ladderlog.supervision.runner import try_run

from . import baseline
from .measure import Figure, beside, cost_of, typical
from .season import GAME, Season, clear_redis, deployed

MATCHES, MEMORY_MB = 1_000_000, 1000
SAMPLE = 20_000  # the first matches, on which the baseline is timed
TARGETS = {100_000: 30, 1_000_000: 15}  # players: times as fast as the baseline


def run_ladder(settings: Settings) -> None:
    try_run(Deployment(settings), "ladder", until_idle=True)


def rebuild(settings: Settings) -> float:
    """The seconds from the ledger alone to a full store."""
    clear_redis(settings)
    shutil.rmtree(settings.data, ignore_errors=True)
    start = time.perf_counter()
    run_ladder(settings)
    return time.perf_counter() - start


def compile_kernels() -> None:
    with deployed(Season(100, 10)) as deployment:
        cost_of(run_ladder, deployment.settings)


def figures(scale: float, runs: int) -> Iterator[Figure]:
    compile_kernels()
    for players, target in TARGETS.items():
        season = Season(round(MATCHES * scale), round(players * scale))
        sample = round(SAMPLE * scale)
        with deployed(season) as deployment:
            ours = typical(runs, rebuild, deployment.settings)
            plain_s = typical(
                runs, baseline.fold, deployment.settings, ledger(GAME).name, sample
            ).seconds
            _require_agreement(deployment, sample)
        work = f"fold {season.matches:,} duels among {round(players * scale):,} players"
        figure = beside(work, season.matches / ours.seconds, sample / plain_s, target, ours.peak_mb)
        yield figure._replace(
            target=f"{figure.target}, under {MEMORY_MB} MB",
            met=figure.met and ours.peak_mb < MEMORY_MB,
        )


def _require_agreement(deployment: Deployment, matches: int) -> None:
    ours = (
        deployment.ledgers.replayed(GAME, 1 + matches)
        .boards.table(BoardId("all", "global", "skill"))
        .rows()
    )
    with redis.from_url(deployment.settings.redis, decode_responses=True) as client:
        theirs = dict(client.zrange(baseline.key(deployment.settings), 0, -1, withscores=True))
    gap = max(abs(float(score) - theirs[player_id]) for _, player_id, score in ours)
    if len(ours) != len(theirs) or gap > 0.001:
        raise SystemExit(f"our board and the baseline's differ, by up to {gap}")
