"""Chooses records by a condition in the SQL of boards, whose columns are the records' paths."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core.errors import Invalid
from ...core.formula.evaluate import Values, evaluate
from ...core.formula.parse import parse
from ...core.formula.tree import Column, Type, walk
from . import cells
from .cells import ABSENT
from .lines import NO_VALUE
from .paths import follow


class Where:
    def __init__(self, text: str) -> None:
        self._tree = parse(text, "record", "boolean")
        self._columns = {one for one in walk(self._tree) if isinstance(one, Column)}
        self.paths = sorted({one.name for one in self._columns})

    def test(
        self, records: Sequence[Any], value_at: Callable[[Any, str], Any] = follow
    ) -> list[bool | Invalid]:
        """Tells of each record whether it is wanted, or why that cannot be told.

        Null is as in SQL. But if the answer hangs on a path that is not there at all, the producer
        may have renamed it, so the record is not dropped.
        """
        unreadable: dict[int, Invalid] = {}
        missing: dict[int, Invalid] = {}

        def values(column: Any) -> Values:
            found = []
            for at, record in enumerate(records):
                if (value := value_at(record, column.name)) is ABSENT:
                    missing[at], value = _absence(column.name), None
                try:
                    found.append(_typed(value, column.type))
                except Invalid as error:
                    unreadable[at] = Invalid(f"where: at {column.name}, {error}")
                    found.append(None)
            return np.array(found, object if column.type == "text" else np.float64)

        answers = enumerate(evaluate(self._tree, values, len(records)).tolist())
        return [
            unreadable.get(at) or (one == 1 if one in (0, 1) else missing.get(at, False))
            for at, one in answers
        ]


def _absence(path: str) -> Invalid:
    advice = f"if records may leave it out, add `{path} is not null and`"
    return Invalid(f"where: the record has nothing at {path}; {advice}")


def _typed(value: Any, wanted: Type) -> str | float | None:
    if wanted == "text":  # a list or an object is only ever asked whether it is null
        return "{}" if isinstance(value, list | dict) else cells.as_text(value) or None
    if not (text := cells.as_text(value)) or text.casefold() in NO_VALUE:
        return None
    if wanted == "boolean" or isinstance(value, bool):
        return float(cells.flag(text))
    try:
        return float(text)
    except ValueError:
        raise Invalid(f"{text[:50]!r} is not a number") from None
