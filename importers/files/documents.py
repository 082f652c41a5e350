"""Reads JSON: an object on each line, an array of them, or a document that holds such an array."""

import json
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from ...core.errors import Invalid
from ..mapping.cells import MAX_ROW_LENGTH
from ..mapping.paths import items_at
from . import limits
from .locations import File
from .options import FileOptions
from .table import CountKnown, Table, table_of_records
from .text import is_worth_counting, lines_of, require_row_limit


class NumberText(str):
    """The text of a number that had no quotes in its JSON."""


def _number(text: str) -> str:
    """Returns a JSON number with a point or an exponent as written, or in digits if it is whole."""
    if float(text).is_integer() and len(text.lower().partition("e")[2]) <= len("+99"):
        number = Decimal(text)  # a float would round a long id
        if number == number.to_integral_value():
            return str(int(number))
    return text


# Numbers stay text, since an id is text.
_NUMBERS: Any = {"parse_int": str, "parse_float": _number, "parse_constant": str}


def read_json(file: File, options: FileOptions, count_known: CountKnown) -> Table:
    return _table(file, options, count_known)._replace(is_typed_in=True)


def _table(file: File, options: FileOptions, count_known: CountKnown) -> Table:
    if not options.records and _has_an_object_a_line(file, options.encoding):
        return table_of_records(file.title, json_lines(file, options.encoding), "line")
    if file.path.stat().st_size > limits.MAX_DOCUMENT_BYTES:
        most = f"{limits.MAX_DOCUMENT_BYTES // 10**6} MB"
        raise ValueError(f"a JSON document has up to {most}; write one object on each line")
    try:
        document = json.loads(file.path.read_text(options.encoding or "utf-8-sig"), **_NUMBERS)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    path = options.records or _path_to_records(document, count_known)
    records = [document] if path is None else list(_records_at(document, path))
    limits.require_rows(file, len(records))
    return table_of_records(file.title, list(enumerate(records, 1)), "record")


def json_lines(
    file: File, encoding: str | None, marks_numbers: bool = False
) -> list[tuple[int, dict[str, Any] | Invalid]]:
    """Returns each line's number and object. It `marks_numbers` as `NumberText`, if asked."""
    numbers: Any = _NUMBERS
    if marks_numbers:
        numbers = {
            name: lambda text, read=read: NumberText(read(text)) for name, read in numbers.items()
        }

    def parse(line: str) -> dict[str, Any] | Invalid:
        if line.lstrip().startswith("["):
            raise ValueError("it holds a JSON array; write one object on each line")
        try:
            record = json.loads(line, **numbers)
        except (ValueError, RecursionError) as error:
            return Invalid(f"it is not a JSON object on one line: {getattr(error, 'msg', error)}")
        return record if isinstance(record, dict) else Invalid("it is not a JSON object")

    with limits.errors(file):
        if is_worth_counting(file, encoding):
            require_row_limit(file, filter(str.strip, lines_of(file, encoding)))
        lines = enumerate(lines_of(file, encoding), 1)
        return list(limits.guarded(file, ((at, parse(text)) for at, text in lines if text.strip())))


def _has_an_object_a_line(file: File, encoding: str | None) -> bool:
    """A .json file does if its first line is a whole object, and is not its only one."""
    with file.path.open(encoding=encoding or "utf-8-sig") as text:
        lines = filter(None, map(str.strip, iter(partial(text.readline, MAX_ROW_LENGTH), "")))
        first, second = next(lines, ""), next(lines, "")
    if file.suffix != ".json":
        return not first.startswith("[")
    return not first or (first[0] + first[-1] == "{}" and second.startswith("{"))


def _path_to_records(document: Any, count_known: CountKnown) -> str | None:
    """Returns where a document has its records, or None if it is one itself."""
    if isinstance(document, list):
        return "*"
    lists = list(dict.fromkeys(_lists_of_objects(document)))
    own = [key for key, one in document.items() if isinstance(one, str)] if lists else []
    if not lists or "participants" in lists or count_known(own) > 1:
        return None
    if len(lists) > 1:
        raise ValueError(f"it has lists at {', '.join(lists):.300}; name one with --records")
    return lists[0]


def _lists_of_objects(value: Any, *path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lists_of_objects(inner, *path, key)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield ".".join(path)


def _records_at(document: Any, path: str) -> Iterator[Any]:
    """A record also has the plain fields of the items that it is in, such as a round's date."""
    try:
        for *outer, item in items_at(document, path):
            pairs = (
                pair for one in outer if isinstance(one.value, dict) for pair in one.value.items()
            )
            around = {key: one for key, one in pairs if not isinstance(one, list | dict)}
            yield around | item.value if isinstance(item.value, dict) else item.value
    except Invalid as error:
        raise ValueError(error) from None
