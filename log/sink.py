"""Ends a Bytewax dataflow in a write that is acknowledged before the next one starts."""

from collections.abc import Callable
from typing import TypeVar

from bytewax.outputs import DynamicSink, StatelessSinkPartition

from .guard import Guard

X = TypeVar("X")


class Sink(DynamicSink[X], StatelessSinkPartition[X]):
    """Calls `write` on each item, in order, on the worker that made it. A failure ends the flow."""

    def __init__(
        self, write: Callable[[X], None], guard: Guard, finish: Callable[[], None] = lambda: None
    ) -> None:
        self._write, self._finish = guard(write), guard(finish)

    def build(self, step_id: str, worker_index: int, worker_count: int) -> "Sink[X]":
        return self

    def write_batch(self, items: list[X]) -> None:
        for item in items:
            self._write(item)

    def close(self) -> None:
        self._finish()
