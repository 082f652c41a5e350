"""Reads dates and times as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from ...core.errors import Invalid
from ...core.times import DAY_MS, to_ms
from ..mapping.cells import Ambiguous

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([-/. ]) ?(\d\d?)\2 ?\d{4}(?!\d)")
_SHORT_YEAR = re.compile(r"\d\d?[-/. ](\d\d?|[A-Za-z]{3,})[-/. ]\d\d(?![\d:])")
_DOTTED_TIME = re.compile(r"(?<=\d[ T])\d\d?\.\d\d(\.\d\d)?(?![\d.])")
_FRACTION_ABOVE_SECONDS = re.compile(r"\d[ T]\d\d(:?\d\d)?[.,]\d")
_MIDNIGHT_BEFORE_A_TIME = re.compile(r"[ T]0?0:00(:00\S*)? (?=\d\d?[:.]\d\d)")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
# The formats that count units from a zero: that, and the unit, in milliseconds.
_EPOCH_FORMATS = {
    "unix": (0, 1000),
    "unix_ms": (0, 1),
    "excel": (to_ms(datetime(1899, 12, 30)), DAY_MS),
}
_DIFFERING_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 2)


class Dates:
    """Reads a file's times as milliseconds. The whole file settles whether days come first."""

    def __init__(self, texts: Iterable[str] = (), date_format: str | None = None) -> None:
        if date_format and date_format not in _EPOCH_FORMATS:
            _require_whole_date(date_format)
        self._format = date_format
        self._known: dict[str, int] = {}
        self._day_first: set[bool] = set()  # the answers that its dates prove
        for date in filter(None, map(_DAY_AND_MONTH.search, texts)):
            first, second = int(date[1]), int(date[3])
            if max(first, second) > 12 >= min(first, second):
                self._day_first.add(first > 12)

    def read(self, text: str) -> int:
        if text not in self._known:
            try:
                time_ms = self._parse(text, self._format) if self._format else self._detect(text)
            except (ValueError, OverflowError, re.error):
                how = f"in the format {self._format!r}" if self._format else "that can be read"
                advice = "; see --date-format" if len(re.findall(r"\d", text)) >= 3 else ""
                raise Invalid(f"{text[:50]!r} is not a date {how}{advice}") from None
            self._known[text] = time_ms
        return self._known[text]

    @staticmethod
    def _parse(text: str, date_format: str) -> int:
        if date_format in _EPOCH_FORMATS:
            zero_ms, unit_ms = _EPOCH_FORMATS[date_format]
            return zero_ms + round(float(text.replace(",", ".")) * unit_ms)
        moment = datetime.strptime(text, date_format)
        if "%y" in date_format and moment.year > datetime.now(UTC).year + 1:
            raise Ambiguous(f"{text!r} reads as the year {moment.year}. Write years in four digits")
        return to_ms(moment)

    def _detect(self, text: str) -> int:
        if _NUMBER.fullmatch(text) and len(text) != len("20260331"):
            return self._parse(text, _unit_of(text))
        text = _MIDNIGHT_BEFORE_A_TIME.sub(" ", text)
        text = _DOTTED_TIME.sub(lambda time: time[0].replace(".", ":"), text)
        if _FRACTION_ABOVE_SECONDS.search(text):  # Python would take it for one of a second
            raise ValueError
        try:
            return to_ms(datetime.fromisoformat(text))
        except ValueError:
            return to_ms(self._read_free_form(text))

    def _read_free_form(self, text: str) -> datetime:
        if _SHORT_YEAR.match(text):
            raise Ambiguous(f"{text!r} has a two-digit year. Give a --date-format such as %d/%m/%y")
        if not re.search(r"(?<![\d+])\d{4}(?!\d)", text) or len(text) > 100:
            raise ValueError
        text = re.sub(r"(UTC|GMT) ?(?=[-+])", " ", text)  # or dateutil turns the sign round
        date = _DAY_AND_MONTH.search(text)
        day_first = date is not None and self._is_day_first(text, date)
        one, other = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
            for default in _DIFFERING_DEFAULTS
        )
        if one != other:  # the day or the month is missing
            raise ValueError
        return one

    def _is_day_first(self, text: str, date: re.Match[str]) -> bool:
        if len(self._day_first) == 1:
            return True in self._day_first
        if not self._day_first:
            first, separator, second = int(date[1]), date[2], int(date[3])
            if separator == "." or first == second:
                return True
            if max(first, second) > 12:
                return first > 12
        problem = f"{text!r} may have the day or the month first, and the file does not settle it"
        raise Ambiguous(f"{problem}. Give a --date-format such as %d/%m/%Y or %m/%d/%Y")


def _require_whole_date(date_format: str) -> None:
    probe = datetime(2013, 11, 28, tzinfo=UTC)
    with suppress(ValueError, re.error):
        if datetime.strptime(probe.strftime(date_format), date_format).date() == probe.date():
            return
    problem = "must give the year, month and day, as %Y-%m-%d does"
    raise Invalid(f"--date-format {date_format!r} {problem}")


def _unit_of(number: str) -> str:
    digits = len(re.split("[.,]", number)[0])
    if digits not in (10, 13):
        raise Ambiguous(f"{number!r} is a bare number. Give --date-format unix, unix_ms or excel")
    return "unix" if digits == 10 else "unix_ms"


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise Ambiguous(f"the zone {name!r} has several meanings. Write an offset such as +02:00")
    return offset_s
