"""A row of a file, or a player's part of a record, as texts by field."""

from collections.abc import Callable, Iterable, Mapping
from typing import Protocol, TypeVar

from ...core.errors import Invalid
from . import cells
from .cells import Ambiguous

T = TypeVar("T")
Item = TypeVar("Item")
Cells = dict[str, list[str]]  # by field, which may have several columns

NO_VALUE = frozenset({"-", "na", "n/a", "#n/a", "null", "none", "\\n"})  # for a number or a time


class BadRow(Invalid):
    def __init__(self, where: str, problem: object, number: int) -> None:
        super().__init__(f"{where}: {problem}")
        self.number = number  # of its line


class Notation(Protocol):
    """How one file or source writes its times and numbers, and how messages name its parts."""

    has_details: bool  # some stat or tag is among its fields
    whole: str  # names the table that its lines are of, which may be cut into several files
    named: set[str]  # the fields that its user has named, as opposed to those found

    def time(self, text: str, /) -> int: ...

    def number(self, text: str, /) -> float: ...

    def label(self, number: int, /) -> str: ...

    def where(self, number: int, field: str | None, /) -> str: ...


class Line:
    """Reads its cells as values. A blank one is None, and an unreadable one raises `BadRow`."""

    __slots__ = ("cells", "notation", "number")

    def __init__(self, number: int, cells: Cells, notation: Notation) -> None:
        self.number, self.cells, self.notation = number, cells, notation

    def __str__(self) -> str:
        return self.notation.label(self.number)

    def bad(self, name: str | None, problem: object) -> BadRow:
        return BadRow(self.notation.where(self.number, name), problem, self.number)

    def required(self, name: str, value: T | None) -> T:
        if value is None:
            raise self.bad(name, "it is blank")
        return value

    def has(self, name: str) -> bool:
        return name in self.cells

    def text(self, name: str) -> str:
        return " ".join(self.cells.get(name, ())).strip()

    def texts(self, name: str) -> list[str]:
        return [text for text in self.cells.get(name, ()) if text]

    def ids(self, name: str) -> list[str]:
        """Reads the ids in a field's columns, such as those of a side's players."""
        try:
            for text in (texts := self.texts(name)):
                cells.require_unspoilt(text)
        except Invalid as error:
            raise self.bad(name, error) from None
        return texts

    def id(self, name: str) -> str | None:
        """Reads an id. Several columns are joined by `+`, escaped so that no two ids collide."""
        if name not in self.cells or not self.ids(name):
            return None
        if len(parts := self.cells[name]) == 1:
            return parts[0]
        return "+".join(part.replace("\\", "\\\\").replace("+", "\\+") for part in parts)

    def required_id(self, name: str) -> str:
        return self.required(name, self.id(name))

    def time(self, name: str) -> int | None:
        return self.read(name, self.notation.time)

    def value(self, name: str) -> float | None:
        """Reads a number, or a duration as seconds."""
        return self.read(name, self._number)

    def stats(self, family: str = "stats") -> dict[str, float]:
        return self._details(family, self.value)

    def tags(self, family: str = "tags") -> dict[str, str]:
        return self._details(family, self.id)

    def read(self, name: str, read: Callable[[str], T]) -> T | None:
        if name not in self.cells or not (text := self.text(name)) or text.casefold() in NO_VALUE:
            return None
        try:
            return read(text)
        except Ambiguous as error:
            raise Ambiguous(str(self.bad(name, error))) from None
        except Invalid as error:
            raise self.bad(name, error) from None

    def _number(self, text: str) -> float:
        return cells.seconds(text) if ":" in text else self.notation.number(text)

    def _details(self, family: str, read: Callable[[str], T | None]) -> dict[str, T]:
        if not self.notation.has_details:
            return {}
        start = f"{family}."
        values = ((name, read(name)) for name in self.cells if name.startswith(start))
        return {name.removeprefix(start): value for name, value in values if value is not None}


def translate(row: Cells, values: Mapping[str, Mapping[str, object]]) -> None:
    """Replaces each text for which its field has another value."""
    for name in values.keys() & row.keys():
        row[name] = [cells.as_text(values[name].get(text, text)) for text in row[name]]


def read_each(items: Iterable[Item], read: Callable[[Item], T]) -> tuple[list[T], list[BadRow]]:
    """Returns what `read` makes of each item, and the errors of those that are bad rows."""
    good, bad = [], []
    for item in items:
        try:
            good.append(read(item))
        except BadRow as error:
            bad.append(error.with_traceback(None))  # or each would keep its frames alive
    return good, bad
