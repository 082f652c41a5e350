"""Many records of one shape, held as a column for each field."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .arrays import Ints

# A list or an array of values, a `Lists`, or for records a dict of columns.
Column = Any


class Lists(NamedTuple):
    """A column of lists: all their items in one column, and where in that each list ends."""

    items: Column
    ends: Ints

    @property
    def sizes(self) -> Ints:
        return np.diff(self.ends, prepend=0)


def values(column: Column) -> list[Any]:
    """Row by row, as plain dicts, lists and numbers."""
    match column:
        case dict():
            rows = zip(*map(values, column.values()), strict=True)
            return [dict(zip(column, row, strict=True)) for row in rows]
        case Lists():
            return list(cut(values(column.items), column.ends))
        case np.ndarray():
            return column.tolist()
    return column


def cut(items: Any, ends: Ints) -> Iterator[Any]:
    return (items[start:end] for start, end in pairwise([0, *ends.tolist()]))
