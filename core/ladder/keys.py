"""Writes sort keys, in the format that `core/sortkey.py` describes and reads."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints
from ..compiled import kernel
from ..sortkey import LOW_BITS, ZERO

OMIT = np.iinfo(np.int64).min  # a field that this key does not have


def split(values: Ints) -> tuple[Ints, Ints]:
    """High and low halves, which can be summed two billion times without overflow."""
    return values >> LOW_BITS, values & (2**LOW_BITS - 1)


def wide_fields(high: Ints, low: Ints, sign: int) -> list[Ints]:
    """Two fields that order as `sign` times the sum. The first is zero for any usual score."""
    high, low = sign * high, sign * low
    carry = (low + 2 ** (LOW_BITS - 1)) >> LOW_BITS
    return [high + carry, low - (carry << LOW_BITS)]


def encode(fields: list[Ints], end_mark: int) -> list[bytes]:
    """A key for each row of the fields."""
    matrix = np.stack(fields, axis=1, dtype=np.int64)
    out = np.empty(matrix.size * 9 + len(matrix), np.uint8)
    ends = np.empty(len(matrix), np.int64)
    _write(matrix, ZERO, end_mark, out, ends)
    data = out[: ends.max(initial=0)].tobytes()
    return [data[start:end] for start, end in pairwise([0, *ends.tolist()])]


@kernel
def _write(matrix: Ints, zero: int, end_mark: int, out: NDArray[np.uint8], ends: Ints) -> None:
    at = 0
    for row in range(len(matrix)):
        for value in matrix[row]:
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
        ends[row] = at
