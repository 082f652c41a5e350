"""Splits lines of text into a header and rows, whatever stands between their cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ...core.errors import Invalid
from ..mapping.cells import MAX_ROW_LENGTH
from . import limits
from .locations import File
from .options import FileOptions
from .table import HEADER_WITHIN_LINES, CountKnown, Row, Table
from .text import is_worth_counting, lines_of, require_row_limit, too_wide

DELIMITERS = ",;\t|"


class _Header(NamedTuple):
    at: int  # how many lines come before it
    delimiter: str
    names: list[str]


def read_delimited(file: File, options: FileOptions, count_known: CountKnown) -> Table:
    if is_worth_counting(file, options.encoding):
        require_row_limit(file, _split(file, options, count_known).rows)
    return _split(file, options, count_known)


def _split(file: File, options: FileOptions, count_known: CountKnown) -> Table:
    """The header is the line, among the first ones, that has the most known names."""
    lines = lines_of(file, options.encoding)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_LENGTH))  # it is the whole process's
    head = list(islice(lines, HEADER_WITHIN_LINES))
    skipped, delimiter, _ = _find_header(head, count_known, options.columns)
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
    columns = [name.strip() for name in options.columns or next(reader, [])]
    limits.require_columns(width := len(columns))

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

    named = columns if any(columns) else []
    return Table(file.title, named, rows(), delimiter=delimiter, is_typed_in=True)


def _find_header(head: list[str], count_known: CountKnown, given: Sequence[str]) -> _Header:
    """If the columns are `given`, the header stands before the first line."""
    candidates = []
    for at, line in enumerate(head):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            candidates.append(_Header(at, delimiter, [name for name in cells if name.strip()]))
    candidates = candidates or [_Header(0, ",", [])]
    if given:
        return min(candidates, key=lambda one: abs(len(one.names) - len(given)))._replace(at=0)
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
