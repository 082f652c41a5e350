"""Moves a partition's bookmark only past batches of which every part has been stored.

A batch has a part for its rejects and one for each game, and each may be stored by another worker.
After a crash the rest is read again, and gets the same ids.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...log.bookmarks import Bookmarks, Position
from ...log.log import PartitionRange
from ...runtime.worker import Keyed, Operator


class Receipt(NamedTuple):
    """Stands for one of the `parts` of a batch."""

    range: PartitionRange
    topic_id: str
    start: int
    end: int
    parts: int


def by_partition(receipts: list[Receipt]) -> list[Keyed[Receipt]]:
    return [Keyed(str(one.range), one.range.partition, one) for one in receipts]


class Acknowledger(Operator[Receipt, Receipt]):
    """Counts the receipts of one partition, and passes on the last of each run of whole batches."""

    def __init__(self, _: str) -> None:
        self._counts = Counter[int]()  # by the start of their batch
        self._whole: dict[int, Receipt] = {}
        self._stored: int | None = None  # all before this offset is

    def process(self, values: Iterable[Receipt]) -> Iterator[Receipt]:
        last = None
        for one in values:
            self._stored = one.range.start if self._stored is None else self._stored
            self._counts[one.start] += 1
            if self._counts[one.start] == one.parts:
                del self._counts[one.start]
                self._whole[one.start] = one
        while self._stored in self._whole:
            last = self._whole.pop(self._stored)
            self._stored = last.end
        yield from [last] if last else ()


def move_bookmarks(bookmarks: Bookmarks, receipts: list[Receipt]) -> None:
    bookmarks.inputs.update({str(one.range): Position(one.topic_id, one.end) for one in receipts})
