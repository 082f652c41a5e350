"""A results topic that a team already has, and how to read its records."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import Field, field_validator, model_validator

from .errors import Invalid
from .tables import Table
from .times import parse_time

_OF_A_MATCH = ("match_id", "ended_at", "started_at", "mode", "region", "sequence")
_PROOF = ("token", "server_id")
_OF_A_PLAYER = ("player_id", "score", "place", "outcome", "team", "left", "clan", "verified")
_OF_A_CLIENT = ("device", "address")
_OF_TWO_SIDES = ("stats_a", "tags_a", "stats_b", "tags_b")
_DETAILS = ("stats", "tags", *_OF_TWO_SIDES)  # each is a whole object, or has fields such as .kills
_IDS = {"match_id", "mode", "region", "server_id", "player_id", "team", "clan"}
_IDS |= {"winner", "loser", "player_a", "player_b"}
_SHAPES = {  # the fields that each needs, and those that it may have
    ("participants", "player_id"): (*_OF_A_PLAYER, *_OF_A_CLIENT, "stats"),
    ("player_a", "player_b", "score_a", "score_b"): _OF_TWO_SIDES,
    ("winner", "loser"): _OF_TWO_SIDES,
    ("player_id", "score"): ("clan", "verified", *_OF_A_CLIENT, "stats"),
}
_MAY_BE_OPTIONAL = ("started_at", "mode", "region", *_OF_A_PLAYER[1:], *_OF_A_CLIENT)
_SPARSE = ["left", "clan", "verified", "device", "address"]  # often sent only when they are set
_ABSENT = object()  # what a path leads to when a key is not there, as opposed to null
_MS_IN = {"s": 1000, "ms": 1, "us": 0.001}


class Source(Table):
    topic: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
    start: str = "earliest"  # or latest, or a time
    fields: dict[str, Annotated[str, Field(min_length=1)]]  # ours, and the dotted path of each
    optional: list[str] = _SPARSE  # the fields that a record may leave out
    set: dict[Literal["mode", "region"], str] = {}
    time_unit: Literal["s", "ms", "us"] | None = None  # of times that are bare numbers

    @field_validator("fields", mode="before")
    @classmethod
    def _with_dotted_names(cls, fields: Any) -> Any:
        """TOML reads `stats.kills = "k"` as a table within the table."""
        for family in _DETAILS if isinstance(fields, dict) else ():
            if isinstance(inner := fields.get(family), dict):
                others = {name: path for name, path in fields.items() if name != family}
                fields = others | {f"{family}.{name}": path for name, path in inner.items()}
        return fields

    @field_validator("start")
    @classmethod
    def _is_a_place(cls, start: str) -> str:
        try:
            if start not in ("earliest", "latest"):
                parse_time("start", start)
        except Invalid:
            advice = 'it takes "earliest", "latest" or a time such as "2026-03-31T18:00Z"'
            raise ValueError(advice) from None
        return start

    @field_validator("optional")
    @classmethod
    def _can_be_left_out(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if not _may_be_optional(name)]:
            known = ", ".join(_MAY_BE_OPTIONAL)
            raise ValueError(f"{unknown[0]!r} is not one of {known}, a stat or a tag")
        return names

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        given = set(map(_family_or_field, self.fields))
        shape = next((needed for needed in _SHAPES if given >= {*needed}), None)
        if shape is None or not given >= {"match_id", "ended_at"}:
            shapes = "; or ".join(", ".join(needed) for needed in _SHAPES)
            raise ValueError(f"fields needs match_id, ended_at, and {shapes}")
        if unknown := given - {*_OF_A_MATCH, *_PROOF, "tags", *shape, *_SHAPES[shape]}:
            raise ValueError(f"fields.{min(unknown)} has no place beside {', '.join(shape)}")
        return self

    def to_result(self, game: str, record: Any) -> dict[str, Any]:
        """Maps a record to the shape of `result.avsc`. It has yet to be fitted to that schema."""
        players, tags = self._players(record)
        (match,) = map(_nested, self._read([record], (*_OF_A_MATCH, *tags)))
        (proof,) = self._read([record], _PROOF)
        match.update(self.set.items())
        for name in ("ended_at", "started_at"):
            if type(match.get(name)) in (int, float, Decimal):
                match[name] = self._in_ms(name, match[name])
        clients = take_clients(players)
        match["participants"] = players
        return {"game": game, "match": match, "clients": clients, **proof}

    def fields_in(self, record: Any) -> list[str]:
        """Returns the mapped fields for which the record has a value."""
        items = _follow(record, self.fields.get("participants", ""))
        roots = [record, *(items if isinstance(items, list) else ())]
        return [
            name
            for name, path in self.fields.items()
            if any(_follow(one, path) not in (None, _ABSENT) for one in roots)
        ]

    def _players(self, record: Any) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
        """Returns the players, and the fields of the tags that are the match's and not theirs."""
        tags = self._of_families("tags")
        if "winner" in self.fields:
            (pair,) = self._read([record], ("winner", "loser"))
            return [
                {"player_id": pair["winner"], "outcome": "win", **self._of_side(record, "a")},
                {"player_id": pair["loser"], "outcome": "loss", **self._of_side(record, "b")},
            ], tags
        if "player_a" in self.fields:
            (pair,) = self._read([record], ("player_a", "player_b", "score_a", "score_b"))
            return [
                {"player_id": pair[f"player_{side}"], "score": pair[f"score_{side}"]}
                | self._of_side(record, side)
                for side in "ab"
            ], tags
        path = self.fields.get("participants")
        items = _follow(record, path) if path else [record]
        if not isinstance(items, list):
            raise Invalid(f"participants: there is no list at {path}")
        own = [tag for tag in tags if _is_in_any(items, self.fields[tag])]
        names = *_OF_A_PLAYER, *_OF_A_CLIENT, *self._of_families("stats"), *own
        shared = tuple(tag for tag in tags if tag not in own)
        return list(map(_nested, self._read(items, names))), shared

    def _of_side(self, record: Any, side: str) -> dict[str, Any]:
        (fields,) = self._read([record], self._of_families(f"stats_{side}", f"tags_{side}"))
        return _nested(fields)

    def _of_families(self, *families: str) -> tuple[str, ...]:
        return tuple(name for name in self.fields if name.partition(".")[0] in families)

    def _read(self, items: list[Any], names: tuple[str, ...]) -> list[dict[str, Any]]:
        """Returns the mapped fields of a record, or of each of its players.

        One player may lack a field, as one who did not finish lacks a place. If all of them do,
        the producer may have renamed it, so the record is refused.
        """
        read: list[dict[str, Any]] = [{} for _ in items]
        for name in names:
            if not (path := self.fields.get(name)):
                continue
            is_sent = False
            for item, fields in zip(items, read, strict=True):
                value = _follow(item, path)
                is_sent |= value is not _ABSENT
                fields[name] = None if value is _ABSENT else _as_ours(name, value)
            if items and not is_sent:
                self._require_optional(name, path)
        return read

    def _require_optional(self, name: str, path: str) -> None:
        if name in self.optional or name in self.set or name in _PROOF:  # proof has its own check
            return
        advice = f"mend source.fields.{name}"
        if _may_be_optional(name):
            advice += ", or list it in source.optional if records may leave it out"
        raise Invalid(f"{name}: the record has nothing at {path}; {advice}")

    def _in_ms(self, name: str, number: float | Decimal) -> int:
        if self.time_unit is None:
            raise Invalid(f"{name}: it is a bare number, so the source needs a time_unit")
        if not abs(number) < 1e18:
            raise Invalid(f"{name}: it is not a time")
        return round(float(number) * _MS_IN[self.time_unit])


