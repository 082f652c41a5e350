"""Corrections and a restart on a long season, beside a rebuild of it from nothing."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import numpy as np

from ladderlog.core.entries import Command, Commit
from ladderlog.flows.deployment import Deployment
from ladderlog.flows.runner import is_running, try_run
from ladderlog.log.log import ledger
from ladderlog.ops.send import append
from ladderlog.ops.verify import verify
from ladderlog.sinks.reader import BoardReader

from .fold import compile_kernels, from_nothing, run_ladder
from .measure import Figure, cost_of, typical
from .season import BOARD, DAYS, GAME, Season, deployed

FLOWS = ("validate", "ladder")
MATCHES, PLAYERS = 10_000_000, 1_000_000


def figures(scale: float, runs: int) -> Iterator[Figure]:
    season, rng = Season(round(MATCHES * scale), round(PLAYERS * scale)), np.random.default_rng(1)
    first_day = iter(rng.permutation(season.matches // DAYS).tolist())
    last_hour = iter((season.matches - 1 - rng.permutation(season.matches // DAYS // 24)).tolist())
    compile_kernels()
    with deployed(season) as deployment:
        from_nothing(deployment.settings)
        rebuild = cost_of(run_ladder, deployment.settings)

        def figure(
            work: str, seconds: float, share: float | None, peak_mb: int | None = None
        ) -> Figure:
            target = "1 s" if share is None else f"{1 / share:g} times"
            limit_s = 1 if share is None else share * rebuild.seconds
            return Figure(
                work,
                seconds,
                "s",
                rebuild.seconds,
                rebuild.seconds / seconds,
                target,
                seconds <= limit_s,
                peak_mb,
            )

        restart = typical([cost_of(run_ladder, deployment.settings) for _ in range(runs)])
        yield figure(
            f"restart with {season.matches:,} duels", restart.seconds, 1 / 5, round(restart.peak_mb)
        )
        with running(deployment):
            correct(deployment, season, [next(last_hour)])  # until the flows are ready
            for work, numbers, count, share in [
                ("correct a match of the last hour", last_hour, 1, None),
                ("correct a match of the first day", first_day, 1, 1 / 10),
                ("correct 1,000 matches of the first day", first_day, round(1000 * scale), 1 / 4),
            ]:
                times = [
                    correct(deployment, season, [next(numbers) for _ in range(count)])
                    for _ in range(runs)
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


@contextmanager
def running(deployment: Deployment) -> Iterator[None]:
    spawn = multiprocessing.get_context("spawn").Process
    flows = [
        spawn(target=try_run, args=(Deployment(deployment.settings), name, False)) for name in FLOWS
    ]
    try:
        for flow in flows:
            flow.start()
        while not all(is_running(deployment, name) for name in FLOWS):
            time.sleep(0.1)
        yield
    finally:
        for flow in flows:
            flow.kill()
            flow.join()
