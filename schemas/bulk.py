"""Encodes many records of one of our schemas in one go, from their columns.

Each field becomes a column of bytes, and those are joined row by row. A test holds the result to
the bytes of the same records, encoded one at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Ints
from ..core.columns import Column, cut
from ..core.compiled import kernel
from .codec import Codec
from .conform import definitions

Bytes = NDArray[np.uint8]


class Encoded(NamedTuple):
    """The bytes of all rows, and where in those each row ends."""

    data: Bytes
    ends: Ints


def encode_columns(codec: Codec, records: Column) -> list[bytes]:
    """All the records take one branch of a union, which comes as `(full name, column)`."""
    named = {node["name"]: node for node in definitions(codec.plain_schema)}
    bodies = _Encoder(named).encode(codec.plain_schema, records)
    framed = _joined(_repeated(codec.header, len(bodies.ends)), bodies)
    return list(cut(framed.data.tobytes(), framed.ends))


class _Encoder(NamedTuple):
    named: dict[str, Any]

    def encode(self, node: Any, column: Column) -> Encoded:
        node = node if isinstance(node, dict) else self.named.get(str(node), {"type": node})
        match node["type"]:
            case "record":
                fields = node["fields"]
                return _joined(*(self.encode(one["type"], column[one["name"]]) for one in fields))
            case ["null", other]:
                is_given = np.array([value is not None for value in column], np.int64)
                given = self.encode(other, [value for value in column if value is not None])
                return _joined(_longs(is_given), _grouped(given, is_given.cumsum()))
            case [*branches]:
                names = [
                    f"ladderlog.{one if isinstance(one, str) else one['name']}" for one in branches
                ]
                branch = names.index(column[0])
                bodies = self.encode(branches[branch], column[1])
                return _joined(_longs(np.full(len(bodies.ends), branch)), bodies)
            case "array":  # an empty one is its count, and any other ends in a zero too
                items = _grouped(self.encode(node["items"], column.items), column.ends)
                stops = np.cumsum(column.sizes > 0)
                zeros = Encoded(np.zeros(len(stops), np.uint8), stops)
                return _joined(_longs(column.sizes), items, zeros)
            case "string":
                return _strings(column)
            case "enum":
                return _longs(list(map(node["symbols"].index, column)))
            case "int" | "long":
                return _longs(column)
            case "double":
                return _even(np.array(column, "<f8").view(np.uint8), len(column), 8)
        raise NotImplementedError(f"a column of {node['type']}")


def _strings(texts: list[str]) -> Encoded:
    data = _array("".join(texts).encode())
    starts = np.flatnonzero(np.append(data >> 6 != 2, True))  # of each character, and of the end
    ends = starts[np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()]
    return _joined(_longs(np.diff(ends, prepend=0)), Encoded(data, ends))


def _longs(column: Column) -> Encoded:
    numbers = np.array(column, np.int64)
    zigzag = (numbers << 1 ^ numbers >> 63).view(np.uint64)
    encoded = Encoded(np.empty(10 * len(numbers), np.uint8), np.empty_like(numbers))
    _write_varints(zigzag, *encoded)
    return encoded


def _repeated(value: bytes, rows: int) -> Encoded:
    return _even(_array(value * rows), rows, len(value))


def _even(data: Bytes, rows: int, width: int) -> Encoded:
    return Encoded(data, width * np.arange(1, rows + 1))


def _array(data: bytes) -> Bytes:
    return np.frombuffer(bytearray(data), np.uint8)


def _grouped(items: Encoded, ends: Ints) -> Encoded:
    """Each new row holds the old rows up to its end."""
    return Encoded(items.data, np.append(0, items.ends)[ends])


def _joined(*parts: Encoded) -> Encoded:
    """Each row holds that row of each part, in turn."""
    ends = np.stack([part.ends for part in parts]).sum(axis=0)
    data, places = np.empty(ends.max(initial=0), np.uint8), np.append(0, ends)
    for part in parts:
        _write_rows(*part, data, places)
    return Encoded(data, ends)


@kernel
def _write_varints(numbers: Ints, data: Bytes, ends: Ints) -> None:
    """Seven bits a byte, the lowest first. The top bit says that more follow."""
    at, seven = 0, np.uint64(7)
    for row, number in enumerate(numbers):
        rest = number
        while rest >> seven:
            data[at] = np.uint8(rest) | 128
            at, rest = at + 1, rest >> seven
        data[at] = rest
        at = ends[row] = at + 1


@kernel
def _write_rows(source: Bytes, ends: Ints, data: Bytes, places: Ints) -> None:
    """Copy each row of the source to its place in the data, and move that place on."""
    start = 0
    for row, end in enumerate(ends):
        target, part = data[places[row] :], source[start:end]
        for at in range(len(part)):
            target[at] = part[at]
        places[row] += len(part)
        start = end
