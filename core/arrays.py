"""Names for the kinds of array that the fold uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[Any]  # of any width


def grown(array: NDArray[Any], rows: int, fill: Any = 0) -> NDArray[Any]:
    """Returns the array itself if it has that many rows, else a copy with room to spare."""
    if rows <= len(array):
        return array
    larger = np.zeros((rows + rows // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    if np.any(np.not_equal(fill, 0)):
        larger[len(array) :] = fill
    return larger
