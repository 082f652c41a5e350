"""The latest changes of one game's tickets and matches, in the order of the log."""

from bisect import bisect_left
from operator import itemgetter
from typing import Any

from ..core.times import to_text
from .errors import Refused

KEPT, PAGE = 100_000, 1000
Change = dict[str, Any]
_offset = itemgetter("offset")


class Feed:
    def __init__(self) -> None:
        self._changes: list[Change] = []
        self._first = 0  # the offset from which it has dropped none

    def add(self, offset: int, at_ms: int, kind: str, fields: dict[str, Any]) -> None:
        self._changes.append({"offset": offset, "at": to_text(at_ms), "kind": kind, **fields})
        if len(self._changes) > 1.1 * KEPT:
            self._first = self._changes[-KEPT]["offset"] + 1
            del self._changes[: bisect_left(self._changes, self._first, key=_offset)]

    def page(self, start: int, read_from: int) -> list[Change]:
        """Returns the changes from an offset, or for 0 the oldest. It splits no offset's changes.

        `read_from` is where this process began to read the log.
        """
        if 0 < start < (first := max(self._first, read_from)):
            problem = f"start: the feed now begins at {first}; ask for your tickets one by one"
            raise Refused(410, "gone", f"{problem}, and go on from there", "start")
        begin = bisect_left(self._changes, start, key=_offset)
        page = self._changes[begin : begin + PAGE]
        end = bisect_left(self._changes, page[-1]["offset"] + 1, key=_offset) if page else begin
        return self._changes[begin:end]
