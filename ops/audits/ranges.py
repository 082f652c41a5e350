"""Turns the offsets and times that users give into ranges of a partition."""

from typing import Any, NamedTuple

from ...core.errors import Invalid
from ...core.times import to_text
from ...log.log import Log, Topic, ledger
from .marks import offset_of


class Bounds(NamedTuple):
    """A range that a user asked for. It leaves out `to_offset`, and includes `until_ms`."""

    from_offset: Any = None  # a number; or in a ledger, the name of a mark
    to_offset: Any = None
    since_ms: int | None = None
    until_ms: int | None = None

    @property
    def has_end(self) -> bool:
        return self.to_offset is not None or self.until_ms is not None

    def in_ledger(self, log: Log, game: str) -> range:
        start, end = (
            None if one is None else offset_of(log, game, one)
            for one in (self.from_offset, self.to_offset)
        )
        return self._replace(from_offset=start, to_offset=end).resolve(log, ledger(game))

    def resolve(self, log: Log, topic: Topic, partition: int = 0) -> range:
        """Returns the range's offsets in a partition. Later appends do not move its end."""
        first, end = log.bounds(topic, partition)
        if None not in (self.from_offset, self.since_ms):
            raise Invalid("give the start as an offset or as a time, not both")
        if None not in (self.to_offset, self.until_ms):
            raise Invalid("give the end as an offset or as a time, not both")
        where = f"{topic.name}, partition {partition}," if topic.partitions > 1 else topic.name
        for offset in (self.from_offset, self.to_offset):
            if offset is not None and not first <= offset <= end:
                problem = "has expired" if 0 <= offset < first else "is out of range"
                raise Invalid(f"offset {offset} {problem}: {where} runs from {first} to {end}")
        start = self.from_offset or first
        stop = end if self.to_offset is None else self.to_offset
        if self.since_ms is not None:
            start = log.offset_at(topic, partition, self.since_ms)
            if start == first > 0:
                problem = f"{where} no longer reaches back to {to_text(self.since_ms)}"
                raise Invalid(f"{problem}. What is left starts at offset {first}")
        if self.until_ms is not None:
            stop = min(end, log.offset_at(topic, partition, self.until_ms + 1))
        if start > stop:
            raise Invalid(f"the range of {where} would end at {stop}, before it starts at {start}")
        return range(start, stop)
