"""Prints results as a table, JSON or CSV."""

import csv
import json
import re
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any

import typer


class Style(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


Format = Annotated[Style, typer.Option("--format", help="How to print the result.")]
Rows = Sequence[Mapping[str, Any]]


def note(message: str) -> None:
    print(message, file=sys.stderr)


def show(
    style: Style, document: Any, columns: Sequence[str], rows: Any = None, title: str = ""
) -> None:
    """JSON gets the whole document. A table or CSV gets these columns of the rows, or of it."""
    if style is Style.json:
        print(json.dumps(plain(document), default=_json_number))
        return
    rows = plain([document] if rows is None else rows)
    if style is Style.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([spreadsheet_safe(row[name]) for name in columns] for row in rows)
    else:
        print_table(columns, rows, title)


def plain(value: Any) -> Any:
    """With named tuples as mappings, and decimals without trailing zeros."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, Decimal):
        text = f"{value:f}"
        return Decimal(text.rstrip("0").removesuffix(".") if "." in text else text)
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, Mapping):
        return {name: plain(one) for name, one in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def print_section(title: str, rows: Any, *hidden: str) -> None:
    """A table after an empty line, unless it has no rows. Columns that say nothing are left out."""
    if rows := plain(rows):
        said = [
            name
            for name in rows[0]
            if any(row[name] is not None and row[name] is not False for row in rows)
        ]
        print_table([name for name in said if name not in hidden], rows, f"\n{title}")


def print_table(columns: Sequence[str], rows: Rows, title: str = "") -> None:
    from rich.cells import cell_len

    lines = [[name.removesuffix("_id").replace("_", " ") for name in columns]]
    lines += [[_cell(row[name]) for name in columns] for row in rows]
    widths = [max(cell_len(line[at]) for line in lines) for at in range(len(columns))]
    is_text = [any(isinstance(row[name], str | list) for row in rows) for name in columns]
    if title:
        print(title)
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, is_text, strict=True)
        print("  ".join(cell + gap if left else gap + cell for cell, gap, left in cells).rstrip())


def _cell(value: Any) -> str:
    """Text from the log must not drive the terminal."""
    text = "" if value is None else " ".join(value) if isinstance(value, list) else str(value)
    return text if text.isprintable() else re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def spreadsheet_safe(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    value = " ".join(value) if isinstance(value, list) else value
    return (
        f"'{value}"
        if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
        else value
    )


def _json_number(value: Decimal) -> int | float:
    return int(value) if value == value.to_integral_value() else float(value)
