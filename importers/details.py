"""Finds a file's stats and tags: in columns such as `stats.kills`, or in a column of objects."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from ..core.errors import Invalid
from .table import as_text, simplified

OF_A_PLAYER = ("stats", "tags")
OF_TWO_SIDES = ("stats_a", "stats_b", "tags_a", "tags_b", "tags")
_HEADING = re.compile(r"(?is)\s*(stats|tags)(?:[ _]?([ab]))?\s*\.\s*(\S.*?)\s*")


def family_of(field: str) -> str | None:
    """Returns `stats_a` for `stats_a.kills`, and None for a field that is no stat or tag."""
    family, _, name = field.partition(".")
    return family if name and family in (*OF_A_PLAYER, *OF_TWO_SIDES) else None


def without_side(field: str) -> str:
    return re.sub(r"^(stats|tags)_[ab]", r"\1", field)


def fields_named(details: Iterable[str], families: Collection[str]) -> list[str]:
    """Returns the fields that could hold these stats and tags, such as `stats_a.kills`."""
    pairs = (detail.split(".", 1) for detail in sorted(details))
    return [f"{one}.{name}" for kind, name in pairs for one in families if one.startswith(kind)]


def detail_columns(columns: list[str], named: list[str]) -> dict[str, str]:
    """Returns the column of each stat and tag.

    One that the rules have `named` is found, as any field is, whatever its case and punctuation.
    """
    spellings = {simplified(field): field for field in named}
    found = {}
    for column in columns:
        field = None if column in named else spellings.get(simplified(column))
        if not field and (parts := _HEADING.fullmatch(column)):
            family = f"{parts[1]}_{parts[2]}" if parts[2] else parts[1]
            field = f"{family.lower()}.{as_text(parts[3])}"
        if field and found.setdefault(field, column) != column:
            raise Invalid(f"the columns {found[field]!r} and {column!r} are both {field}")
    return found


def in_object(cell: Any) -> dict[str, str] | None:
    """Returns the texts in a cell that is an object, or JSON for one. Other cells have none."""
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        try:
            cell = json.loads(cell, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError):
            raise Invalid("it is not a JSON object") from None
    if not isinstance(cell, dict):
        return None
    return {as_text(name): as_text(value) for name, value in cell.items()}
