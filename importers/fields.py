"""Finds which columns of a file hold which fields."""

import logging
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple, TypeVar

from ..core.errors import Invalid
from .delimited import Row
from .details import detail_columns, family_of, fields_named, in_object, without_side
from .table import FileOrFrame, as_text, read_table, simplified

logger = logging.getLogger("ladderlog")

T = TypeVar("T")
Item = TypeVar("Item")
Cells = dict[str, list[str]]  # by field, which may have several columns

SHOWN_ROWS = 10

# What other programs call our fields. These are only ever suggested, never assumed.
_SYNONYMS = {
    "ended_at": "date time timestamp datetime playedat finishedat endtime matchdate racedate day",
    "match_id": "match gameid raceid id",
    "player_a": "hometeam home white player1 team1 teama p1",
    "player_b": "awayteam away black player2 team2 teamb p2",
    "score_a": "homescore homegoals fthg score1 goals1",
    "score_b": "awayscore awaygoals ftag score2 goals2",
    "winner": "winnerid winnername",
    "loser": "loserid losername",
    "player_id": "player userid user username driverid driver name",
    "place": "position placement rank finish",
    "outcome": "result",
    "score": "points",
    "by": "amount points delta adjustment",
    "rating": "elo mmr mu",
    "uncertainty": "deviation rd sigma",
}
_CLOCK_NAMES = ("time", "timeofday", "endtime", "kickoff", "hour")
_CLOCK = re.compile(
    r"(?i)([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)? ?([ap]m|z|utc|[+-][\d:]{2,5})?"
)


@dataclass(frozen=True)
class FileOptions:
    map: Mapping[str, str] = field(default_factory=dict)  # field: column, or several joined by +
    set: Mapping[str, str] = field(default_factory=dict)  # field: its value in every row
    date_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def flags(self) -> list[str]:
        """Returns these options as the words of a command line."""
        pairs = [("--map", f"{name}={column}") for name, column in self.map.items()]
        pairs += [("--set", f"{name}={value}") for name, value in self.set.items()]
        pairs += [("--date-format", self.date_format), ("--decimal", self.decimal)]
        pairs += [("--encoding", self.encoding)]
        return [word for flag, value in pairs if value for word in (flag, value)]


