"""Follows dotted paths into a nested record, and spreads its players out as rows.

A step is a key or an index. In the path to the participants, `*` stands for every item of a list or
an object. A player's path starts at their item; one with a `*` starts at the record, and reaches
what they are in, such as their team.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ...core.errors import Invalid
from ...core.shapes import is_a_players
from .cells import ABSENT

Row = dict[str, Any]  # by field


class Item(NamedTuple):
    """One value of a list or an object. A path can end in `$key`, `$position` or `$value`."""

    key: Any
    position: int  # from 1
    value: Any


def follow(value: Any, path: str) -> Any:
    """Returns the value at a path: None if it or a step is null, and `ABSENT` if one is missing."""
    if isinstance(value, dict) and path in value:  # a key may hold dots itself
        return value[path]
    for step in path.split(".") if path else ():
        value = opened(value)
        if isinstance(value, dict):
            value = value.get(step, ABSENT)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None if value is None else ABSENT
    return value


def opened(value: Any) -> Any:
    """Returns the list or the object in a text of JSON, as a database's column may hold."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def items_at(record: Any, path: str) -> Iterator[tuple[Item, ...]]:
    """Yields each item of the lists or objects at a path, after the items that it is in."""
    head, star, rest = path.removesuffix("*").partition("*")
    found = opened(follow(record, head.strip(".")))
    if not isinstance(found, list | dict):
        raise Invalid(f"there is no list at {path}")
    pairs = found.items() if isinstance(found, dict) else enumerate(found)
    for position, (key, value) in enumerate(pairs, 1):
        inner = items_at(value, rest.strip(".")) if star else [()]
        yield from ((Item(key, position, value), *more) for more in inner)


class Paths:
    """Maps a record to a row, or with `participants` to a row for each player."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self.participants = fields.get("participants", "")
        self.fields = {name: path for name, path in fields.items() if name != "participants"}
        teams, star, _ = self.participants.removesuffix("*").rpartition("*")
        self._depth = self.participants.removesuffix("*").count("*") + 1
        if star:
            self.fields.setdefault("team", f"{teams}*.$key")

    @property
    def has_team_scores(self) -> bool:
        return 0 < self.fields.get("score", "").count("*") < self._depth

    def from_the_record(self, name: str) -> str:
        """Returns a field's whole path, also if it is a player's."""
        path = self.fields[name]
        if self.participants and is_a_players(name) and "*" not in path:
            return f"{self.participants.removesuffix('.*')}.*.{path}"
        return path

    def rows(self, record: Any) -> list[Row]:
        """A tag that none of the players has is looked for in the record."""
        if not self.participants:
            return [{name: follow(record, path) for name, path in self.fields.items()}]
        try:
            seats = list(items_at(record, self.participants))
        except Invalid:
            raise Invalid(f"participants: there is no list at {self.participants}") from None
        if not seats:
            raise Invalid(f"participants: there is no one at {self.participants}")
        rows: list[Row] = [{} for _ in seats]
        for name, path in self.fields.items():
            values = [_from_seat(seat, path) for seat in seats] if is_a_players(name) else None
            if not values or (name.startswith("tags") and all(one is ABSENT for one in values)):
                values = [follow(record, path)] * len(seats)
            for row, value in zip(rows, values, strict=True):
                row[name] = value
        return rows


def _from_seat(seat: tuple[Item, ...], path: str) -> Any:
    if (stars := path.count("*")) > len(seat):
        return ABSENT
    item, rest = seat[stars - 1], path.rpartition("*")[2].removeprefix(".")
    if rest in ("$key", "$position", "$value"):
        return getattr(item, rest[1:])
    return follow(item.value, rest)
