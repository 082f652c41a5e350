"""Maps a source's record to a result by the source's `fields`."""

import re
from typing import Any

from ...core.errors import Invalid
from ...core.shapes import CLIENT_FIELDS, OF_TWO_SIDES, PROOF_FIELDS, family_of
from ...core.source import Source, can_be_optional
from ...core.timeline import Timeline
from ...core.times import looks_like_seconds, parse_time
from ..mapping.cells import ABSENT, as_texts, in_object
from ..mapping.lines import Cells, Line, translate
from ..mapping.matches import match_of
from ..mapping.paths import Paths, Row

_NUMBER = re.compile(r"(?a)[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_MS_IN = {"s": 1000, "ms": 1, "us": 0.001, "ns": 0.000_001}


class RecordNotation:
    """How programs write times and numbers. Unlike a file's, it leaves nothing to be guessed."""

    def __init__(self, source: Source) -> None:
        self.whole, self.named, self._unit = source.topic, {*source.fields}, source.time_unit
        self.has_details = any(name in OF_TWO_SIDES or family_of(name) for name in source.fields)

    def time(self, text: str) -> int:
        if not _NUMBER.fullmatch(text):
            return parse_time("it", text[:50])
        if self._unit is None:
            raise Invalid("it is a bare number, so the source needs a time_unit")
        if not abs(time_ms := float(text) * _MS_IN[self._unit]) < 1e18:
            raise Invalid("it is not a time")
        if looks_like_seconds(time_ms):
            raise Invalid("it would be in 1970; mend the source's time_unit")
        return round(time_ms)

    def number(self, text: str) -> float:
        if not _NUMBER.fullmatch(text):
            raise Invalid(f"{text[:50]!r} is not a number")
        return float(text)

    def label(self, number: int) -> str:
        return f"player {number}"

    def where(self, number: int, field: str | None) -> str:
        return field or "the record"


class Fields:
    def __init__(self, source: Source) -> None:
        self._source, self._notation = source, RecordNotation(source)
        self._paths, self._constants = (
            Paths(source.fields),
            {name: [one] for name, one in source.set.items()},
        )
        if self._paths.has_team_scores:
            self._constants["team_scores"] = ["true"]

    def result(self, game: str, record: Any, timeline: Timeline) -> dict[str, Any]:
        """Returns the record as `result.avsc` has it. Its match has yet to be checked."""
        lines = self._lines(self._paths.rows(record))
        match = match_of(lines, self._source.shape, timeline).match
        proof = {name: lines[0].text(name) or None for name in PROOF_FIELDS}
        clients = [
            {name: line.text(name) or None for name in ("player_id", *CLIENT_FIELDS)}
            for line in lines
            if any(map(line.text, CLIENT_FIELDS))
        ]
        return {"game": game, "match": match, "clients": clients, "is_time_assumed": False, **proof}

    def ids(self, row: Row) -> list[str]:
        """Reads the values of a few fields, such as those in a record's key, as ids."""
        (line,) = self._lines([row])
        return list(map(line.required_id, row))

    def sent_in(self, record: Any) -> set[str]:
        """Returns the fields for which the record has a value."""
        rows = self._paths.rows(record)
        found = {name for row in rows for name, one in row.items() if one not in (None, ABSENT)}
        return found | {"participants"}

    def _lines(self, rows: list[Row]) -> list[Line]:
        """One player may lack a field, as one who did not finish lacks a place.

        If all of them do, the producer may have renamed it, so the record is refused.
        """
        for name, value in rows[0].items():
            is_absent = value is ABSENT and all(row[name] is ABSENT for row in rows)
            if is_absent and not self._source.may_lack(name):
                advice = f"mend source.fields.{name}"
                if can_be_optional(name):
                    advice += ", or list it in source.optional if records may leave it out"
                path = self._paths.fields[name]
                raise Invalid(f"{name}: the record has nothing at {path}; {advice}")
        return [Line(at, self._cells(row), self._notation) for at, row in enumerate(rows, 1)]

    def _cells(self, row: Row) -> Cells:
        cells: Cells = {}
        for name, value in row.items():
            try:
                if name not in OF_TWO_SIDES:
                    cells[name] = as_texts(name, value)
                elif (texts := in_object(value)) is not None:
                    cells = {f"{name}.{key}": [text] for key, text in texts.items()} | cells
                elif value not in (None, ABSENT):
                    raise Invalid(f"it is not an object. For one value, map {name}.NAME")
            except Invalid as error:
                raise Invalid(f"{name}: {error}") from None
        translate(cells, self._source.values)
        return cells | self._constants
