"""A CSV, JSON Lines, Parquet or Avro file as columns of text."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import fastavro
import polars as pl

from ...core.errors import Invalid

MAX_BYTES = 2 * 10**9
MAX_ROWS = 10_000_000
HEADER_WITHIN_LINES = 100

# A line number, and the cells there or what keeps them from being read.
Row = tuple[int, list[Any] | Invalid]


class Table(NamedTuple):
    columns: list[str]
    rows: Iterator[Row]  # with their line numbers, and without blank ones
    unit: str = "line"
    delimiter: str | None = None  # None in a format that has its own way to write numbers


def simplified(name: str) -> str:
    """What is left of a column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFC", name).casefold()) or name.strip()


def as_text(cell: Any) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return normalize("NFC", cell.strip())
    if isinstance(cell, list | dict | bytes):
        raise Invalid("it is not a single text, number or time")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def read_table(path: Path, encoding: str | None, expected: set[str]) -> Table:
    """A CSV file's header is the early line that holds the most `expected` simplified names."""
    suffix, encoding = path.suffix.lower(), encoding or "utf-8-sig"
    if suffix in (".xlsx", ".xls", ".ods", ".zip", ".gz"):
        raise Invalid(f"{path}: cannot read {suffix} files; use CSV, JSON Lines, Parquet or Avro")
    with _errors(path):
        if path.stat().st_size > MAX_BYTES:
            raise Invalid(f"{path} is larger than {MAX_BYTES // 10**9} GB; split it")
        if suffix in (".parquet", ".pq"):
            table = _parquet(path)
        elif suffix == ".avro":
            table = _avro(path)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _json_lines(_lines(path, encoding))
        else:
            table = _csv(_lines(path, encoding), expected)
    if not table.columns:
        raise Invalid(f"{path} is empty")
    return table._replace(rows=_guarded(path, table.rows))


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, newline="") as file:
        yield from file


def _csv(lines: Iterator[str], expected: set[str]) -> Table:
    def likeness(candidate: tuple[int, str, list[str]]) -> tuple[int, int]:
        names = [name for name in candidate[2] if name.strip()]
        return len(expected.intersection(map(simplified, names))), len(names)

    head = list(islice(lines, HEADER_WITHIN_LINES))
    candidates = [
        (at, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for at, line in enumerate(head)
        for delimiter in ",;\t|"
    ]
    at, delimiter, _ = max(candidates, key=likeness, default=(0, ",", []))
    reader = csv.reader(chain(head[at:], lines), delimiter=delimiter, skipinitialspace=True)
    columns = [name.strip() for name in next(reader, [])]

    def rows() -> Iterator[Row]:
        start = at + reader.line_num + 1
        for cells in reader:
            if any(map(str.strip, cells[len(columns) :])):
                yield start, Invalid(f"it has {len(cells)} cells, and the header {len(columns)}")
            elif _swallows_rows(cells, delimiter, len(columns), at + reader.line_num - start):
                yield start, Invalid("a quote opens here and takes in the lines after it")
            elif any(map(str.strip, cells)):
                yield start, cells + [""] * (len(columns) - len(cells))
            start = at + reader.line_num + 1

    return Table(columns if any(columns) else [], rows(), delimiter=delimiter)


def _swallows_rows(cells: list[str], delimiter: str, width: int, extra_lines: int) -> bool:
    """A quoted cell may span lines, but one that holds a whole row was never meant to."""
    later_lines = (line for cell in cells for line in cell.splitlines()[1:])
    return extra_lines > 0 and any(line.count(delimiter) >= width - 1 for line in later_lines)


def _json_lines(lines: Iterator[str]) -> Table:
    def parse(line: str) -> dict[str, Any] | Invalid:
        try:  # numbers stay as they were written, since an id is text
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            return Invalid(f"it is not a JSON object on one line: {getattr(error, 'msg', error)}")
        return record if isinstance(record, dict) else Invalid("it is not a JSON object")

    numbered = ((at, parse(line)) for at, line in enumerate(lines, 1) if line.strip())
    return _from_records(list(islice(numbered, MAX_ROWS + 1)), "line")


def _avro(path: Path) -> Table:
    with path.open("rb") as file:
        return _from_records(list(enumerate(islice(fastavro.reader(file), MAX_ROWS + 1), 1)), "row")


def _from_records(records: list[tuple[int, Any]], unit: str) -> Table:
    names = (name for _, record in records if isinstance(record, dict) for name in record)
    columns = list(dict.fromkeys(names))
    if records and not columns:
        raise ValueError("it should hold one object or record for each row")
    rows = (
        (at, [record.get(name) for name in columns] if isinstance(record, dict) else record)
        for at, record in records
    )
    return Table(columns, rows, unit)


def _parquet(path: Path) -> Table:
    frame = pl.scan_parquet(path, glob=False)
    if frame.select(pl.len()).collect().item() > MAX_ROWS:
        raise _too_long(path)
    rows = frame.collect().iter_rows()
    return Table(frame.collect_schema().names(), enumerate(map(list, rows), 1), "row")


def _guarded(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    with _errors(path):
        yield from islice(rows, MAX_ROWS)
        if next(rows, None):
            raise _too_long(path)


def _too_long(path: Path) -> Invalid:
    return Invalid(f"{path} has more than {MAX_ROWS:,} rows; split it")


@contextmanager
def _errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise Invalid(
            f"{path} is not text in the expected encoding (UTF-8 by default). Name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, LookupError, EOFError, csv.Error, pl.exceptions.PolarsError) as error:
        raise Invalid(f"cannot read {path}: {error}") from None
