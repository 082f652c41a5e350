"""Measures files without holding them, so that one past a limit is refused before it is read."""

import bz2
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import fastavro
from backports.zstd import ZstdDecompressor

PIECE = 2**16
SYNC_BYTES = 16  # the marker that ends an Avro block
ROW_GROUPS, UNPACKED_BYTES, ROWS = 4, 2, 3  # ids of fields in a Parquet footer and its row groups
# Thrift's types
_BOOLEANS, _BYTE, _INTEGERS, _DOUBLE, _BINARY, _LIST, _STRUCT = (1, 2), 3, (4, 5, 6), 7, 8, 9, 12
_WIDTHS = {_BYTE: 1, _DOUBLE: 8}
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "deflate": lambda: zlib.decompressobj(wbits=-15),
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
    "zstandard": ZstdDecompressor,
}


def may_pass_limits(file: TextIO, most_lines: int, longest_line: int) -> bool:
    """Tells whether a text has nearly `most_lines` lines, or a line of nearly `longest_line`.

    The file must be opened with universal newlines.
    """
    lines = unbroken = 0
    while piece := file.read(PIECE):
        breaks = piece.count("\n")
        lines += breaks
        unbroken = 0 if breaks else unbroken + len(piece)
        if lines >= most_lines or unbroken + 2 * PIECE > longest_line:
            return True
    return False


def avro_blocks(path: Path) -> Iterator[tuple[int, Iterator[int]]]:
    """Yields each Avro block's count of records, and the sizes of its pieces as they unpack.

    fastavro unpacks a block whole, however large it turns out to be.
    """
    with path.open("rb") as file:
        codec = fastavro.block_reader(file).codec
        while file.peek(1):
            records, size = _zigzag(file), _zigzag(file)
            if records < 0 or size < 0:
                raise ValueError("a block of it is damaged")
            end = file.tell() + size
            yield records, _unpacked(file, size, codec)
            file.seek(end + SYNC_BYTES)


def _unpacked(file: BinaryIO, size: int, codec: str) -> Iterator[int]:
    if codec not in _DECOMPRESSORS:
        yield _varint(file) if codec == "snappy" else size  # Snappy starts with the unpacked size
        return
    decompressor = _DECOMPRESSORS[codec]()
    for start in range(0, size, PIECE):
        if not (packed := file.read(min(PIECE, size - start))):
            return
        while not decompressor.eof and (piece := decompressor.decompress(packed, PIECE)):
            yield len(piece)
            packed = getattr(decompressor, "unconsumed_tail", b"")  # the others keep their own


def parquet_groups(path: Path) -> list[tuple[int, list[int]]]:
    """Returns each Parquet row group's count of rows, and its size once unpacked.

    They are in the footer, which Polars does not show. Polars too unpacks a page whole.
    """
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 8, 0))
        length, magic = int.from_bytes(file.read(4), "little"), file.read(4)
        if magic != b"PAR1" or length + 8 > file.tell():
            raise ValueError("it does not end as a Parquet file does")
        file.seek(-8 - length, os.SEEK_END)
        try:
            groups = _thrift(file, _STRUCT)[ROW_GROUPS]
            return [(int(group[ROWS]), [int(group[UNPACKED_BYTES])]) for group in groups]
        except (LookupError, TypeError, RecursionError):
            raise ValueError("its footer is damaged") from None


def _thrift(file: BinaryIO, kind: int) -> Any:
    """Reads a value in Thrift's compact protocol. Only integers, lists and structs are kept."""
    if kind in _INTEGERS:
        return _zigzag(file)
    if kind == _LIST:
        count, inner = divmod(file.read(1)[0], 16)
        count = _varint(file) if count == 15 else count
        return [_thrift(file, _BYTE if inner in _BOOLEANS else inner) for _ in range(count)]
    if kind == _STRUCT:
        fields, field = {}, 0
        while header := file.read(1)[0]:
            step, inner = divmod(header, 16)
            field = field + step if step else _zigzag(file)
            fields[field] = None if inner in _BOOLEANS else _thrift(file, inner)
        return fields
    size = _varint(file) if kind == _BINARY else _WIDTHS[kind]
    if size:  # its last byte is read, so that the file's end is noticed
        file.seek(size - 1, os.SEEK_CUR)
        return file.read(1)[0]
    return None


def _zigzag(file: BinaryIO) -> int:
    """Reads a signed integer, which Avro and Thrift encode alike."""
    number = _varint(file)
    return (number >> 1) ^ -(number & 1)


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
