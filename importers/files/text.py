"""Reads a text file line by line, within the limits."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from ..mapping.cells import MAX_ROW_LENGTH
from . import limits
from .locations import File
from .sizes import may_pass_limits


def lines_of(file: File, encoding: str | None) -> Iterator[str]:
    with file.path.open(encoding=encoding or "utf-8-sig", newline="") as text:
        for at, line in enumerate(iter(partial(text.readline, MAX_ROW_LENGTH + 1), ""), 1):
            if len(line) > MAX_ROW_LENGTH:
                raise too_wide(at)
            yield line


def too_wide(line: int) -> ValueError:
    return ValueError(f"the row on line {line} is longer than {MAX_ROW_LENGTH:,} characters")


def is_worth_counting(file: File, encoding: str | None) -> bool:
    """Tells whether a file may be past a limit, so that its rows are counted before any is kept."""
    if file.path.stat().st_size <= limits.MAX_ROWS:
        return False
    with file.path.open(encoding=encoding or "utf-8-sig") as text:
        return may_pass_limits(text, limits.MAX_ROWS, MAX_ROW_LENGTH)


def require_row_limit(file: File, rows: Iterator[object]) -> None:
    limits.require_rows(file, sum(1 for _ in islice(rows, limits.MAX_ROWS + 1)))
