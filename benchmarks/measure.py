"""Times work in a process of its own."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


class Figure(NamedTuple):
    work: str
    value: float
    unit: str
    baseline: float | None = None
    times_faster: float | None = None
    target: str | None = None
    met: bool | None = None
    peak_mb: int | None = None


def cost_of(work: Callable[..., Any], *arguments: Any) -> Cost:
    """The clock starts once the new process has imported the work's module.

    Work that returns a number of seconds has timed itself.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def typical(runs: int, work: Callable[..., Any], *arguments: Any) -> Cost:
    """The median time of some runs, and their highest peak."""
    costs = [cost_of(work, *arguments) for _ in range(runs)]
    return Cost(median(cost.seconds for cost in costs), max(cost.peak_mb for cost in costs))


def _measured(work: Callable[..., Any], *arguments: Any) -> Cost:
    start = time.perf_counter()
    own_seconds = work(*arguments)
    seconds = time.perf_counter() - start if own_seconds is None else own_seconds
    # Not getrusage, whose peak starts from the size of the parent.
    return Cost(seconds, memory_mb("VmHWM"))


def own_peak_mb(work: Callable[..., Any], *arguments: Any) -> float:
    """Returns the most memory that work held, without the files that it mapped."""
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    peak_mb = 0.0
    while process.exitcode is None:
        with suppress(TypeError):  # it has just ended
            peak_mb = max(peak_mb, memory_mb("RssAnon", str(process.pid)))
        process.join(0.005)
    if process.exitcode:
        raise SystemExit("the work failed")
    return peak_mb


def memory_mb(kind: str, pid: str = "self") -> float:
    """Of a process. `RssAnon` leaves out files that the system may drop from memory."""
    kibibytes = re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(kibibytes) * 1024 / 1e6


def beside(
    work: str, rate: float, baseline: float, times: float, peak_mb: float | None = None
) -> Figure:
    """Two rates a second, and how many times the other's ours is to be."""
    ratio, peak = rate / baseline, peak_mb and round(peak_mb)
    return Figure(work, rate, "/s", baseline, ratio, f"{times:.3g} times", ratio >= times, peak)


def no_slower(work: str, ours: float, unit: str, baseline: float, times: float) -> Figure:
    """Two times, and how many times the other's ours may be."""
    target, is_met = f"1/{times:g} times", ours <= times * baseline
    return Figure(work, ours, unit, baseline, baseline / ours, target, is_met)


def at_most(work: str, value: float, unit: str, limit: float) -> Figure:
    return Figure(work, value, unit, target=f"{limit:g} {unit}", met=value <= limit)


def sizes(large: int, scale: float) -> list[int]:
    """A tenth of a size, and the whole."""
    return [round(large * scale / 10), round(large * scale)]
