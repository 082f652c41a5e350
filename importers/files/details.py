"""Finds a file's stats and tags: in columns such as `stats.kills`."""

import re
from collections.abc import Collection, Iterable

from ...core.errors import Invalid
from ..mapping.cells import as_text
from .table import simplified

_HEADING = re.compile(r"(?is)\s*(stats|tags)(?:[ _]?([ab]))?\s*\.\s*(\S.*?)\s*")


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
