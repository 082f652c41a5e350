"""Moves a partition's bookmark only past batches of which every part has been stored.

A batch has a part for its rejects and one for each game, and each may be stored by another worker.
After a crash the rest is read again, and gets the same ids.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple, Self

from ...log.bookmarks import Bookmarks, Position
from ...log.source import Batch
from ...runtime.worker import Keyed, Operator

Positions = dict[str, Position]  # by the name of a partition


class Stream(NamedTuple):
    """A series of batches, such as a partition's. Each starts where the one before ends."""

    name: str
    number: int  # which says what worker counts its receipts
    start: int


class Receipt(NamedTuple):
    """Stands for a share of a batch."""

    stream: Stream
    start: int
    end: int
    positions: Positions  # that are reached once the whole batch is stored
    share: Fraction = Fraction(1)

    @classmethod
    def of(cls, batch: Batch, topic_id: str) -> Self:
        stream, end = (
            Stream(str(batch.range), batch.range.partition, batch.range.start),
            batch.records.end,
        )
        return cls(stream, batch.start, end, {stream.name: Position(topic_id, end)})

    def split(self, parts: int) -> Self:
        """Returns the receipt of each of so many parts."""
        return self._replace(share=self.share / parts)


def by_partition(receipts: list[Receipt]) -> list[Keyed[Receipt]]:
    return [Keyed(one.stream.name, one.stream.number, one) for one in receipts]


class Acknowledger(Operator[Receipt, Positions]):
    """Adds up the receipts of one stream, and passes on where each run of whole batches ends."""

    def __init__(self, _: str) -> None:
        self._shares = defaultdict[int, Fraction](Fraction)  # by the start of their batch
        self._whole: dict[int, Receipt] = {}
        self._stored: int | None = None  # all before this is

    def process(self, values: Iterable[Receipt]) -> Iterator[Positions]:
        reached: Positions = {}
        for one in values:
            self._stored = one.stream.start if self._stored is None else self._stored
            self._shares[one.start] += one.share
            if self._shares[one.start] == 1:
                del self._shares[one.start]
                self._whole[one.start] = one
        while self._stored in self._whole:
            last = self._whole.pop(self._stored)
            self._stored, reached = last.end, reached | last.positions
        yield from [reached] if reached else ()


def move_bookmarks(bookmarks: Bookmarks, reached: list[Positions]) -> None:
    bookmarks.inputs.update({name: one for positions in reached for name, one in positions.items()})
