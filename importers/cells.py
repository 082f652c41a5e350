"""Reads the cells of a file's rows as times, numbers, places and ids."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ..core.errors import Invalid
from ..core.match import Outcome
from .dates import Dates
from .fields import BadRow, Cells, Shape, Sheet
from .numbers import Ambiguous, Numbers

T = TypeVar("T")

_TIMES = ("ended_at", "started_at", "at")
_NUMBERS = ("score", "score_a", "score_b", "by", "rating", "uncertainty", "volatility", "games")
_BLANKS = {"", "-", "na", "n/a", "#n/a", "null", "none", "\\n"}
_PLACE = re.compile(r"(?i)[=#PT]? ?([0-9]{1,9})(?:[.,]0*|st|nd|rd|th)?=?")
_TOTALS = re.compile(r"(?i)\s*(grand )?(totals?|sum):?\s*")
_WINNING_WORDS = {"winner", "won", "win", "first", "second", "third", "gold", "champion"}
_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("win", "won", "w", "victory"), "win"),
    **dict.fromkeys(("draw", "drew", "d", "tie", "tied"), "draw"),
    **dict.fromkeys(("loss", "lost", "lose", "l", "defeat"), "loss"),
}
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}


class Formats:
    """The way in which one file writes its numbers and dates, judged from all of its rows."""

    def __init__(self, sheet: Sheet, rows: list[Cells]) -> None:
        def texts(names: tuple[str, ...]) -> set[str]:
            return {" ".join(row[name]).strip() for name in names for row in rows if name in row}

        self.sheet = sheet
        self.dates = Dates(texts(_TIMES), sheet.options.date_format)
        numbers = texts(_NUMBERS)
        for row in rows if sheet.stated_details else ():
            numbers.update(cells[0] for name, cells in row.items() if name.startswith("stats"))
        self.numbers = Numbers(numbers, sheet.options.decimal, sheet.delimiter)


class Line:
    """One row of a file. A blank cell reads as None, and an unreadable one raises `BadRow`."""

    __slots__ = ("_cells", "_formats", "number")

    def __init__(self, number: int, cells: Cells, formats: Formats) -> None:
        self.number = number
        self._cells = cells
        self._formats = formats

    def __str__(self) -> str:
        return self._formats.sheet.label(self.number)

    def bad(self, name: str | None, problem: object) -> BadRow:
        return BadRow(self._formats.sheet.where(self.number, name), problem)

    def required(self, name: str, value: T | None) -> T:
        if value is None:
            raise self.bad(name, "it is blank")
        return value

    def has(self, name: str) -> bool:
        return name in self._cells

    def texts(self, name: str) -> list[str]:
        return [text for text in self._cells.get(name, ()) if text]

    def id(self, name: str) -> str | None:
        """Reads an id. Several columns are joined by `+`, escaped so that no two ids collide."""
        parts = self._cells.get(name, ())
        if len(parts) > 1 and any(parts):
            return "+".join(part.replace("\\", "\\\\").replace("+", "\\+") for part in parts)
        return parts[0] if parts and parts[0] else None

    def required_id(self, name: str) -> str:
        return self.required(name, self.id(name))

    def time(self, name: str) -> int | None:
        return self._read(name, self._formats.dates.read)

    def value(self, name: str) -> float | None:
        return self._read(name, self._formats.numbers.read)

    def stats(self, family: str = "stats") -> dict[str, float]:
        return self._details(family, self.value)

    def tags(self, family: str = "tags") -> dict[str, str]:
        return self._details(family, self.id)

    def whole_number(self, name: str) -> int | None:
        return self._read(name, _whole_number)

    def place(self, name: str) -> int | str | None:
        """Reads a place, which is a number or a word such as DNF."""
        return self._read(name, _place)

    def outcome(self, name: str) -> Outcome | None:
        return self._read(name, lambda text: _choice(text, _OUTCOMES, "win, draw or loss"))

    def flag(self, name: str) -> bool | None:
        return self._read(name, lambda text: _choice(text, _FLAGS, "true or false"))

    def _details(self, family: str, read: Callable[[str], T | None]) -> dict[str, T]:
        if not self._formats.sheet.stated_details:
            return {}
        start = f"{family}."
        values = ((name, read(name)) for name in self._cells if name.startswith(start))
        return {name.removeprefix(start): value for name, value in values if value is not None}

    def _read(self, name: str, read: Callable[[str], T]) -> T | None:
        text = " ".join(self._cells.get(name, ())).strip()
        if text.casefold() in _BLANKS:
            return None
        try:
            return read(text)
        except Ambiguous as error:
            raise Ambiguous(str(self.bad(name, error))) from None
        except Invalid as error:
            raise self.bad(name, error) from None


def read_lines(sheet: Sheet) -> tuple[Shape, list[Line], list[BadRow]]:
    """Returns the file's shape, its rows, and the rows that could not be split into cells."""
    shape, rows, bad = sheet.read(single=(*_NUMBERS, "place", "outcome", "left"))
    formats = Formats(sheet, [cells for _, cells in rows])
    lines = [Line(number, cells, formats) for number, cells in rows]
    if _ends_in_totals(lines):
        problem = "it seems to be a row of totals. Delete it; or if it is a player's, move it up"
        bad.append(lines.pop().bad("player_id", problem))
    return shape, lines, bad


def _ends_in_totals(lines: list[Line]) -> bool:
    """Tells whether the last row is a spreadsheet's totals: so named, and the sum of a column."""
    if len(lines) < 2 or not _TOTALS.fullmatch(lines[-1].id("player_id") or ""):
        return False
    for name in _NUMBERS:
        with suppress(BadRow):
            *parts, total = (line.value(name) for line in lines)
            if total is not None and math.isclose(total, sum(filter(None, parts)), abs_tol=0.01):
                return True
    return False


def _whole_number(text: str) -> int:
    if found := re.fullmatch(r"(-?[0-9]{1,18})([.,]0{1,2})?", text):
        return int(found[1])
    raise Invalid(f"{text[:50]!r} is not a whole number in plain digits")


def _place(text: str) -> int | str:
    if numbered := _PLACE.fullmatch(text):
        return int(numbered[1])
    if any(map(str.isdigit, text)):
        raise Invalid(f"{text[:50]!r} is neither a whole number nor a word such as DNF")
    if text.casefold() in _WINNING_WORDS:
        raise Invalid(f"write {text!r} as a number: a word such as DNF loses to every number")
    return text


def _choice(text: str, choices: dict[str, T], described: str) -> T:
    if text.casefold() not in choices:
        raise Invalid(f"{text[:50]!r} is not {described}")
    return choices[text.casefold()]
