"""Ends a Bytewax dataflow in a write that is acknowledged before the next one starts."""

from collections.abc import Callable
from typing import TypeVar

from bytewax.outputs import DynamicSink, StatelessSinkPartition

X = TypeVar("X")


class Sink(DynamicSink[tuple[str, X]], StatelessSinkPartition[tuple[str, X]]):
    """Calls `write` with the values that a keyed step has made, in order and on that worker."""

    def __init__(
        self, write: Callable[[list[X]], object], finish: Callable[[], object] = lambda: None
    ) -> None:
        self._write, self._finish = write, finish

    def build(self, step_id: str, worker_index: int, worker_count: int) -> "Sink[X]":
        return self

    def write_batch(self, items: list[tuple[str, X]]) -> None:
        self._write([value for _, value in items])

    def close(self) -> None:
        self._finish()
