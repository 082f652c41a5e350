"""Keeps long work that no one waits for from taking every core of its host."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def leaving_a_core() -> Iterator[None]:
    """For a Redis or an API on the same host. Unlike a lower priority, it can be undone.

    Only Linux can do it.
    """
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    _confine(cores[1:])
    try:
        yield
    finally:
        _confine(cores)


def _confine(cores: list[int]) -> None:
    if not cores:
        return
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):  # it has ended
            os.sched_setaffinity(int(thread.name), cores)
