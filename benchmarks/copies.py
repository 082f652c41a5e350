"""A backup, a restore and exports of a long season, beside a rebuild of it from nothing."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ladderlog.core.entries import Command
from ladderlog.ops.copies.backup import backup
from ladderlog.ops.copies.export import export
from ladderlog.ops.copies.restore import restore
from ladderlog.ops.writing.send import append
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings
from ladderlog.supervision.runner import try_run

from .fold import compile_kernels, rebuild
from .measure import Figure, cost_of, no_slower, sizes, typical
from .season import DAYS, GAME, Season, clear_kafka, deployed

MATCHES, PLAYERS = 10_000_000, 1_000_000


def figures(scale: float, runs: int) -> Iterator[Figure]:
    """A tenth of the season comes first, to show whether memory grows with the ledger."""
    compile_kernels()
    for matches in sizes(MATCHES, scale):
        season = Season(matches, round(PLAYERS * scale))
        with deployed(season) as deployment:
            settings, work = deployment.settings, f"{matches:,} duels"
            rebuild_s = typical(runs, rebuild, settings).seconds
            for name, copy in [("back up", back_up), ("restore", restore_ledger)]:
                cost = typical(runs, copy, settings)
                figure = no_slower(f"{name} {work}", cost.seconds, "s", rebuild_s, 1)
                yield figure._replace(peak_mb=round(cost.peak_mb))
            if matches == round(MATCHES * scale):
                yield _one_correction(deployment, season)


def _one_correction(deployment: Deployment, season: Season) -> Figure:
    settings, since = deployment.settings, deployment.ledgers.end(GAME)
    full_s = cost_of(export_since, settings, None).seconds
    an_hour_ago = season.match(season.matches - season.matches // DAYS // 24, upset=True)
    append(deployment, [Command(GAME, "correction", an_hour_ago)])
    try_run(deployment, "validate", until_idle=True)
    seconds = cost_of(export_since, settings, since).seconds
    return no_slower("export a correction of an hour ago", seconds, "s", full_s, 1 / 20)


def back_up(settings: Settings) -> float:
    shutil.rmtree(folder := _beside(settings, "backups"), ignore_errors=True)
    start = time.perf_counter()
    backup(Deployment(settings), str(folder))
    return time.perf_counter() - start


def restore_ledger(settings: Settings) -> float:
    """Into Kafka. Filling the store after that is a rebuild."""
    clone = replace(settings, prefix=f"{settings.prefix}-clone")
    start = time.perf_counter()
    restore(Deployment(clone), str(_beside(settings, "backups")), (), None, wait=False)
    seconds = time.perf_counter() - start
    clear_kafka(clone)
    return seconds


def export_since(settings: Settings, since: int | None) -> None:
    if not export(Deployment(settings), GAME, str(_beside(settings, "exports")), since).rows:
        raise SystemExit("the export has no rows")


def _beside(settings: Settings, name: str) -> Path:
    return Path(settings.data).with_name(name)
