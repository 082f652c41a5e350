"""The numbers that a mode's conditions read, for all the tickets of its queue."""

import numpy as np

from ..arrays import Bools, Floats, Ints, grown
from .wishes import Packed


class PackedTickets:
    """Holds each ticket's numbers in one array, slot after slot."""

    def __init__(self) -> None:
        self._values, self._first, self._keys = np.zeros(0), np.zeros(0, np.int64), np.zeros(0)
        self._used = self._slots = 0

    def add(self, packed: Packed) -> None:
        self._slots += 1
        self._first, self._keys = grown(self._first, self._slots), grown(self._keys, self._slots)
        self._first[self._slots - 1] = self._used
        self._used += len(packed[0])
        self._values = grown(self._values, self._used)
        self.put(self._slots - 1, packed)

    def put(self, slot: int, packed: Packed) -> None:
        """Replaces a ticket's numbers with as many others."""
        (numbers, self._keys[slot]), first = packed, self._first[slot]
        self._values[first : first + len(numbers)] = numbers

    def arrays(self) -> tuple[Floats, Ints, Floats]:
        """Returns the `values`, `first` and `key` of a pool."""
        return self._values, self._first[: self._slots], self._keys[: self._slots]

    def close_up(self, is_kept: Bools) -> None:
        values, first, keys = self.arrays()
        lengths = np.diff(first, append=self._used)
        self._values, self._keys = values[: self._used][is_kept.repeat(lengths)], keys[is_kept]
        self._first = np.cumsum(lengths[is_kept]) - lengths[is_kept]
        self._used, self._slots = len(self._values), len(self._keys)
