"""A season of TrueSkill duels, from the ledger into Redis."""

import shutil
from collections.abc import Iterator

import redis

import ladderlog.flows.ladder  # noqa: F401  (imported before the clock starts, as the baseline's are)
from ladderlog.flows.deployment import Deployment, Settings
from ladderlog.flows.runner import try_run
from ladderlog.sinks.reader import BoardReader

from . import baseline
from .measure import Figure, cost_of, typical
from .season import BOARD, GAME, Season, clear_redis, deployed

MATCHES, MEMORY_MB = 1_000_000, 1000
TARGETS = {100_000: 30, 1_000_000: 15}  # players: times as fast as the baseline


def run_ladder(settings: Settings) -> None:
    try_run(Deployment(settings), "ladder", until_idle=True)


def from_nothing(settings: Settings) -> None:
    clear_redis(settings)
    shutil.rmtree(settings.data, ignore_errors=True)


def compile_kernels() -> None:
    with deployed(Season(100, 10)) as deployment:
        cost_of(run_ladder, deployment.settings)


def figures(scale: float, runs: int) -> Iterator[Figure]:
    compile_kernels()
    for players, target in TARGETS.items():
        season = Season(round(MATCHES * scale), round(players * scale))
        with deployed(season) as deployment:
            costs = []
            for _ in range(runs):
                from_nothing(deployment.settings)
                costs.append(cost_of(run_ladder, deployment.settings))
            ours, plain = (
                typical(costs),
                cost_of(baseline.fold, deployment.settings, GAME, season.matches),
            )
            _require_agreement(deployment)
        speedup = plain.seconds / ours.seconds
        yield Figure(
            f"fold {season.matches:,} duels among {round(players * scale):,} players",
            ours.seconds,
            "s",
            plain.seconds,
            speedup,
            f"{target} times, under {MEMORY_MB} MB",
            speedup >= target and ours.peak_mb < MEMORY_MB,
            round(ours.peak_mb),
        )


def _require_agreement(deployment: Deployment) -> None:
    ours = BoardReader(deployment.store).top(BOARD, None).entries
    with redis.from_url(deployment.settings.redis, decode_responses=True) as client:
        theirs = dict(client.zrange(baseline.key(deployment.settings), 0, -1, withscores=True))
    gap = max(abs(float(one.score) - theirs[one.player_id]) for one in ours)
    if len(ours) != len(theirs) or gap > 0.001:
        raise SystemExit(f"our board and the baseline's differ, by up to {gap}")
