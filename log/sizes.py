"""The one check of a record's size, which each log makes on the way into any topic."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ..core.errors import TooLarge

if TYPE_CHECKING:
    from .log import Record, Topic

Items = TypeVar("Items", bound=Any)  # anything that has a length and can be sliced

# Under the 8 MiB that managed Kafka services allow. The largest result that the other limits
# allow, with its token, takes 7.5 MB.
MAX_RECORD_BYTES = 8_000_000
FRAMING_BYTES = 200  # room for the headers of a record and of its batch, which Kafka counts too
PART_BYTES = 900_000  # what can be split also fits a mirror that has Kafka's defaults
ASK_AGAIN_S = 1


class Sizes:
    """Knows how many bytes of key and value each topic of a log takes in one record."""

    def __init__(
        self, limit_of: "Callable[[Topic], int]", name_of: "Callable[[Topic], str]"
    ) -> None:
        self._limit_of, self._name_of = limit_of, name_of
        self._known: dict[Topic, tuple[int, float]] = {}  # the room, and when it was learnt

    def room(self, topic: "Topic", wanted: int = 0) -> int:
        """Returns how many bytes of key and value the topic takes in one record.

        It asks the server at first, and again if more is `wanted`, since the limit may have been
        raised.
        """
        room, asked_s = self._known.get(topic, (None, 0))
        if room is None or (wanted > room and time.monotonic() > asked_s + ASK_AGAIN_S):
            room = min(self._limit_of(topic), MAX_RECORD_BYTES) - FRAMING_BYTES
            self._known[topic] = room, time.monotonic()
        return room

    def forget(self, topic: "Topic") -> None:
        self._known.pop(topic, None)

    def require(self, topic: "Topic", size: int) -> None:
        """Raises `TooLarge` unless a record of this many bytes fits."""
        if size <= (room := self.room(topic, size)):
            return
        whose = f"the topic {self._name_of(topic)}, which takes {room:,}"
        message = f"a record of {size:,} bytes is too large for {whose}"
        can_be_raised = size <= MAX_RECORD_BYTES - FRAMING_BYTES
        raise TooLarge(message + "; `ladderlog doctor` says how to raise that" * can_be_raised)

    def checked(self, topic: "Topic", records: "Iterable[Record]") -> "Iterable[Record]":
        """Returns the records, raising `TooLarge` for one that does not fit.

        A list is checked at once, so that none of it is written if one record is too large.
        """
        checked = self._each_checked(topic, records)
        return list(checked) if isinstance(records, Sequence) else checked

    def parts(self, topic: "Topic", items: Items, size_of: Callable[[Items], int]) -> list[Items]:
        """Splits the items into runs that each fit one record, whose bytes `size_of` gives."""
        if len(items) < 2 or size_of(items) <= min(self.room(topic), PART_BYTES):
            return [items]
        half = len(items) // 2
        return self.parts(topic, items[:half], size_of) + self.parts(topic, items[half:], size_of)

    def split(
        self, topic: "Topic", items: Items, encode: "Callable[[Items], Record]"
    ) -> "list[Record]":
        """Encodes the items in as many records as they need."""
        parts = self.parts(topic, items, lambda part: record_bytes(encode(part)))
        return list(map(encode, parts))

    def _each_checked(self, topic: "Topic", records: "Iterable[Record]") -> "Iterator[Record]":
        fits = -1  # the largest size that is known to fit
        for record in records:
            if (size := record_bytes(record)) > fits:
                self.require(topic, size)
                fits = size
            yield record


def record_bytes(record: "Record") -> int:
    key, value = record
    return len(key or b"") + len(value or b"")
