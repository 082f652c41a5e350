"""Prints results as a table, JSON or CSV."""

import logging
import re
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from ..ops.documents import plain, to_csv, to_json
from .logs import JsonFormatter, is_json


class Style(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


Format = Annotated[
    Style, typer.Option("--format", help="Print the result as a table, json or csv.")
]
Rows = Sequence[Mapping[str, Any]]


def note(message: str, level: int = logging.INFO) -> None:
    if is_json():
        message = JsonFormatter().format(logging.LogRecord("", level, "", 0, message, None, None))
    print(message, file=sys.stderr)


def show(
    style: Style, document: Any, columns: Sequence[str], rows: Any = None, title: str = ""
) -> None:
    """Prints a result in the chosen style.

    JSON gets the whole document. A table or CSV gets these columns of `rows`, or of the document if
    no rows are given.
    """
    if style is Style.json:
        print(to_json(plain(document)))
        return
    rows = plain([document] if rows is None else rows)
    if style is Style.csv:
        print(to_csv(columns, rows), end="")
    else:
        print_table(columns, rows, title)


def print_section(title: str, rows: Any, *hidden: str) -> None:
    """Prints an empty line and a table, if it has rows. Columns that say nothing are left out."""
    if rows := plain(rows):
        columns = [name for name in rows[0] if name not in hidden and _has_values(rows, name)]
        print_table(columns, rows, f"\n{title}")


def print_table(columns: Sequence[str], rows: Rows, title: str = "") -> None:
    from rich.cells import cell_len

    lines = [[name.removesuffix("_id").replace("_", " ") for name in columns]]
    lines += [[_cell(row[name]) for name in columns] for row in rows]
    widths = [max(cell_len(line[at]) for line in lines) for at in range(len(columns))]
    is_text = [any(isinstance(row[name], str | list | dict) for row in rows) for name in columns]
    if title:
        print(title)
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, is_text, strict=True)
        print("  ".join(cell + gap if left else gap + cell for cell, gap, left in cells).rstrip())


def ranges_text(ranges: dict[int, tuple[int, int]]) -> str:
    """Formats each partition's range of offsets as `--offsets` takes it."""
    return " ".join(f"{partition}:{start}..{end}" for partition, (start, end) in ranges.items())


def _cell(value: Any) -> str:
    """Formats a cell without control characters, so that the log cannot drive the terminal."""
    if value is None:
        return ""
    if isinstance(value, dict):
        value = [f"{name}={_plainly(one)}" for name, one in value.items()]
    text = " ".join(value) if isinstance(value, list) else str(value)
    return text if text.isprintable() else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _plainly(value: float | str) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0")


def _has_values(rows: Rows, column: str) -> bool:
    return any(row[column] not in (None, {}) and row[column] is not False for row in rows)
