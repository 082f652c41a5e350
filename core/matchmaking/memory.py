"""What a matchmaker remembers for a while."""

from collections import OrderedDict
from typing import Generic, TypeVar

V = TypeVar("V")


class Recent(Generic[V]):
    """Forgets an entry some time after it was put, or sooner once it holds too many."""

    def __init__(self, span_ms: float, most: int) -> None:
        self._span_ms, self._most = span_ms, most
        self._entries: OrderedDict[str, tuple[int, V]] = OrderedDict()

    def get(self, key: str) -> V | None:
        entry = self._entries.get(key)
        return entry and entry[1]

    def put(self, key: str, value: V, time_ms: int) -> None:
        self._entries.pop(key, None)
        self._entries[key] = time_ms, value

    def forget(self, now_ms: int) -> None:
        entries, oldest_ms = self._entries, now_ms - self._span_ms
        while entries and (
            len(entries) > self._most or next(iter(entries.values()))[0] < oldest_ms
        ):
            entries.popitem(last=False)
