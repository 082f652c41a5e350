"""What a user can say about how a file is to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...core.errors import Invalid

_CHOICES = {"per": ("match", "side"), "similar_ids": ("merge", "keep")}
_SINGLE = ("records", "where", "per", "similar_ids", "date_format", "decimal", "encoding")


@dataclass(frozen=True)
class FileOptions:
    map: Mapping[str, str] = field(default_factory=dict)  # field: column, or several joined by +
    set: Mapping[str, str] = field(default_factory=dict)  # field: its value in every row
    values: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # field: old: new
    where: str | None = None
    columns: Sequence[str] = ()  # of a file that has no header
    sheets: Sequence[str] = ()  # of a workbook
    records: str | None = None  # the path to their list, in a JSON document
    per: Literal["match", "side"] | None = None  # what a row of two sides stands for
    similar_ids: Literal["merge", "keep"] | None = None
    date_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise Invalid(f"{_flag(name)} takes {' or '.join(choices)}")
        for name in ("columns", "sheets"):
            if isinstance(getattr(self, name), str):
                raise Invalid(f"{name} takes a list of names")

    def flags(self) -> list[str]:
        """Returns these options as the words of a command line."""
        pairs = [("--columns", ",".join(self.columns)), *(("--sheet", one) for one in self.sheets)]
        pairs += [("--map", f"{name}={column}") for name, column in self.map.items()]
        pairs += [("--set", f"{name}={value}") for name, value in self.set.items()]
        for name, values in self.values.items():
            pairs += [("--value", f"{name}:{old}={new}") for old, new in values.items()]
        pairs += [(_flag(name), getattr(self, name)) for name in _SINGLE]
        return [word for flag, value in pairs if value for word in (flag, value)]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
