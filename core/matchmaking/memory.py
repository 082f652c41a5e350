"""What a matchmaker remembers for a while."""

from collections.abc import Iterable
from itertools import islice, repeat, takewhile
from typing import Generic, TypeVar

V = TypeVar("V")


class Recent(Generic[V]):
    """Forgets an entry some time after it was put, or sooner once it holds too many."""

    def __init__(self, span_ms: float, most: int) -> None:
        self._span_ms, self._most = span_ms, most
        self._entries: dict[str, tuple[int, V]] = {}  # the oldest first

    def get(self, key: str) -> V | None:
        entry = self._entries.get(key)
        return entry and entry[1]

    def put(self, keys: list[str], values: Iterable[V], time_ms: int) -> None:
        self._drop(self._entries.keys() & keys)
        self._entries.update(zip(keys, zip(repeat(time_ms), values), strict=False))

    def forget(self, now_ms: int) -> None:
        entries, oldest_ms = self._entries, now_ms - self._span_ms
        self._drop(list(islice(entries, max(len(entries) - self._most, 0))))
        self._drop(list(takewhile(lambda key: entries[key][0] < oldest_ms, entries)))

    def _drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            del self._entries[key]
