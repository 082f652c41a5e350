"""The tickets of one pass, as the kernels take them, and what the kernels find."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..compiled import kernel


class Pool(NamedTuple):
    """Holds the columns of a queue by slot, which is the order of arrival.

    Tickets may meet if their bands overlap, their ratings give or take their `doubt` span at most
    `cap`, they reach a region in common, and no two of them clash.
    """

    rating: Floats
    doubt: Floats
    low: Floats
    high: Floats
    wait_s: Floats
    size: Ints
    reach: Ints
    may_clash: Bools
    clashes: Ints  # sorted; each is the lower slot times 2^32, plus the higher
    values: Floats  # this and the next two are as `Compiled.packed` gives them, or else empty
    first: Ints  # where in those each ticket's are
    key: Floats
    cap: float
    widest: float  # that any two ratings may be apart
    picky_s: float  # for which a large party holds out for its like


class Groups(NamedTuple):
    """Matches: the slots of each one's tickets, and the team of each ticket."""

    slots: Ints
    teams: Ints
    ends: Ints  # of each match, in those two
    shapes: Ints  # the number of each match's shape

    @classmethod
    def room_for(cls, tickets: int) -> "Groups":
        return cls(*np.empty((4, tickets), np.int64))

    def first(self, count: int) -> "Groups":
        end = self.ends[count - 1] if count else 0
        return Groups(self.slots[:end], self.teams[:end], self.ends[:count], self.shapes[:count])

    @property
    def starts(self) -> Ints:
        return np.append(0, self.ends)[:-1]

    @property
    def sizes(self) -> Ints:
        """The number of tickets in each match."""
        return np.diff(self.ends, prepend=0)

    def each(self, combine: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Combines a value for each ticket into one for each match."""
        return combine.reduceat(values, self.starts)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        return self.each(np.maximum, values) - self.each(np.minimum, values)

    @classmethod
    def joined(cls, parts: list["Groups"]) -> "Groups":
        if len(parts := [part for part in parts if len(part.ends)]) < 2:
            return parts[0] if parts else cls.room_for(0)
        shifts = np.cumsum([0, *(len(part.slots) for part in parts)])
        shifted = [
            part._replace(ends=part.ends + at) for part, at in zip(parts, shifts, strict=False)
        ]
        return cls(*map(np.concatenate, zip(*shifted, strict=True)))

    def picked(self, matches: Ints) -> "Groups":
        starts = np.where(matches > 0, self.ends[matches - 1], 0)
        counts = self.ends[matches] - starts
        ends = np.cumsum(counts)
        rows = np.repeat(starts - (ends - counts), counts) + np.arange(counts.sum())
        return Groups(self.slots[rows], self.teams[rows], ends, self.shapes[matches])


@kernel
def clash(pool: Pool, one: int, other: int) -> bool:
    if not (pool.may_clash[one] and pool.may_clash[other]):
        return False
    key, start, end = (min(one, other) << 32) + max(one, other), 0, len(pool.clashes)
    while start < end:
        middle = (start + end) // 2
        start, end = (middle + 1, end) if pool.clashes[middle] < key else (start, middle)
    return start < len(pool.clashes) and pool.clashes[start] == key
