"""An immutable stretch of history, in memory or on a shelf."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import polars as pl
from numpy.typing import NDArray

from ..ratings.row import ROW

# What the fold may change about a participation. It is kept apart from what was reported, so that
# a repair rewrites only this. The columns of `ROW` hold the rating that the player began with.
STATE = ("counts", "counted", *ROW, "shown")


class Shelved(Protocol):
    """A frame that is out of memory. It lasts as long as this object does."""

    def read(self, columns: Sequence[str] | None) -> pl.DataFrame: ...


class Shelf(Protocol):
    def put(self, frame: pl.DataFrame) -> Shelved: ...


Block = pl.DataFrame | Shelved


def read(block: Block, columns: Sequence[str] | None = None) -> pl.DataFrame:
    if isinstance(block, pl.DataFrame):
        return block if columns is None else block[list(columns)]
    return block.read(columns)


def shelve(block: Block, shelf: Shelf) -> Shelved:
    return shelf.put(block) if isinstance(block, pl.DataFrame) else block


class Columns:
    """Participations as arrays. A column is fetched when it is first asked for."""

    def __init__(self, fetch: Callable[[str], NDArray[Any]]) -> None:
        self._fetch = fetch
        self._arrays: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = self._fetch(name)
        return self._arrays[name]

    def __setitem__(self, name: str, array: NDArray[Any]) -> None:
        self._arrays[name] = array

    def cut(self, rows: slice) -> "Columns":
        return Columns(lambda name: self[name][rows])

    def where(self, mask: NDArray[Any]) -> "Columns":
        if mask.all():
            return self
        rows = mask.nonzero()[0]
        return Columns(lambda name: self[name][rows])


@dataclass(frozen=True)
class Segment:
    facts: Block
    state: Block
    rows: int
    first_ms: int
    last_ms: int
    is_pending: bool  # some match here counts but has not been counted, or the reverse

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Self:
        frame = frame.rechunk()
        times_ms, state = frame["ended_at"], frame[list(STATE)]
        facts = frame.drop(STATE)
        return cls(facts, state, len(frame), times_ms[0], times_ms[-1], _is_pending(state))

    def frame(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if columns is not None:
            return pl.DataFrame([self.column(name) for name in columns])
        return read(self.facts).hstack(read(self.state))

    def column(self, name: str) -> pl.Series:
        return read(self.state if name in STATE else self.facts, [name]).to_series()

    def columns(self) -> Columns:
        return Columns(lambda name: self.column(name).to_numpy())

    def with_state(self, state: pl.DataFrame) -> Self:
        return replace(self, state=state, is_pending=_is_pending(state))

    def bytes_in_memory(self) -> int:
        frames = [block for block in (self.facts, self.state) if isinstance(block, pl.DataFrame)]
        return self.rows * sum(8 * frame.width for frame in frames)  # a fair mean over the columns

    def shelved(self, shelf: Shelf) -> Self:
        return replace(self, facts=shelve(self.facts, shelf), state=shelve(self.state, shelf))


def _is_pending(state: pl.DataFrame) -> bool:
    return not state["counts"].equals(state["counted"])
