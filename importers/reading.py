"""Reads files, or a data frame, as the lines of one shape."""

import math
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..core.errors import Invalid
from ..core.shapes import Shape
from .files import limits
from .files.dates import Dates
from .files.formats import FilesOrFrame, read_tables
from .files.locations import is_a_part
from .files.numbers import Numbers
from .files.options import FileOptions
from .files.sheet import NoShape, Sheet
from .files.spellings import KnownPlayers, no_players, settle_spellings
from .guessing.files import fitted, header_words
from .mapping.cells import DURATION
from .mapping.lines import BadRow, Cells, Line

SHOWN_ROWS = 10
_TIMES = ("ended_at", "started_at", "at")
_SCORES = ("score", "score_a", "score_b", "scores")
_NUMBERS = (*_SCORES, "by", "rating", "uncertainty", "volatility", "games", "prize")
_TOTALS = re.compile(r"(?i)\s*(grand )?(totals?|sum):?\s*")


class FileNotation:
    """The way in which one table writes its numbers and dates, judged from all of its rows."""

    def __init__(self, sheet: Sheet, rows: list[Cells]) -> None:
        def texts(names: Iterable[str]) -> set[str]:
            return {text for name in names for row in rows for text in row.get(name, ())}

        self.table, self.named, self.has_details = (
            sheet.table,
            sheet.named,
            bool(sheet.stated_details),
        )
        self.whole = "parts" if is_a_part(self.table.name) else self.table.title
        self.label, self.where = sheet.label, sheet.where
        times = {" ".join(row[name]).strip() for name in _TIMES for row in rows if name in row}
        self.time = Dates(times, sheet.options.date_format).read
        names = {name for row in rows for name in row} if self.has_details else ()
        stats = (name for name in names if name.startswith("stats"))
        self._numbers = Numbers(
            texts([*_NUMBERS, *stats]), sheet.options.decimal, self.table.delimiter
        )
        scores = texts(_SCORES)
        self._gaps = {one for one in scores if one.startswith("+")}
        if not any(map(DURATION.fullmatch, scores)):
            self._gaps.clear()

    def number(self, text: str) -> float:
        if text in self._gaps:
            raise Invalid(f"{text[:50]!r} seems to be a gap to the leader; give the whole time")
        return self._numbers.read(text)


class Rows(NamedTuple):
    sheets: list[Sheet]
    lines: list[Line]
    bad: list[BadRow]  # the rows that could not be split into cells

    @property
    def shape(self) -> Shape:
        return self.sheets[0].shape

    @property
    def stated_details(self) -> set[str]:
        """The stats and tags that every table states: see `Sheet.stated_details`."""
        return set.intersection(*(one.stated_details for one in self.sheets))

    def lacks(self, *names: str) -> set[str]:
        """Returns those of these fields that no table has."""
        return set(names).difference(*(one.fields for one in self.sheets))


def read_lines(
    source: FilesOrFrame,
    options: FileOptions,
    shapes: Sequence[Shape],
    details: Iterable[str] = (),
    known: KnownPlayers = no_players,
) -> Rows:
    """`details` are the stats and tags that the game's rules name."""
    found, typed_in = Rows([], [], []), []
    for table in read_tables(source, options, header_words(options, shapes)):
        try:
            found.sheets.append(sheet := Sheet(table, options, shapes, details))
        except NoShape as error:
            raise Invalid(f"{error}{_advice(source, options, shapes)}") from None
        if len(found.sheets) == 1:
            sheet.warn_of_unused()
        elif sheet.shape is not found.shape:
            raise Invalid(f"{table} has another shape than {found.sheets[0].table}; read it apart")
        rows, bad = sheet.read()
        notation = FileNotation(sheet, [cells for _, cells in rows])
        lines = [Line(number, cells, notation) for number, cells in rows]
        if _ends_in_totals(lines):
            problem = (
                "it seems to be a row of totals. Delete it; or if it is a player's, move it up"
            )
            bad.append(lines.pop().bad("player_id", problem))
        found.lines.extend(lines)
        found.bad.extend(bad)
        typed_in += lines if table.is_typed_in or options.similar_ids else ()
        limits.require_rows(source, len(found.lines) + len(found.bad))
    settle_spellings(typed_in, options.similar_ids, known)
    return found


def refuse(bad: list[BadRow], outcome: str, skipping: str = "", good: int = 0) -> None:
    """Raises `Invalid` if there are bad rows, naming the first few.

    It says what `skipping` them would do, unless that would leave nothing that is `good`.
    """
    if not bad:
        return
    lines = [str(error) for error in bad[:SHOWN_ROWS]]
    if len(bad) > SHOWN_ROWS:
        lines.append(f"and {len(bad) - SHOWN_ROWS:,} more")
    advice = f"; --skip-bad {skipping} the rest" if skipping and good else ""
    raise Invalid("\n".join([*lines, outcome + advice]))


def _advice(source: FilesOrFrame, options: FileOptions, shapes: Sequence[Shape]) -> str:
    """Names the flags that would give the files a shape, if there are any."""
    better, guess = fitted(source, options, shapes, is_thorough=False)
    if better != options:
        return f". Perhaps you mean: {shlex.join(better.flags())}"
    if guess.has("match_id") and guess.has("player_id") and not guess.has("ended_at"):
        return ". To change some fields of known matches, use `backfill --patch`"
    if all("ended_at" in one.required for one in shapes) and not guess.has("ended_at"):
        return ". No column seems to hold dates; --set ended_at=DATE gives all rows one"
    if guess.columns("ended_at") not in ([], ["ended_at"]) and "ended_at" not in options.map:
        dates = shlex.quote(f"ended_at={guess.fields['ended_at']}")
        return f". Give --map {dates}, and name the other columns in the same way"
    needed = (one.required for one in shapes if not {"scores", "places"} & {*one.required})
    if len(guess.sample.columns) + len(options.set) < min(map(len, needed)):
        return ""
    return ". Name the columns with --map FIELD=COLUMN"


def _ends_in_totals(lines: list[Line]) -> bool:
    """Tells whether the last row is a spreadsheet's totals: so named, and the sum of a column."""
    if len(lines) < 2 or not _TOTALS.fullmatch(lines[-1].text("player_id")):
        return False
    for name in _NUMBERS:
        with suppress(BadRow):
            *parts, total = (line.value(name) for line in lines)
            if total is not None and math.isclose(total, sum(filter(None, parts)), abs_tol=0.01):
                return True
    return False
