"""A flip of a large season under reads, and what closed seasons cost in memory."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

import numpy as np

from ladderlog import LadderlogError
from ladderlog.core.entries import Command
from ladderlog.core.times import DAY_MS
from ladderlog.flows.validate.days import day_command
from ladderlog.ops.writing.send import append, send
from ladderlog.ops.writing.settle import settle
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings
from ladderlog.sinks.reader import BoardReader
from ladderlog.sinks.store import archived_spans

from .fold import compile_kernels, run_ladder
from .measure import Figure, at_most, cost_of, memory_mb, no_slower
from .running import running
from .season import DAYS, GAME, RULES, START_MS, Season, deployed, lobby

END_MS = START_MS + DAYS * DAY_MS
SEASONS = f"seasons = {{ days = {DAYS}, first = 2026-01-01, grace_days = 0, keep_days = 0 }}"
OLD, NEW = f"{GAME}:2026-01-01:global", f"{GAME}:2026-04-01:global"


def figures(scale: float, runs: int) -> Iterator[Figure]:
    compile_kernels()
    yield from flip_figures(scale)
    closed, left_open = (
        [memory_with(seasons, scale, close) for seasons in (2, 6)] for close in (True, False)
    )
    ours, theirs = ((more - fewer) / 4 for fewer, more in (closed, left_open))
    work = "memory for each closed season, beside an open one"
    yield Figure(work, ours, "MB", theirs, target="none", met=ours < theirs / 20)


def memory_with(seasons: int, scale: float, close: bool) -> float:
    """Of a ladder restored from its checkpoint. The same players play in each season."""
    season = Season(round(1_000_000 * seasons * scale), round(300_000 * scale))
    with deployed(season, RULES + SEASONS.replace(str(DAYS), str(DAYS // seasons))) as deployment:
        append(deployment, [day_command(GAME, END_MS)] if close else [])
        settle(deployment, ["validate"])
        cost_of(run_ladder, deployment.settings)
        return cost_of(memory_held, deployment.settings).seconds


def memory_held(settings: Settings) -> float:
    deployment, before = Deployment(settings), memory_mb("RssAnon")
    ladder = deployment.ledgers.restored(deployment.ledgers.checkpoints(GAME), 2**62)
    assert ladder.offset
    time.sleep(3)  # until the allocator has given back what loading took
    return memory_mb("RssAnon") - before


def flip_figures(scale: float) -> Iterator[Figure]:
    season = Season(round(2_500_000 * scale), round(1_007_000 * scale))
    with deployed(season, RULES + SEASONS) as deployment:
        cost_of(run_ladder, deployment.settings)
        with running(deployment, ["validate", "ladder"]):
            first = Command(GAME, "result", lobby("first", END_MS, ["a", "b"]), "first")
            send(deployment, GAME, [first], wait=True)
            time.sleep(3)
            before, _ = reads_during(deployment.settings, lambda: time.sleep(10))
            during, failed = reads_during(deployment.settings, lambda: flip(deployment))
        size = BoardReader(deployment.store).top(OLD).size
        work = f"p99 of reads as a season of {size:,} players ends"
        yield no_slower(work, during, "ms", before, 2)
        yield at_most("reads that failed", failed, "reads", 0)


def flip(deployment: Deployment) -> None:
    """The day ends, results come for the new season, and the old one is archived and unlinked."""
    matches = [
        lobby(f"new-{at}", END_MS + at, [f"player-{at:07}", f"player-{at + 1:07}"])
        for at in range(1000)
    ]
    results = (Command(GAME, "result", one, one["match_id"]) for one in matches)
    append(deployment, [*results, day_command(GAME, END_MS)])
    while not archived_spans(deployment.store, deployment.store.catalog(GAME)):
        time.sleep(0.1)
    time.sleep(2)  # Redis frees the keys in the background


def reads_during(settings: Settings, work: Callable[[], None]) -> tuple[float, int]:
    """The p99 in milliseconds, and the failures, of reading the top of the new season."""
    ours, theirs = multiprocessing.Pipe()
    reader = multiprocessing.get_context("spawn").Process(target=read, args=(settings, theirs))
    reader.start()
    ours.recv()
    work()
    ours.send("stop")
    found = ours.recv()
    reader.join()
    return found


def read(settings: Settings, pipe: Connection) -> None:
    """The old season is read too, for failures, but is not timed: it moves to the archive."""
    reader, times, whole = BoardReader(Deployment(settings).store), [], 0
    size = reader.top(OLD).size
    pipe.send("ready")
    while not pipe.poll(0.002):
        start = time.perf_counter()
        with suppress(LadderlogError):
            reader.top(NEW, 2)
            times.append(time.perf_counter() - start)
            whole += len(times) % 20 != 0 or reader.top(OLD).size == size
            continue
        times.append(time.perf_counter() - start)
    pipe.send((1000 * float(np.percentile(times, 99)), len(times) - whole))
