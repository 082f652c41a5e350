"""Formats answers as JSON and CSV, in the same way for commands and for HTTP."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ..sinks.pages import Page, Rank, Standing

_DETAILS = ("name", "tier", "division", "points", "placement_games_left", "change", "move")


def page_document(page: Page) -> dict[str, Any]:
    entries = [{**one._asdict(), **page.about.get(one.player_id, {})} for one in page.entries]
    document = page._asdict() | {"entries": entries}
    del document["about"]
    return _with_group(document, page)


def rank_document(rank: Rank) -> dict[str, Any]:
    document = rank._asdict()
    document.update(document.pop("about"))
    return _with_group(document, rank)


def _with_group(document: dict[str, Any], read: Page | Rank) -> dict[str, Any]:
    if read.board.count(":") > 4:  # which is quicker than parsing each address
        document["group"] = read.group
    return document


def entry_table(entries: Sequence[Mapping[str, Any]]) -> tuple[list[str], list[dict[str, Any]]]:
    """Returns the columns that any entry has, and the entries filled out to those columns."""
    shown = {name: None for one in entries for name in one.get("show", ())}
    details = [*shown | {name: None for name in _DETAILS if any(name in one for one in entries)}]
    entries = [{**one, **one.get("show", {})} for one in entries]
    return [*Standing._fields, *details], [{**dict.fromkeys(details), **one} for one in entries]


def plain(value: Any) -> Any:
    """Returns the value with named tuples as mappings, and decimals without trailing zeros."""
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


def _number(value: Decimal) -> int | float:
    return int(value) if value == value.to_integral_value() else float(value)


to_json = json.JSONEncoder(default=_number).encode  # of what is plain


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_spreadsheet_safe(row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _spreadsheet_safe(value: Any) -> Any:
    """Escapes text that begins like a formula, since a spreadsheet would run it."""
    value = " ".join(value) if isinstance(value, list) else value
    value = to_json(value) if isinstance(value, dict) else value
    is_formula = isinstance(value, str) and value.lstrip().startswith(tuple("=+-@"))
    return f"'{value}" if is_formula else value
