"""Keeps Python's garbage collector from walking through a flow's long-lived objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

YOUNG_OBJECTS = 300_000  # between collections, so that those of one batch are gone by then


@contextmanager
def little_collecting() -> Iterator[None]:
    """Hides what exists now, such as Numba's and Polars' objects, and collects the rest seldom."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def collect_young() -> None:
    """Collects among new objects only, and from now on only when this is called.

    The matchmaker does so, since Python's own way would walk through every waiting ticket.
    """
    gc.set_threshold(0)
    gc.collect(0)
    gc.freeze()
