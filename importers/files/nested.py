"""Applies to a table's rows what goes by paths: `where`, fields within cells, lists of players."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from ...core.errors import Invalid
from ...core.shapes import NESTED, is_a_players
from ..mapping.cells import ABSENT
from ..mapping.paths import Paths, follow, items_at
from ..mapping.where import Where
from .options import FileOptions
from .table import Row, Table, simplified

RUN_ROWS = 10_000


def filtered(table: Table, condition: str | None) -> Table:
    if not condition:
        return table
    try:
        where = Where(condition)
    except ValueError as error:
        raise Invalid(f"--where: {error}") from None
    readers = {path: _reader(table, path) for path in where.paths}

    def rows() -> Iterator[Row]:
        while run := list(islice(table.rows, RUN_ROWS)):
            whole = [row for _, row in run if isinstance(row, list)]
            answers = iter(where.test(whole, lambda row, path: readers[path](row)))
            for number, row in run:
                if answer := next(answers) if isinstance(row, list) else row:
                    yield number, answer if isinstance(answer, Invalid) else row

    return table._replace(rows=rows())


def unnested(table: Table, options: FileOptions) -> tuple[Table, FileOptions]:
    """Gives each path a column, and with `participants` each player a row.

    The options that it returns map fields to those columns.
    """
    paths = {name: path for name, path in options.map.items() if _is_a_path(table, path)}
    players = options.map.get("participants", "")
    if not (paths or players or "participants" in table.columns):
        return table, options
    records = [(at, _as_record(table, row)) for at, row in table.rows]
    if (keys := _own_keys(records, players or "participants")) or players:
        paths |= {name: key for name, key in keys.items() if name not in options.set}
        paths |= {name: path for name, path in options.map.items() if is_a_players(name)}
        paths["participants"] = players or "participants"
    reader = Paths(paths)
    names = {name: reader.from_the_record(name) for name in reader.fields}
    columns = {column: name for name, column in names.items()}
    rows = list(_spread(records, reader, table.columns, list(columns.values())))
    for at, column in enumerate(columns, len(table.columns)):
        found = [row[at] for _, row in rows if isinstance(row, list)]
        if found and all(one is ABSENT for one in found):
            raise Invalid(f"no record of {table} has anything at {column}")
    given = {"participants": "", "team_scores": str(reader.has_team_scores)}
    mapped = {name: path for name, path in options.map.items() if name != "participants"}
    given = (given if reader.participants else {}) | dict(options.set)
    mapped = {name: one for name, one in (mapped | names).items() if name not in given}
    table = table._replace(columns=[*table.columns, *columns], rows=iter(rows))
    return table, replace(options, map=mapped, set=given)


def _spread(
    records: list[tuple[int, Any]], reader: Paths, columns: list[str], fields: list[str]
) -> Iterator[Row]:
    for number, record in records:
        try:
            if isinstance(record, Invalid):
                raise record
            for row in reader.rows(record):
                yield number, [*map(record.get, columns), *map(row.get, fields)]
        except Invalid as error:
            yield number, error.with_traceback(None)


def _as_record(table: Table, row: list[Any] | Invalid) -> dict[str, Any] | Invalid:
    return dict(zip(table.columns, row, strict=False)) if isinstance(row, list) else row


def _is_a_path(table: Table, path: str) -> bool:
    return path not in table.columns and "+" not in path and path.partition(".")[0] in table.columns


def _own_keys(records: list[tuple[int, Any]], players: str) -> dict[str, str]:
    """Returns the keys of the players' items that are named as fields are, by field."""
    fields = {simplified(name): name for name in NESTED.fields if is_a_players(name)}
    keys: set[str] = set()
    for _, record in records:
        with suppress(Invalid):
            items = (seat[-1].value for seat in items_at(record, players))
            keys.update(key for item in items if isinstance(item, dict) for key in item)
    return {fields[simplified(key)]: key for key in sorted(keys) if simplified(key) in fields}


def _reader(table: Table, path: str) -> Callable[[list[Any]], Any]:
    """Returns what reads a column, or a path within one, from a row."""
    places = {simplified(name): at for at, name in enumerate(table.columns)}
    if (at := places.get(simplified(path))) is not None:
        return lambda row: row[at]
    first, _, rest = path.partition(".")
    if (within := places.get(simplified(first))) is None:
        raise Invalid(f"--where: {table} has no column {path!r}")
    return lambda row: follow(row[within], rest)
