"""Writes sort keys, in the format that `core/sortkey.py` describes and reads."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints
from ..compiled import kernel
from ..sortkey import ZERO

OMIT = np.iinfo(np.int64).min  # a field that this key does not have


class Ragged(NamedTuple):
    """A field with any count of integers in each key, so that one long key lengthens no other."""

    numbers: Ints  # of all keys, in turn
    lengths: Ints  # by key


def encode(fields: Sequence[Ints | Ragged], end_mark: int) -> list[bytes]:
    """Returns a key for each row of the fields. At most one field may be ragged."""
    plain = [field for field in fields if not isinstance(field, Ragged)]
    matrix = np.stack(plain, axis=1, dtype=np.int64)
    numbers, ends = matrix.ravel(), np.arange(1, len(matrix) + 1) * len(plain)
    for column, field in enumerate(fields):
        if isinstance(field, Ragged):
            where = np.repeat(ends - len(plain) + column, field.lengths)
            numbers = np.insert(numbers, where, field.numbers)
            ends += np.cumsum(field.lengths)
    out = np.empty(len(numbers) * 9 + len(ends), np.uint8)
    _write(numbers, ZERO, end_mark, out, ends)
    data = out[: ends.max(initial=0)].tobytes()
    return [data[start:end] for start, end in pairwise([0, *ends.tolist()])]


@kernel
def _write(numbers: Ints, zero: int, end_mark: int, out: NDArray[np.uint8], ends: Ints) -> None:
    """Writes the keys to `out`, and turns `ends` from positions in `numbers` to ones in `out`."""
    at = start = 0
    for row in range(len(ends)):
        for value in numbers[start : ends[row]]:
            if value == OMIT:
                continue
            length, rest = 0, max(value, ~value)
            while rest:
                length, rest = length + 1, rest >> 8
            out[at] = zero + length if value >= 0 else zero - 1 - length
            for byte in range(length):
                out[at + length - byte] = (value >> 8 * byte) & 0xFF
            at += 1 + length
        out[at] = end_mark
        at += 1
        start, ends[row] = ends[row], at
