"""What a matchmaker remembers for a while."""

import math
from collections.abc import Iterable
from itertools import islice, repeat, takewhile
from typing import Any, Generic, TypeVar

V = TypeVar("V")

SLACK = 0.001  # of its age and size limits, since a dict takes a while to find its first entry


def large_dict() -> dict[str, Any]:
    """Returns a dict that keeps each key's hash beside it, which spares a large one cache misses.

    CPython does that only for a dict that has had a key other than a string.
    """
    (made := dict[Any, Any]({None: None})).popitem()
    return made


class Recent(Generic[V]):
    """Forgets an entry some time after it was put, or sooner once it holds too many."""

    def __init__(self, ttl_ms: float, most: int) -> None:
        self._ttl_ms, self._most = ttl_ms, most
        self._entries: dict[str, tuple[int, V]] = large_dict()  # the oldest first
        self._next_look_ms = -math.inf

    def get(self, key: str) -> V | None:
        entry = self._entries.get(key)
        return entry and entry[1]

    def put(self, key: str, value: V, time_ms: int) -> V | None:
        """Returns the value that it replaces."""
        entry = self._entries.pop(key, None)
        self._entries[key] = time_ms, value
        return entry and entry[1]

    def put_all(self, keys: list[str], value: V, time_ms: int) -> None:
        self._drop(self._entries.keys() & keys)
        self._entries.update(zip(keys, repeat((time_ms, value)), strict=False))

    def forget(self, now_ms: int) -> None:
        entries, oldest_ms = self._entries, now_ms - self._ttl_ms
        excess = len(entries) - self._most
        if excess > SLACK * self._most:
            self._drop(list(islice(entries, excess)))
        if now_ms >= self._next_look_ms:
            self._drop(list(takewhile(lambda key: entries[key][0] < oldest_ms, entries)))
            self._next_look_ms = now_ms + SLACK * self._ttl_ms

    def _drop(self, keys: Iterable[str]) -> None:
        for key in keys:
            del self._entries[key]
