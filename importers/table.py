"""Reads a CSV, JSON Lines, Parquet or Avro file as columns of text."""

import csv
import json
import lzma
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import fastavro
import polars as pl

from ..core.errors import Invalid
from ..core.ids import clean_id
from ..schemas.compiler import compile_foreign_reader
from .delimited import MAX_ROW_LENGTH, Row, split, too_wide
from .sizes import avro_blocks, may_pass_limits, parquet_groups

MAX_BYTES = 2 * 10**9
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
_UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError)
_DAMAGE = (ValueError, LookupError, csv.Error, pl.exceptions.PolarsError, *_UNPACKING_ERRORS)
_Column = tuple[str, int]  # a simplified name, and its number among a record's keys of that name


class Frame:
    """A data frame in the place of a file."""

    name = "the data frame"

    def __init__(self, data: Any) -> None:
        try:
            if isinstance(data, pl.LazyFrame):
                data = data.head(MAX_ROWS + 1).collect()  # enough to be refused by
            self.rows = pl.DataFrame(data)
        except (TypeError, ValueError, ImportError, pl.exceptions.PolarsError) as error:
            problem = f"this is neither a path nor a data frame that Polars takes: {error}"
            raise Invalid(problem) from None

    def __str__(self) -> str:
        return self.name


FileOrFrame = Path | Frame


class Table(NamedTuple):
    columns: list[str]
    rows: Iterator[Row]  # with their line numbers, and without blank ones
    unit: str = "line"
    delimiter: str | None = None  # None in a format that has its own way to write numbers


def simplified(name: str) -> str:
    """Returns a column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFC", name).casefold()) or name.strip()


def as_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        if len(cell) > MAX_ROW_LENGTH:
            raise Invalid(f"it is longer than {MAX_ROW_LENGTH:,} characters")
        return clean_id(cell)
    if isinstance(cell, list | dict | bytes):
        raise Invalid("it is not a single text, number or time")
    if isinstance(cell, float) and math.isnan(cell):  # as text it would be a player, or a DNF
        raise Invalid("it is NaN; give null for no value")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, Decimal):  # its trailing zeros are the column's, not the number's
        whole, _, fraction = f"{cell:f}".partition(".")
        return f"{whole}.{fraction}".rstrip("0").removesuffix(".")
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _json_number(text: str) -> str:
    """Returns a JSON number with a point or an exponent as written, or in digits if it is whole."""
    if float(text).is_integer() and len(text.lower().partition("e")[2]) <= len("+99"):
        number = Decimal(text)  # a float would round a long id
        if number == number.to_integral_value():
            return str(int(number))
    return text


def read_table(path: FileOrFrame, encoding: str | None, expected: set[str]) -> Table:
    """Opens a file or a data frame as a table.

    A CSV file's header is the line, among the first ones, with the most `expected` simplified
    names.
    """
    if isinstance(path, Frame):
        return _from_frame(path, path.rows.lazy())
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".zip", ".gz"):
        raise Invalid(f"{path}: cannot read {suffix} files; use CSV, JSON Lines, Parquet or Avro")
    with _errors(path):
        _require_small(path)
        if suffix in (".parquet", ".pq"):
            _require_small_blocks(path, parquet_groups(path))
            table = _from_frame(path, pl.scan_parquet(path, glob=False))
        elif suffix == ".avro":
            _require_small_blocks(path, avro_blocks(path))
            table = _from_records(list(enumerate(_avro_records(path), 1)), "row")
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _from_records(json_records(path, encoding), "line")
        else:
            if _may_pass_limits(path, encoding):
                _require_row_limit(path, _csv(_lines(path, encoding), expected).rows)
            table = _csv(_lines(path, encoding), expected)
    if not table.columns:
        raise Invalid(f"{path} is empty")
    return table._replace(rows=_guarded(path, table.rows))


def _require_small(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise Invalid(f"{path} is larger than {MAX_BYTES // 10**9} GB; split it")


def _may_pass_limits(path: Path, encoding: str | None) -> bool:
    """Tells whether to count a text file's rows before keeping them.

    A pipe, whose size is 0, cannot be counted first.
    """
    if path.stat().st_size <= MAX_ROWS:
        return False
    with path.open(encoding=encoding or "utf-8-sig") as file:
        return may_pass_limits(file, MAX_ROWS, MAX_ROW_LENGTH)


def _require_row_limit(path: Path, rows: Iterator[object]) -> None:
    if next(islice(rows, MAX_ROWS, None), None):
        raise _too_many_rows(path)


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    with path.open(encoding=encoding or "utf-8-sig", newline="") as file:
        for at, line in enumerate(iter(partial(file.readline, MAX_ROW_LENGTH + 1), ""), 1):
            if len(line) > MAX_ROW_LENGTH:
                raise too_wide(at)
            yield line


def _csv(lines: Iterator[str], expected: set[str]) -> Table:
    columns, rows, delimiter = split(lines, lambda names: len(expected & {*map(simplified, names)}))
    _require_column_limit(len(columns))
    return Table(columns, rows, delimiter=delimiter)


class NumberText(str):
    """The text of a number that had no quotes in its JSON."""


def json_records(
    path: Path, encoding: str | None, marks_numbers: bool = False
) -> list[tuple[int, dict[str, Any] | Invalid]]:
    """Returns each line's number and object. It `marks_numbers` as `NumberText`, if asked."""
    numbers: Any = {"parse_int": str, "parse_float": _json_number, "parse_constant": str}
    if marks_numbers:
        numbers = {
            name: lambda text, read=read: NumberText(read(text)) for name, read in numbers.items()
        }

    def parse(line: str) -> dict[str, Any] | Invalid:
        if line.lstrip().startswith("["):
            raise ValueError("it holds a JSON array; write one object on each line")
        try:  # numbers stay text, since an id is text
            record = json.loads(line, **numbers)
        except (ValueError, RecursionError) as error:
            return Invalid(f"it is not a JSON object on one line: {getattr(error, 'msg', error)}")
        return record if isinstance(record, dict) else Invalid("it is not a JSON object")

    with _errors(path):
        _require_small(path)
        if _may_pass_limits(path, encoding):
            _require_row_limit(path, filter(str.strip, _lines(path, encoding)))
        lines = enumerate(_lines(path, encoding), 1)
        return list(_guarded(path, ((at, parse(text)) for at, text in lines if text.strip())))


