"""Reads numbers as people write them: 1234.5, 1,234.5, 1.234,5 or 1 234,5."""

import re
from collections.abc import Iterable
from decimal import Decimal

from ...core.errors import Invalid
from ...core.match import MAX_FRACTIONAL, MAX_SCORE
from ..mapping.cells import Ambiguous


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '\u2019\u00a0\u202f]\d{{3}})+)"
    unsigned = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[-+\u2212]?{unsigned}(?:[eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


class Numbers:
    """Reads a file's numbers with the one decimal mark that they all allow."""

    def __init__(self, texts: Iterable[str], decimal: str | None, delimiter: str | None) -> None:
        if decimal not in (None, *_PATTERNS):
            raise Invalid("--decimal takes . or ,")
        self._marks = {decimal or "."}
        if decimal is None and delimiter is not None:
            allowed = [_marks_for(text) for text in texts if not text.isdigit()]
            proven = {mark for marks in allowed if len(marks) == 1 for mark in marks}
            self._marks = proven if len(proven) == 1 else set(_PATTERNS)
        # In a file with commas between its cells, 1.234 means what it means in a program.
        self._trusts_point = delimiter != ";"

    def read(self, text: str) -> float:
        if text.isascii() and text.isdigit():
            return float(text)
        marks = _marks_for(text) & self._marks
        if not marks:
            raise Invalid(f"{text[:50]!r} is not a number")
        if self._trusts_point and "." in marks and "," not in text:
            marks = {"."}
        readings = {_convert(text, mark) for mark in marks}
        if len(readings) > 1:
            low, high = sorted(readings, key=abs)
            raise Ambiguous(f"{text!r} may be {low:g} or {high:g}. Give --decimal . or --decimal ,")
        return readings.pop()


def is_number(text: str) -> bool:
    return bool(_marks_for(text))


def _marks_for(text: str) -> set[str]:
    return {mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)}


def _convert(text: str, decimal: str) -> float:
    bare = re.sub(rf"[^-+\deE{decimal}]", "", text.replace("\u2212", "-")).replace(decimal, ".")
    value = float(bare)
    if MAX_FRACTIONAL < abs(value) <= MAX_SCORE and Decimal(bare) % 1:
        raise Invalid(f"{text[:50]!r} is beyond 8 * 10^12, so it must be a whole number")
    return value
