"""Arrays that have an item for each slot of a roster."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints, grown
from .roster import Roster

NEVER, LONG_AGO = np.iinfo(np.int64).max, np.iinfo(np.int64).min + 1
Blank = tuple[str, Any]  # an array's type, and what a new slot holds
FLAG, COUNT, NUMBER, TEXT = ("int8", 0), ("int64", 0), ("float64", np.nan), ("object", None)
EARLIEST, LATEST = ("int64", NEVER), ("int64", LONG_AGO)  # of some times


class Cells:
    """Holds arrays by name. Each is made when it is first used, and grows with the roster."""

    def __init__(self, roster: Roster, **blanks: Blank) -> None:
        self._roster, self._blanks = roster, blanks
        self._arrays: dict[str, NDArray[Any]] = {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        dtype, blank = self._blanks[name]
        array = self._arrays[name] if name in self._arrays else np.zeros(0, dtype)
        array = self._arrays[name] = grown(array, len(self._roster), blank)
        return array

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def clear(self, slots: Ints) -> None:
        for name in self._arrays:
            self[name][slots] = self._blanks[name][1]

    def copy(self, slots: Ints, other: "Cells", its_slots: Ints) -> None:
        for name in other._arrays:
            self[name][slots] = other[name][its_slots]