def _family_or_field(name: str) -> str:
    family = name.partition(".")[0]
    return family if family in _DETAILS else name


def _may_be_optional(name: str) -> bool:
    return _family_or_field(name) in (*_MAY_BE_OPTIONAL, *_DETAILS)


def _nested(fields: dict[str, Any]) -> dict[str, Any]:
    """Gathers fields such as `stats.kills` or `stats_a.kills` into `stats`, and tags likewise."""
    nested: dict[str, Any] = {}
    for name, value in fields.items():
        family, is_one, key = name.partition(".")
        if family not in _DETAILS:
            nested[name] = value
        elif not isinstance(details := {key: value} if is_one else value or {}, dict):
            raise Invalid(f"{name}: it is not an object. For one value, map {name}.NAME")
        else:
            kind = family.partition("_")[0]
            if kind == "tags":
                details = {key: _as_tag(one) for key, one in details.items()}
            nested[kind] = nested.get(kind, {}) | details
    return nested


def _as_tag(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else _as_ours("match_id", value)


def take_clients(players: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Takes the devices and addresses out of a match's players, as a result's `clients`."""
    clients = []
    for one in players:
        client = {name: one.pop(name, None) for name in _OF_A_CLIENT}
        clients.append(client | {"player_id": one["player_id"]})
    return [one for one in clients if one["device"] or one["address"]]


def _follow(value: Any, path: str) -> Any:
    """Returns the value at a dotted path: None if it or a step is null, `_ABSENT` if missing."""
    for step in path.split("."):
        value = _branch(value)
        if isinstance(value, dict):
            value = value.get(step, _ABSENT)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None if value is None else _ABSENT
    return _branch(value)


def _is_in_any(items: list[Any], path: str) -> bool:
    return any(_follow(one, path) is not _ABSENT for one in items)


def _branch(value: Any) -> Any:
    """Unwraps the value of an Avro union of several records."""
    return value[1] if isinstance(value, tuple) else value


def _as_ours(name: str, value: Any) -> Any:
    """Converts a value to the type that our field has, where nothing is lost by that."""
    if isinstance(value, str):
        return value.lower() if name == "outcome" else value
    if name != "place" and name not in _IDS:
        return value
    if isinstance(value, float | Decimal) and _is_whole(value):
        value = int(value)
    return str(value) if name in _IDS and (type(value) is int or isinstance(value, UUID)) else value


def _is_whole(number: float | Decimal) -> bool:
    """Tells whether a number is whole. A float beyond 2^53 is not: it may be a rounded id."""
    if isinstance(number, Decimal):
        return number == number.to_integral_value()
    return abs(number) < 2**53 and number % 1 == 0