class Shape(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    families: tuple[str, ...] = ()  # of stats and tags

    @property
    def fields(self) -> tuple[str, ...]:
        return *self.required, *self.optional, *self.families

    def takes(self, name: str) -> bool:
        return name in self.fields or family_of(name) in self.families


class BadRow(Invalid):
    def __init__(self, where: str, problem: object) -> None:
        super().__init__(f"{where}: {problem}")


class Sheet:
    """A file's rows as cells by field, in the first of `shapes` whose fields the file has."""

    def __init__(
        self,
        path: FileOrFrame,
        options: FileOptions,
        shapes: Sequence[Shape],
        details: Iterable[str] = (),
    ) -> None:
        """`details` are the stats and tags that the game's rules name."""
        self.path, self.options, self._shapes = path, options, shapes
        self._known = list(dict.fromkeys(name for shape in shapes for name in shape.fields))
        self._given = {*options.map, *options.set}
        _check_options(options, self._known, shapes)
        self._table = read_table(path, options.encoding, _header_words(options, self._known))
        self.delimiter = self._table.delimiter
        self._places = _places_of(self._table.columns)
        self._simplified_places = _places_of(map(simplified, self._table.columns))
        families = {family for shape in shapes for family in shape.families}
        self._in_rules = fields_named(details, families)
        renamed = {column for name, column in options.map.items() if family_of(name)}
        spare = [one for one in self._table.columns if one not in renamed] if families else []
        self._details = detail_columns(spare, self._in_rules)
        self._known += filter(family_of, {**self._details, **options.map, **options.set})
        # The stats and tags that it states, as `stats.kills`, or all of a kind, as `stats`.
        self.stated_details: set[str] = set()
        self._columns: dict[str, list[int]] = {}  # of each field, once `read` has chosen a shape
        self._objects: list[str] = []  # the fields that hold many stats or tags in one cell

    def fitted(self) -> FileOptions:
        """Returns the options, with a guess at each required field that they leave open.

        It reads the first rows, so `read` cannot follow.
        """
        guesses = {name: self._guess(name) for name in self._known if not self._has(name)}
        guesses = {name: column for name, column in guesses.items() if column}
        shape = self._shape([*filter(self._has, self._known), *guesses])
        used = {name: column for name, column in guesses.items() if shape and shape.takes(name)}
        if "ended_at" in used and (clock := self._clock_column(used | dict(self.options.map))):
            used["ended_at"] += f"+{clock}"
        return replace(self.options, map={**used, **self.options.map})

    def read(self, single: Iterable[str]) -> tuple[Shape, list[tuple[int, Cells]], list[BadRow]]:
        """Returns the shape, each good row's line number and cells, and the bad rows.

        The fields in `single` may have only one column each.
        """
        shape = self._shape(list(filter(self._has, self._known)))
        if shape is None:
            raise self._no_shape()
        names = [name for name in self._known if shape.takes(name) and self._has(name)]
        self.stated_details = {without_side(name) for name in names if family_of(name)}
        self._objects = [name for name in shape.families if name in names]
        self._columns = {name: self._find(name) for name in names if name not in self.options.set}
        self._warn_of_unused(shape)
        for name in single:
            if len(self._columns.get(name, ())) > 1:
                advice = "+ joins ids, players, or a date and a time"
                raise Invalid(f"{name} takes one column; {advice}")
        return shape, *read_each(self._table.rows, self._cells)

    def lacks(self, *names: str) -> set[str]:
        return {name for name in names if not self._has(name)}

    def label(self, line: int) -> str:
        """Names a row: `line 3`, or `row 3` in a format that has no lines."""
        return f"{self._table.unit} {line}"

    def where(self, line: int, name: str | None = None) -> str:
        place = f"{self.path.name}, {self.label(line)}"
        if name in self.options.set:
            return f"{place}, --set {name}"
        if name in self._columns:
            columns = "+".join(self._table.columns[at] for at in self._columns[name])
            return f"{place}, column {columns}"
        return f"{place}, field {name}" if name else place

    def _cells(self, numbered: Row) -> tuple[int, Cells]:
        line, row = numbered
        if isinstance(row, Invalid):
            raise BadRow(self.where(line), row)
        cells = {name: [as_text(value)] for name, value in self.options.set.items()}
        for name, columns in self._columns.items():
            try:
                if name in self._objects:
                    cells = self._in_object(name, row[columns[0]]) | cells
                else:
                    cells[name] = [as_text(row[at]) for at in columns]
            except Invalid as error:
                raise BadRow(self.where(line, name), error) from None
        return line, cells

    def _in_object(self, family: str, cell: object) -> Cells:
        if (texts := in_object(cell)) is not None:
            self.stated_details.add(without_side(family))
        elif cell and family in self._given:
            raise Invalid(f"it is not an object. For one value, give --map {family}.NAME=COLUMN")
        return {f"{family}.{name}": [text] for name, text in (texts or {}).items()}

    def _has(self, name: str) -> bool:
        return name in self._given or name in self._details or bool(self._named(name))

    def _guess(self, name: str) -> str | None:
        """Returns the column that has the likeliest of a field's other names."""
        taken = {simplified(column) for column in self.options.map.values()}
        words = (word for word in _synonyms(name) if word not in taken)
        found = (one for word in words for one in self._table.columns if simplified(one) == word)
        return next(found, None)

    def _clock_column(self, chosen: Mapping[str, str]) -> str | None:
        """Returns the spare column with each match's time of day, if the dates have no times."""
        spare = [one for one in self._table.columns if one not in chosen.values()]
        clock = next((one for one in spare if simplified(one) in _CLOCK_NAMES), None)
        if clock is None:
            return None
        sample = (row for _, row in islice(self._table.rows, 1000) if isinstance(row, list))
        ids = chosen.get("match_id", "match_id")
        wanted = chosen["ended_at"], clock, ids if self._named(ids) else clock
        places = [self._named(name)[0] for name in wanted]
        rows = {tuple(str(row[at] or "").strip() for at in places) for row in sample}
        times = {time for _, time, _ in rows} - {""}
        is_clock = times and all(map(_CLOCK.fullmatch, times))
        # A time of day is the same for a whole match, unlike a racer's own time.
        is_by_match = len({(day, match) for day, _, match in rows}) == len(rows)
        has_bare_dates = not any(":" in day for day, _, _ in rows)
        return clock if is_clock and is_by_match and has_bare_dates else None

    def _shape(self, present: list[str]) -> Shape | None:
        """Returns the first shape that the file has in full and that uses each --map and --set."""
        fitting = (shape for shape in self._shapes if all(map(shape.takes, self._given)))
        return next((shape for shape in fitting if set(shape.required) <= set(present)), None)

    def _named(self, name: str) -> list[int]:
        return self._places.get(name) or self._simplified_places.get(simplified(name), [])

    def _find(self, name: str) -> list[int]:
        given = self.options.map.get(name) or self._details.get(name, name)
        parts = [given] if given in self._places else given.split("+")
        found = []
        for part in parts:
            matching = self._named(part.strip())
            if len(matching) != 1:
                count = "more than one column" if matching else "no column"
                raise Invalid(f"{self.path} has {count} {part!r} for {name}; {self._listing()}")
            found += matching
        return found

    def _warn_of_unused(self, shape: Shape) -> None:
        unused = [name for name in self._known if self._has(name) and not shape.takes(name)]
        if unused:
            message = "%s is read by %s; its column for %s is not used"
            logger.warning(message, self.path.name, ", ".join(shape.required), ", ".join(unused))
        used = {at for columns in self._columns.values() for at in columns}
        spare = [column for at, column in enumerate(self._table.columns) if at not in used]
        for name in sorted(self.lacks(*shape.optional)):
            for column in get_close_matches(name, spare, n=1, cutoff=0.8):
                logger.warning("the column %r is not used; is it meant as %s?", column, name)
        for name in sorted(self.lacks(*filter(shape.takes, self._in_rules))):
            bare = simplified(name.partition(".")[2])
            for column in (one for one in spare if simplified(one) == bare):
                advice = f"for {name}, give --map {shlex.quote(f'{name}={column}')}"
                logger.warning("the column %r is not used; %s", column, advice)

    def _no_shape(self) -> Invalid:
        def nearness(shape: Shape) -> float:
            return len(shape.required) - 1.5 * len(self.lacks(*shape.required))

        nearest = max(self._shapes, key=nearness)
        missing = ", ".join(name for name in nearest.required if not self._has(name))
        if not missing:
            unused = ", ".join(sorted(name for name in self._given if not nearest.takes(name)))
            return Invalid(f"a file with {', '.join(nearest.required)} has no use for {unused}")
        problem = f"{self.path} has no column for {missing}"
        return Invalid(f"{problem}; {self._listing()}. {self._advice()}")

    def _advice(self) -> str:
        fitted = self.fitted()
        if fitted == self.options:
            advice = "Name the columns with --map FIELD=COLUMN"
        else:
            advice = f"Perhaps you mean: {shlex.join(FileOptions(fitted.map).flags())}"
        if self._has("match_id") and self._has("player_id") and not self._has("ended_at"):
            advice += ". To change some fields of known matches, use `backfill --patch`"
        return advice

    def _listing(self) -> str:
        return f"its columns are {', '.join(self._table.columns)!r:.500}"


def read_each(items: Iterable[Item], read: Callable[[Item], T]) -> tuple[list[T], list[BadRow]]:
    """Returns what `read` makes of each item, and the errors of those that are bad rows."""
    good, bad = [], []
    for item in items:
        try:
            good.append(read(item))
        except BadRow as error:
            bad.append(error.with_traceback(None))  # or each would keep its frames alive
    return good, bad


def refuse(bad: list[BadRow], advice: str) -> None:
    """Raises `Invalid` if there are bad rows, naming the first few."""
    if not bad:
        return
    lines = [str(error) for error in bad[:SHOWN_ROWS]]
    if len(bad) > SHOWN_ROWS:
        lines.append(f"and {len(bad) - SHOWN_ROWS:,} more")
    raise Invalid("\n".join([*lines, advice]))


def _places_of(columns: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for at, column in enumerate(columns):
        places.setdefault(column, []).append(at)
    return places


def _check_options(options: FileOptions, known: list[str], shapes: Sequence[Shape]) -> None:
    for name in (*options.map, *options.set):
        if not any(shape.takes(name) for shape in shapes):
            raise Invalid(f"there is no field {name!r}; the fields are {', '.join(known)}")
        if name in options.map and name in options.set:
            raise Invalid(f"{name} is given by both --map and --set")


def _header_words(options: FileOptions, known: list[str]) -> set[str]:
    """Returns the simplified names by which a header is told from the lines above it."""
    mapped = [part for column in options.map.values() for part in (column, *column.split("+"))]
    synonyms = [word for name in known for word in _synonyms(name)]
    return set(map(simplified, [*known, *mapped, *synonyms]))


def _synonyms(name: str) -> list[str]:
    return _SYNONYMS.get(name, "").split()
