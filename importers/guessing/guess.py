"""A guess in the making, which takes a column for one field after another."""

import re
from collections.abc import Iterable, Mapping

from ...core.shapes import is_a_players
from ..files.table import simplified
from ..mapping.cells import DURATION
from . import names
from .names import names_of, synonyms
from .samples import UNREADABLE, Sample, Test, is_clock

MOSTLY = 0.8  # of a column's values, for it to be taken for what they are


class Guess:
    """What the user has `given`, or made `constant`, stays as it is."""

    def __init__(
        self, sample: Sample, given: Mapping[str, str] = {}, constant: Iterable[str] = ()
    ) -> None:
        self.sample, self._constant = sample, set(constant)
        self.fields: dict[str, str] = {}  # with the path of each, or columns joined by +
        self.is_per_side = False
        self.has_times = False  # as its scores, so that the lowest wins
        self.ignored: list[str] = []  # fields whose own columns seem to mean something else
        called = {simplified(column): column for column in sample.columns}
        for name, text in given.items():
            whole = f"{sample.participants}.*.{text}" if is_a_players(name) else text
            parts = (called.get(simplified(part), part) for part in text.split("+"))
            self.fields[name] = whole if whole in sample.columns else "+".join(parts)

    @property
    def spare(self) -> list[str]:
        taken = {part for text in self.fields.values() for part in (text, *text.split("+"))}
        return [name for name in self.sample.columns if name and name not in taken]

    def has(self, field: str) -> bool:
        return field in self.fields or field in self._constant

    def has_any(self, *fields: str) -> bool:
        return any(map(self.has, fields))

    def columns(self, *fields: str) -> list[str]:
        """Returns the sample's columns that these fields have."""
        texts = (self.fields.get(name, "") for name in fields)
        parts = (
            one
            for text in texts
            for one in ([text] if text in self.sample.columns else text.split("+"))
        )
        return [one for one in parts if one and one in self.sample.columns]

    def passes(self, column: str, test: Test | None) -> bool:
        return self.sample.share(column, test or UNREADABLE.__ne__) >= MOSTLY

    def find(self, called: str, test: Test | None = None, of_players: bool = False) -> str | None:
        """Returns the spare column that has the likeliest name, among those that pass the test."""
        is_inner = of_players and bool(self.sample.participants)
        spare = {one: names_of(one) for one in self.spare if ("*" in one) == is_inner}
        found = (one for word in synonyms(called) for one, its in spare.items() if word in its)
        return next((one for one in found if self.passes(one, test)), None)

    def take(self, field: str, test: Test | None = None, called: str = "") -> bool:
        """Finds a column for a field, unless it has one. Returns whether it has one now."""
        if not self.has(field) and (found := self.find(called or field, test, is_a_players(field))):
            self.fields[field] = found
        return self.has(field)

    def take_pair(
        self,
        fields: tuple[str, str],
        sides: Iterable[tuple[str, str]],
        stems: tuple[str, ...],
        test: Test | None = None,
    ) -> bool:
        """Finds two columns that differ only in the side, or else one for each field."""
        found = [one for one in names.pairs(self.spare, sides) if one.stem in stems]
        for _, *columns in sorted(found, key=lambda one: stems.index(one.stem)):
            if not self.has_any(*fields) and all(self.passes(one, test) for one in columns):
                self.fields |= dict(zip(fields, columns, strict=True))
        return self.take(fields[0], test) & self.take(fields[1], test)

    def join_clock(self, each_match: list[str]) -> None:
        """Adds the time of day, which unlike a racer's own time is the same for a whole match."""
        day, clock = self.fields.get("ended_at", ""), self.find("clock", is_clock)
        if clock and day in self.sample.columns and self.sample.share(clock, is_clock) == 1:
            rows = set(self.sample.rows([day, *each_match, clock]))
            is_by_match = not each_match or len(rows) == len({row[:-1] for row in rows})
            if is_by_match and not any(re.search(r"[1-9]:|0:(?!00)", row[0]) for row in rows):
                self.fields["ended_at"] += f"+{clock}"

    def note_times(self, field: str) -> None:
        self.has_times |= any(
            self.sample.share(one, DURATION.fullmatch) for one in self.columns(field)
        )
