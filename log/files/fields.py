"""Which columns of a file hold which fields."""

import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import NamedTuple

from ...core.errors import Invalid
from .table import Source, as_text, read_table, simplified

logger = logging.getLogger("ladderlog")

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


@dataclass(frozen=True)
class FileOptions:
    map: Mapping[str, str] = field(default_factory=dict)  # field: column, or several joined by +
    set: Mapping[str, str] = field(default_factory=dict)  # field: its value in every row
    date_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def flags(self) -> list[str]:
        """These options as the words of a command line."""
        pairs = [("--map", f"{name}={column}") for name, column in self.map.items()]
        pairs += [("--set", f"{name}={value}") for name, value in self.set.items()]
        pairs += [
            ("--date-format", self.date_format),
            ("--decimal", self.decimal),
            ("--encoding", self.encoding),
        ]
        return [word for flag, value in pairs if value for word in (flag, value)]


class Shape(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


class BadRow(Invalid):
    def __init__(self, where: str, problem: object) -> None:
        super().__init__(f"{where}: {problem}")


class Sheet:
    """A file's rows, with the cells of each field of the first of `shapes` that it has."""

    def __init__(self, path: Source, options: FileOptions, shapes: Sequence[Shape]) -> None:
        known = {name: None for shape in shapes for name in (*shape.required, *shape.optional)}
        for name in (*options.map, *options.set):
            if name not in known:
                raise Invalid(f"there is no field {name!r}; the fields are {', '.join(known)}")
            if name in options.map and name in options.set:
                raise Invalid(f"{name} is given by both --map and --set")
        names = [
            *known,
            *(part for value in options.map.values() for part in (value, *value.split("+"))),
        ]
        names += " ".join(_SYNONYMS.get(name, "") for name in known).split()
        self._table = read_table(path, options.encoding, set(map(simplified, names)))
        self.path, self.delimiter, self._options = path, self._table.delimiter, options
        self._shapes, self._known = shapes, list(known)

    def fitted(self) -> FileOptions:
        """The options, with a guess at each required field that they leave open."""
        options, taken = self._options, {simplified(name) for name in self._options.map.values()}
        guesses = {}
        for name in self._known:
            synonyms = [word for word in _SYNONYMS.get(name, "").split() if word not in taken]
            found = [
                column
                for word in synonyms
                for column in self._table.columns
                if simplified(column) == word
            ]
            if found and not self._has(name):
                guesses[name] = found[0]
        shape = self._shape([*filter(self._has, self._known), *guesses])
        used = (*shape.required, *shape.optional) if shape else ()
        return replace(
            options, map={**{k: v for k, v in guesses.items() if k in used}, **options.map}
        )

    def read(self) -> tuple[Shape, Iterator[tuple[int, dict[str, list[str]] | BadRow]]]:
        """The shape, and each row's line and cells by field. A field may have several columns."""
        shape = self._shape(list(filter(self._has, self._known)))
        if shape is None:
            raise self._no_shape()
        names = [name for name in (*shape.required, *shape.optional) if self._has(name)]
        self._columns = {name: self._find(name) for name in names if name not in self._options.set}
        if unused := [name for name in self._known if self._has(name) and name not in names]:
            logger.warning(
                "%s is read by %s; its column for %s is not used",
                *(self.path.name, ", ".join(shape.required), ", ".join(unused)),
            )
        spare = [
            name
            for at, name in enumerate(self._table.columns)
            if all(at not in used for used in self._columns.values())
        ]
        for name in sorted(self.lacks(*shape.optional)):
            for column in get_close_matches(name, spare, n=1, cutoff=0.8):
                logger.warning("the column %r is not used; is it meant as %s?", column, name)
        return shape, ((line, self._cells(line, row)) for line, row in self._table.rows)

    def lacks(self, *names: str) -> set[str]:
        return {name for name in names if not self._has(name)}

    def width(self, name: str) -> int:
        """How many columns hold a field."""
        return len(self._columns.get(name, ()))

    def where(self, line: int, name: str | None = None) -> str:
        place = f"{self.path.name}, {self._table.unit} {line}"
        if name in self._options.set:
            return f"{place}, --set {name}"
        if name in self._columns:
            return (
                f"{place}, column {'+'.join(self._table.columns[at] for at in self._columns[name])}"
            )
        return f"{place}, field {name}" if name else place

    def _cells(self, line: int, row: list[object] | Invalid) -> dict[str, list[str]] | BadRow:
        if isinstance(row, Invalid):
            return BadRow(self.where(line), row)
        cells = {name: [as_text(value)] for name, value in self._options.set.items()}
        for name, columns in self._columns.items():
            try:
                cells[name] = [as_text(row[at]) for at in columns]
            except Invalid as error:
                return BadRow(self.where(line, name), error)
        return cells

    def _has(self, name: str) -> bool:
        return name in self._options.set or name in self._options.map or bool(self._named(name))

    def _shape(self, present: list[str]) -> Shape | None:
        """The first that the file has in full, and that has a use for every --map and --set."""
        given = {*self._options.map, *self._options.set}
        fitting = (s for s in self._shapes if given <= {*s.required, *s.optional})
        return next((shape for shape in fitting if set(shape.required) <= set(present)), None)

    def _named(self, name: str) -> list[int]:
        columns = list(enumerate(self._table.columns))
        exact = [at for at, column in columns if column == name]
        return exact or [at for at, column in columns if simplified(column) == simplified(name)]

    def _find(self, name: str) -> list[int]:
        given = self._options.map.get(name, name)
        found = []
        for part in [given] if given in self._table.columns else given.split("+"):
            matching = self._named(part.strip())
            if len(matching) != 1:
                count = "more than one column" if matching else "no column"
                raise Invalid(f"{self.path} has {count} {part!r} for {name}; {self._listing()}")
            found += matching
        return found

    def _no_shape(self) -> Invalid:
        def missing(shape: Shape) -> list[str]:
            return [name for name in shape.required if not self._has(name)]

        if (fitted := self.fitted()) != self._options:
            advice = f"Perhaps you mean: {shlex.join(FileOptions(fitted.map).flags())}"
        else:
            advice = "Name the columns with --map FIELD=COLUMN"
        if not self.lacks("match_id", "player_id") and self.lacks("ended_at"):
            advice += ". To change some fields of known matches, use `backfill --patch`"
        nearest = max(self._shapes, key=lambda s: len(s.required) - 1.5 * len(missing(s)))
        if not missing(nearest):
            unused = {*self._options.map, *self._options.set} - {
                *nearest.required,
                *nearest.optional,
            }
            has = ", ".join(nearest.required)
            return Invalid(f"a file with {has} has no use for {', '.join(sorted(unused))}")
        lacks = ", ".join(missing(nearest))
        return Invalid(f"{self.path} has no column for {lacks}; {self._listing()}. {advice}")

    def _listing(self) -> str:
        return f"its columns are {', '.join(self._table.columns)!r:.500}"


def refuse(bad: list[BadRow], advice: str) -> None:
    """Raises `Invalid` if there are bad rows, naming the first few."""
    lines = [str(error) for error in bad[:SHOWN_ROWS]]
    if len(bad) > SHOWN_ROWS:
        lines.append(f"and {len(bad) - SHOWN_ROWS:,} more")
    if bad:
        raise Invalid("\n".join([*lines, advice]))
