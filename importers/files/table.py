"""A header and rows of cells, whatever the format that they came in."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from unicodedata import normalize

from ...core.errors import Invalid
from . import limits

HEADER_WITHIN_LINES = 100

Row = tuple[int, list[Any] | Invalid]  # a line's number, and its cells or why they cannot be read
CountKnown = Callable[[list[str]], int]  # how many of a line's cells are names that a header has
_Column = tuple[str, int]  # a simplified name, and its number among a record's keys of that name


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: Iterator[Row]  # without blank ones
    unit: str = "line"
    delimiter: str | None = None  # None in a format that has its own way to write numbers
    is_typed_in: bool = False  # people edit this format by hand

    def __str__(self) -> str:
        return self.title

    @property
    def name(self) -> str:
        return PurePosixPath(self.title).name


def simplified(name: str) -> str:
    """Returns a column's name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFC", name).casefold()) or name.strip()


def table_of_records(title: str, records: list[tuple[int, Any]], unit: str) -> Table:
    """Makes a table of records, which may spell the same key in different ways."""
    layouts = dict.fromkeys(tuple(record) for _, record in records if isinstance(record, dict))
    if records and not layouts:
        raise ValueError("it should hold one object or record for each row")
    columns: dict[_Column, str] = {}
    places = {layout: _columns_of(layout, columns) for layout in layouts}
    limits.require_columns(len(columns))

    def cells(record: Any) -> list[Any] | Invalid:
        if not isinstance(record, dict):
            return record if isinstance(record, Invalid) else Invalid("it is not an object")
        by_column = dict(zip(places[tuple(record)], record.values(), strict=True))
        return list(map(by_column.get, columns))

    return Table(title, [*columns.values()], ((at, cells(one)) for at, one in records), unit)


def with_constants(table: Table, constants: dict[str, str]) -> Table:
    """Adds a column for each of these values, unless the table has one of that name."""
    known = set(map(simplified, table.columns))
    new = {name: value for name, value in constants.items() if simplified(name) not in known}
    if not new or not table.columns:
        return table
    width, values = len(table.columns), list(new.values())
    rows = ((at, row[:width] + values if isinstance(row, list) else row) for at, row in table.rows)
    return table._replace(columns=[*table.columns, *new], rows=rows)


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
