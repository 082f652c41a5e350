"""Corrections and a restart on a long season, beside a rebuild of it from nothing."""

import time
from collections.abc import Iterator
from itertools import islice
from statistics import median

import numpy as np

from ladderlog.core.entries import Command, Commit
from ladderlog.log.log import ledger
from ladderlog.ops.audits.verify import verify
from ladderlog.ops.writing.send import append
from ladderlog.runtime.deployment import Deployment
from ladderlog.sinks.reader import BoardReader

from .fold import compile_kernels, rebuild, run_ladder
from .measure import Figure, typical
from .running import running
from .season import BOARD, DAYS, GAME, Season, deployed

MATCHES, PLAYERS = 10_000_000, 1_000_000


def figures(scale: float, runs: int) -> Iterator[Figure]:
    season, rng = Season(round(MATCHES * scale), round(PLAYERS * scale)), np.random.default_rng(1)
    first_day = iter(rng.permutation(season.matches // DAYS).tolist())
    last_hour = iter((season.matches - 1 - rng.permutation(season.matches // DAYS // 24)).tolist())
    compile_kernels()
    with deployed(season) as deployment:
        whole_s = typical(runs, rebuild, deployment.settings).seconds

        def figure(work: str, seconds: float, share: float | None) -> Figure:
            limit_s, target = (share * whole_s, f"{1 / share:g} times") if share else (1, "1 s")
            return Figure(
                work, seconds, "s", whole_s, whole_s / seconds, target, seconds <= limit_s
            )

        restart = typical(runs, run_ladder, deployment.settings)
        work = f"restart with {season.matches:,} duels"
        yield figure(work, restart.seconds, 1 / 5)._replace(peak_mb=round(restart.peak_mb))
        with running(deployment, ["validate", "ladder"]):
            correct(deployment, season, [next(last_hour)])  # until the flows are ready
            for work, numbers, count, share in [
                ("correct a match of the last hour", last_hour, 1, None),
                ("correct a match of the first day", first_day, 1, 1 / 10),
                ("correct 1,000 matches of the first day", first_day, round(1000 * scale), 1 / 4),
            ]:
                times = [
                    correct(deployment, season, list(islice(numbers, count))) for _ in range(runs)
                ]
                yield figure(work, median(times), share)
        if not verify(deployment, GAME, repair=False).ok:
            raise SystemExit("after the corrections, the store differs from a replay")


def correct(deployment: Deployment, season: Season, numbers: list[int]) -> float:
    """The seconds from appending the commands until their effect can be read."""
    batch, reader = str(numbers[0]), BoardReader(deployment.store)
    commands = [
        Command(GAME, "correction", season.match(one, upset=True), batch=batch) for one in numbers
    ]
    commands.append(Command(GAME, "commit", Commit(entries=len(numbers)), batch=batch))
    goal = deployment.log.bounds(ledger(GAME))[1] + len(commands)
    time.sleep(3)  # lets the last one's checkpoint and sweep end
    start = time.perf_counter()
    append(deployment, commands)
    while reader.top(BOARD, 1).offset < goal:
        time.sleep(0.01)
    return time.perf_counter() - start
