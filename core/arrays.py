"""The kinds of array that the fold uses, and how large ones grow and are worked through."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[Any]  # of any width
Rows = TypeVar("Rows", bound=Any)  # anything that has a length and can be sliced

CHUNK_ROWS = 250_000


def grown(array: NDArray[Any], rows: int, fill: Any = 0) -> NDArray[Any]:
    """Returns the array itself if it has that many rows, else a copy with room to spare."""
    if rows <= len(array):
        return array
    larger = np.zeros((rows + rows // 4, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    if np.any(np.not_equal(fill, 0)):  # spare zeros take no memory until they are used
        larger[len(array) :] = fill
    return larger


def in_chunks(rows: Rows, size: int = CHUNK_ROWS) -> Iterator[Rows]:
    """Cuts rows up, so that work on them needs little memory. No rows give one empty chunk."""
    return (rows[start : start + size] for start in range(0, len(rows) or 1, size))
