"""Splits lines of text into a header and rows, whatever stands between their cells."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from ..core.errors import Invalid

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 100
MAX_ROW_LENGTH = 2_000_000  # characters: twice the longest list of friends

# A line number, and the cells there or what keeps them from being read.
Row = tuple[int, list[Any] | Invalid]


class _Header(NamedTuple):
    at: int  # how many lines come before it
    delimiter: str
    names: list[str]


def split(
    lines: Iterator[str], count_known: Callable[[list[str]], int]
) -> tuple[list[str], Iterator[Row], str]:
    """Returns the columns, the rows and the delimiter.

    The header is the line, among the first ones, that has the most known names.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_LENGTH))  # it is the whole process's
    head = list(islice(lines, HEADER_WITHIN_LINES))
    skipped, delimiter, _ = _find_header(head, count_known)
    has_ended = False
    start, length = skipped + 1, 0  # of the row at hand, which quotes can spread over many lines

    def all_lines() -> Iterator[str]:
        nonlocal has_ended, length
        for line in chain(head[skipped:], lines):
            length += len(line)
            if length > MAX_ROW_LENGTH:
                raise ValueError(f"{too_wide(start)}; is a quote left open there?")
            yield line
        has_ended = True  # a row that is read past the last line has a quote left open

    reader = csv.reader(all_lines(), delimiter=delimiter, skipinitialspace=True)
    columns = [name.strip() for name in next(reader, [])]
    width = len(columns)

    def rows() -> Iterator[Row]:
        nonlocal start, length
        start, length = skipped + reader.line_num + 1, 0
        for cells in reader:
            end = skipped + reader.line_num
            if has_ended or (end > start and _swallows_rows(cells, delimiter, width)):
                raise ValueError(f"a quote opens on line {start} and runs on to line {end}")
            if len(cells) > width and "".join(cells[width:]).strip():
                yield start, Invalid(f"it has {len(cells)} cells, and the header {width}")
            elif "".join(cells).strip():
                yield start, cells if len(cells) >= width else cells + [""] * (width - len(cells))
            start, length = end + 1, 0

    return columns if any(columns) else [], rows(), delimiter


def too_wide(line: int) -> ValueError:
    return ValueError(f"the row on line {line} is longer than {MAX_ROW_LENGTH:,} characters")


def _find_header(head: list[str], count_known: Callable[[list[str]], int]) -> _Header:
    candidates = []
    for at, line in enumerate(head):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            candidates.append(_Header(at, delimiter, [name for name in cells if name.strip()]))
    candidates = candidates or [_Header(0, ",", [])]
    return max(candidates, key=lambda one: (count_known(one.names), len(one.names)))


def _swallows_rows(cells: list[str], delimiter: str, width: int) -> bool:
    """Tells whether a quote was left open and has taken in other rows.

    A quoted cell may span lines, but one that holds a whole row with its date was never meant to.
    """
    return any(
        len(cell.splitlines()) > 1
        and cell.count(delimiter) >= min(width - 1, 4)
        and re.search(r"\d{4}|\d[-/.]\d+[-/.]\d", cell)
        for cell in cells
    )
