"""Splits lines of text into a header and rows, whatever stands between their cells."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from ...core.errors import Invalid

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 100

# A line number, and the cells there or what keeps them from being read.
Row = tuple[int, list[Any] | Invalid]


class _Header(NamedTuple):
    at: int  # how many lines come before it
    delimiter: str
    names: list[str]


def split(
    lines: Iterator[str], count_known: Callable[[list[str]], int]
) -> tuple[list[str], Iterator[Row], str]:
    """The columns, rows and delimiter. The header is the early line with the most known names."""
    head = list(islice(lines, HEADER_WITHIN_LINES))
    skipped, delimiter, _ = _find_header(head, count_known)
    has_ended = False

    def all_lines() -> Iterator[str]:
        nonlocal has_ended
        yield from head[skipped:]
        yield from lines
        has_ended = True  # a row that is read past the last line has a quote left open

    reader = csv.reader(all_lines(), delimiter=delimiter, skipinitialspace=True)
    columns = [name.strip() for name in next(reader, [])]
    width = len(columns)

    def rows() -> Iterator[Row]:
        start = skipped + reader.line_num + 1
        for cells in reader:
            end = skipped + reader.line_num
            if has_ended or (end > start and _swallows_rows(cells, delimiter, width)):
                raise ValueError(f"a quote opens on line {start} and runs on to line {end}")
            if any(map(str.strip, cells[width:])):
                yield start, Invalid(f"it has {len(cells)} cells, and the header {width}")
            elif any(map(str.strip, cells)):
                yield start, cells + [""] * (width - len(cells))
            start = end + 1

    return columns if any(columns) else [], rows(), delimiter


def _find_header(head: list[str], count_known: Callable[[list[str]], int]) -> _Header:
    candidates = []
    for at, line in enumerate(head):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            candidates.append(_Header(at, delimiter, [name for name in cells if name.strip()]))
    if not candidates:
        return _Header(0, ",", [])
    return max(candidates, key=lambda one: (count_known(one.names), len(one.names)))


def _swallows_rows(cells: list[str], delimiter: str, width: int) -> bool:
    """A quoted cell may span lines, but one that holds a row, date and all, was never meant to."""
    return any(
        len(cell.splitlines()) > 1
        and cell.count(delimiter) >= min(width - 1, 4)
        and re.search(r"\d{4}|\d[-/.]\d+[-/.]\d", cell)
        for cell in cells
    )