def _require_small_blocks(path: Path, blocks: Iterable[tuple[int, Iterable[int]]]) -> None:
    """Refuses a file that has too many rows, or a block that unpacks to too many bytes.

    Each block is a number of rows, and the sizes of the pieces that it unpacks to.
    """
    rows = 0
    for records, pieces in blocks:
        rows += records
        if rows > MAX_ROWS:
            raise _too_many_rows(path)
        most_bytes = min(records * 4 * MAX_ROW_LENGTH, MAX_BYTES)  # a character takes up to four
        if records and any(size > most_bytes for size in accumulate(pieces)):
            span = f"{rows - records + 1} to {rows}"
            raise ValueError(f"rows {span} unpack to more than {most_bytes:,} bytes")


def _avro_records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        blocks, named = fastavro.block_reader(file), {}
        schema = fastavro.parse_schema(json.loads(blocks.metadata["avro.schema"]), named)
        read = compile_foreign_reader(schema, named, names_branches=False)
        for block in blocks:
            data, at = block.bytes_.getvalue(), 0  # pyright: ignore[reportAttributeAccessIssue]
            for _ in range(block.num_records):
                record, at = read(data, at)
                yield record


def _from_records(records: list[tuple[int, Any]], unit: str) -> Table:
    """Makes a table of records, which may spell the same key in different ways."""
    layouts = dict.fromkeys(tuple(record) for _, record in records if isinstance(record, dict))
    if records and not layouts:
        raise ValueError("it should hold one object or record for each row")
    columns: dict[_Column, str] = {}
    places = {layout: _columns_of(layout, columns) for layout in layouts}
    _require_column_limit(len(columns))

    def cells(record: dict[str, Any]) -> list[Any]:
        by_column = dict(zip(places[tuple(record)], record.values(), strict=True))
        return list(map(by_column.get, columns))

    rows = ((at, cells(record) if isinstance(record, dict) else record) for at, record in records)
    return Table(list(columns.values()), rows, unit)


def _columns_of(keys: tuple[str, ...], columns: dict[_Column, str]) -> list[_Column]:
    """Returns the column of each key, adding new ones. Like keys in one record get one each."""
    seen = Counter[str]()
    places = []
    for key in keys:
        name = simplified(key)
        seen[name] += 1
        places.append((name, seen[name]))
        columns.setdefault(places[-1], key)
    return places


def _from_frame(path: FileOrFrame, frame: pl.LazyFrame) -> Table:
    if frame.select(pl.len()).collect().item() > MAX_ROWS:
        raise _too_many_rows(path)
    collected = frame.collect()
    for column in collected:
        if column.dtype == pl.String and (column.str.len_chars() > MAX_ROW_LENGTH).any():
            problem = f"has a cell of more than {MAX_ROW_LENGTH:,} characters"
            raise Invalid(f"{path} {problem}, in column {column.name!r:.100}")
    return Table(collected.columns, enumerate(map(list, collected.iter_rows()), 1), "row")


def _require_column_limit(columns: int) -> None:
    """Refuses too many columns: each row is filled out to all, so a small file could take long."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"it has more than {MAX_COLUMNS:,} columns")


def _guarded(path: Path, rows: Iterator[Any]) -> Iterator[Any]:
    """Yields the rows, and raises `Invalid` if there are too many or the file is damaged."""
    with _errors(path):
        yield from islice(rows, MAX_ROWS)
        if next(rows, None):
            raise _too_many_rows(path)


def _too_many_rows(path: FileOrFrame) -> Invalid:
    return Invalid(f"{path} has more than {MAX_ROWS:,} rows; split it")


@contextmanager
def _errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        problem = f"{path} is not text in the expected encoding (UTF-8 by default)"
        advice = "Name its encoding, such as --encoding cp1252 or --encoding utf-16"
        raise Invalid(f"{problem}. {advice}") from None
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise Invalid(f"cannot read {path}: {error}") from None
