"""An immutable stretch of history, in memory or in a segment store."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Protocol, Self

import polars as pl
from numpy.typing import NDArray

from ..ratings.row import ROW
from .details import DETAILS, has_any, pairs_of, values_named
from .outcomes import opponent_scores, seats_in_match

# What the fold may change about a participation. It is kept apart from what was reported, so that
# a repair rewrites only this. The columns of `ROW` hold the rating that the player began with.
RESULTS = {"shown": pl.Int64, "rank_progress": pl.Int32, "rank_points": pl.Int32}  # see `Stretch`
STATE = ("counts", "counted", *ROW, *RESULTS)
# Only a segment that has seeds has these.
SEED_COLUMNS = tuple(f"seed_{name}" for name in ROW if name != "last_played")
REPORTED = "reported_player"  # only a segment that has a merged account has this column
DETAIL_BYTES = 32  # in memory, roughly, for one stat or tag
# Columns that few boards need, and so are worked out from others when they do.
DERIVED: dict[str, tuple[Callable[..., NDArray[Any]], tuple[str, ...]]] = {
    "players": (seats_in_match, ("head",)),
    "opponent_score": (opponent_scores, ("head", "side", "score", "team_scores")),
}


class StoredBlock(Protocol):
    """A frame that is kept outside memory. It lasts as long as this object does."""

    def read(self, columns: Sequence[str] | None) -> pl.DataFrame: ...

    def read_ahead(self, columns: Sequence[str] | None) -> None:
        """Hints that `read` will soon be called with these columns."""


class Mapped(Protocol):
    """64-bit integers that are read from disk as they are used."""

    numbers: NDArray[Any]


class SegmentStore(Protocol):
    def put(self, frame: pl.DataFrame) -> StoredBlock: ...

    def map(self, parts: Iterable[NDArray[Any]]) -> Mapped: ...


Block = pl.DataFrame | StoredBlock


def read(block: Block, columns: Sequence[str] | None = None) -> pl.DataFrame:
    if isinstance(block, pl.DataFrame):
        return block if columns is None else block[list(columns)]
    return block.read(columns)


class Columns:
    """Participations as arrays. A column is fetched when it is first asked for."""

    def __init__(self, fetch: Callable[[Any], NDArray[Any]]) -> None:
        self._fetch = fetch
        self._arrays: dict[Hashable, NDArray[Any]] = {}

    def __contains__(self, name: Hashable) -> bool:
        return name in self._arrays

    def __getitem__(self, name: Hashable) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = self._fetch(name)
        return self._arrays[name]

    def __setitem__(self, name: Hashable, array: NDArray[Any]) -> None:
        self._arrays[name] = array

    def plus(self, more: Mapping[Hashable, NDArray[Any]]) -> "Columns":
        return Columns(lambda name: more[name] if name in more else self[name])

    def cut(self, rows: slice | NDArray[Any]) -> "Columns":
        return Columns(lambda name: self[name][rows])

    def where(self, mask: NDArray[Any]) -> "Columns":
        return self if mask.all() else self.cut(mask.nonzero()[0])


@dataclass(frozen=True)
class Segment:
    facts: Block
    state: Block
    rows: int
    first_ms: int
    last_ms: int
    is_pending: bool  # some match here counts but has not been counted, or the reverse
    has_seeds: bool
    detail_bytes: dict[
        str, int
    ]  # that its stats take, and its tags. It has only those that it uses

    @classmethod
    def of(cls, frame: pl.DataFrame) -> Self:
        frame = frame.rechunk()
        times_ms, state = frame["ended_at"], frame[list(STATE)]
        has_seeds = SEED_COLUMNS[0] in frame and frame[SEED_COLUMNS[0]].count() > 0
        used = [kind for kind in DETAILS if kind in frame and has_any(frame[kind])]
        unused = *(DETAILS.keys() - used), *(() if has_seeds else SEED_COLUMNS)
        facts = frame[[name for name in frame.columns if name not in STATE + unused]]
        sizes = {kind: int(facts[kind].list.len().sum()) * DETAIL_BYTES for kind in used}
        ends_ms = times_ms[0], times_ms[-1]
        return cls(facts, state, len(frame), *ends_ms, _is_pending(state), has_seeds, sizes)

    def frame(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if columns is None:
            return read(self.facts).hstack(read(self.state))
        parts = [
            read(block, names)
            for block, is_state in ((self.facts, False), (self.state, True))
            if (names := [name for name in columns if (name in STATE) == is_state])
        ]
        found = {column.name: column for part in parts for column in part}
        return pl.DataFrame([found[name] for name in columns])

    def read_ahead(self, facts: Sequence[str]) -> None:
        """Starts to read these facts and the whole state in the background."""
        for block, columns in ((self.facts, facts), (self.state, None)):
            if not isinstance(block, pl.DataFrame):
                block.read_ahead(columns)

    def column(self, name: str) -> pl.Series:
        return read(self.state if name in STATE else self.facts, [name]).to_series()

    def pairs(self, kind: str) -> pl.DataFrame:
        """Returns `pairs_of` its stats, or of its tags."""
        is_used = kind in self.detail_bytes
        return pairs_of(self.column(kind) if is_used else pl.Series(dtype=DETAILS[kind]))

    def columns(self, *needed: str) -> Columns:
        """Returns lazy columns, and fetches the `needed` ones now, which is quicker than singly."""
        pairs = cache(self.pairs)

        def fetch(name: str) -> NDArray[Any]:
            kind, is_detail, key = name.partition(".")
            if is_detail:
                return values_named(pairs(kind), key, self.rows)
            if name in DERIVED:
                derive, sources = DERIVED[name]
                return derive(*(_as_array(self.column(one)) for one in sources))
            return _as_array(self.column(name))

        columns = Columns(fetch)
        for column in self.frame(needed):
            columns[column.name] = column.to_numpy()
        return columns

    def with_state(self, state: pl.DataFrame) -> Self:
        return replace(self, state=state, is_pending=_is_pending(state))

    def bytes_in_memory(self) -> int:
        frames = [block for block in (self.facts, self.state) if isinstance(block, pl.DataFrame)]
        details = sum(self.detail_bytes.values()) * isinstance(self.facts, pl.DataFrame)
        return details + self.rows * sum(8 * frame.width for frame in frames)  # a fair mean

    def stored(self, segment_store: SegmentStore) -> Self:
        blocks = self.facts, self.state
        facts, state = (segment_store.put(b) if isinstance(b, pl.DataFrame) else b for b in blocks)
        return replace(self, facts=facts, state=state)


def _as_array(column: pl.Series) -> NDArray[Any]:
    return (column.fill_null(False) if column.dtype == pl.Boolean else column).to_numpy()


def _is_pending(state: pl.DataFrame) -> bool:
    return not state["counts"].equals(state["counted"])
