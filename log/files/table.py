"""A CSV, JSON Lines, Parquet or Avro file as columns of text."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

import fastavro
import polars as pl

from ...core.errors import Invalid
from ...core.ids import clean_id
from .delimited import Row, split

MAX_BYTES = 2 * 10**9
MAX_ROWS = 10_000_000


class Frame:
    """A data frame in the place of a file."""

    name = "the data frame"

    def __init__(self, data: Any) -> None:
        try:
            self.rows = data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data)
        except (TypeError, ValueError, ImportError, pl.exceptions.PolarsError) as error:
            problem = f"this is neither a path nor a data frame that Polars takes: {error}"
            raise Invalid(problem) from None

    def __str__(self) -> str:
        return self.name


Source = Path | Frame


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
        return clean_id(cell)
    if isinstance(cell, list | dict | bytes):
        raise Invalid("it is not a single text, number or time")
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def read_table(path: Source, encoding: str | None, expected: set[str]) -> Table:
    """A CSV file's header is the early line that holds the most `expected` simplified names."""
    if isinstance(path, Frame):
        return _from_frame(path, path.rows.lazy())
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".zip", ".gz"):
        raise Invalid(f"{path}: cannot read {suffix} files; use CSV, JSON Lines, Parquet or Avro")
    with _errors(path):
        _require_small(path)
        if suffix in (".parquet", ".pq"):
            table = _from_frame(path, pl.scan_parquet(path, glob=False))
        elif suffix == ".avro":
            table = _avro(path)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _from_records(json_records(path, encoding), "line")
        else:
            table = _csv(_lines(path, encoding), expected)
    if not table.columns:
        raise Invalid(f"{path} is empty")
    return table._replace(rows=_guarded(path, table.rows))


def _require_small(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise Invalid(f"{path} is larger than {MAX_BYTES // 10**9} GB; split it")


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    with path.open(encoding=encoding or "utf-8-sig", newline="") as file:
        yield from file


def _csv(lines: Iterator[str], expected: set[str]) -> Table:
    def count_known(names: list[str]) -> int:
        return len(expected.intersection(map(simplified, names)))

    columns, rows, delimiter = split(lines, count_known)
    return Table(columns, rows, delimiter=delimiter)


def json_records(path: Path, encoding: str | None) -> list[tuple[int, dict[str, Any] | Invalid]]:
    def parse(line: str) -> dict[str, Any] | Invalid:
        if line.lstrip().startswith("["):
            raise ValueError("it holds a JSON array; write one object on each line")
        try:  # numbers stay as they were written, since an id is text
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            return Invalid(f"it is not a JSON object on one line: {getattr(error, 'msg', error)}")
        return record if isinstance(record, dict) else Invalid("it is not a JSON object")

    with _errors(path):
        _require_small(path)
        lines = enumerate(_lines(path, encoding), 1)
        parsed = ((at, parse(text)) for at, text in lines if text.strip())
        records = list(islice(parsed, MAX_ROWS + 1))
    if len(records) > MAX_ROWS:
        raise _too_long(path)
    return records


def _avro(path: Path) -> Table:
    with path.open("rb") as file:
        records = islice(fastavro.reader(file), MAX_ROWS + 1)
        return _from_records(list(enumerate(records, 1)), "row")


def _from_records(records: list[tuple[int, Any]], unit: str) -> Table:
    """A key may be spelled in another way from record to record."""
    layouts = dict.fromkeys(tuple(record) for _, record in records if isinstance(record, dict))
    if records and not layouts:
        raise ValueError("it should hold one object or record for each row")
    columns: dict[tuple[str, int], str] = {}
    places = {layout: _places(layout, columns) for layout in layouts}

    def cells(record: dict[str, Any]) -> list[Any]:
        by_column = dict(zip(places[tuple(record)], record.values(), strict=True))
        return list(map(by_column.get, columns))

    rows = ((at, cells(record) if isinstance(record, dict) else record) for at, record in records)
    return Table(list(columns.values()), rows, unit)


def _places(keys: tuple[str, ...], columns: dict[tuple[str, int], str]) -> list[tuple[str, int]]:
    """The column of each key, added if it is new. Like keys of one record get one each."""
    seen = Counter[str]()
    places = []
    for key in keys:
        name = simplified(key)
        seen[name] += 1
        places.append((name, seen[name]))
        columns.setdefault(places[-1], key)
    return places


def _from_frame(path: Source, frame: pl.LazyFrame) -> Table:
    if frame.select(pl.len()).collect().item() > MAX_ROWS:
        raise _too_long(path)
    rows = frame.collect().iter_rows()
    return Table(frame.collect_schema().names(), enumerate(map(list, rows), 1), "row")


def _guarded(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    with _errors(path):
        yield from islice(rows, MAX_ROWS)
        if next(rows, None):
            raise _too_long(path)


def _too_long(path: Source) -> Invalid:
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
