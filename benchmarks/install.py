"""A fresh install's first `import` of a small file, which compiles kernels, and its second."""

import subprocess
import time
from collections.abc import Iterator
from statistics import median
from tempfile import TemporaryDirectory

from . import ROOT
from .measure import Figure, no_slower
from .release import FIRST, started

FILE = str(ROOT / "examples" / "league" / "results.csv")


def figures(scale: float, runs: int) -> Iterator[Figure]:
    rounds = [[*imports(None), *imports(FIRST)] for _ in range(runs)]
    first, second, first_then, second_then = map(median, zip(*rounds, strict=True))
    yield no_slower(f"the first import, beside {FIRST}", first, "s", first_then, 0.5)
    yield Figure(f"the second, beside {FIRST}", second, "s", second_then, second_then / second)


def imports(release: str | None) -> Iterator[float]:
    """Yields the seconds of two imports. They share Numba's cache, which starts empty."""
    with TemporaryDirectory() as cache:
        settings = {"NUMBA_CACHE_DIR": cache, "LADDERLOG_KAFKA": "", "LADDERLOG_REDIS": ""}
        for _ in range(2):
            with TemporaryDirectory() as folder:
                options = {"cwd": folder, "env": settings, "stdout": subprocess.DEVNULL}
                started(
                    release, "init", "--from", FILE, stderr=subprocess.DEVNULL, **options
                ).wait()
                start = time.perf_counter()
                if started(release, "import", "arena", FILE, **options).wait():
                    raise SystemExit("an import failed")
                yield time.perf_counter() - start
