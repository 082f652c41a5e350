"""A results topic that a team already has, and how to read its records."""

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
_IDS = {"match_id", "mode", "region", "server_id", "player_id", "team", "clan"}
_SHAPES = {  # the fields that each needs, and those that it may have
    ("participants", "player_id"): (*_OF_A_PLAYER, *_OF_A_CLIENT),
    ("player_a", "player_b", "score_a", "score_b"): (),
    ("winner", "loser"): (),
    ("player_id", "score"): ("clan", "verified", *_OF_A_CLIENT),
}
_MS_IN = {"s": 1000, "ms": 1, "us": 0.001}


class Source(Table):
    topic: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
    start: str = "earliest"  # or latest, or a time
    fields: dict[str, Annotated[str, Field(min_length=1)]]  # ours, and the dotted path of each
    set: dict[Literal["mode", "region"], str] = {}
    time_unit: Literal["s", "ms", "us"] | None = None  # of times that are bare numbers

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

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        given = self.fields.keys()
        shape = next((needed for needed in _SHAPES if given >= {*needed}), None)
        if shape is None or not given >= {"match_id", "ended_at"}:
            shapes = "; or ".join(", ".join(needed) for needed in _SHAPES)
            raise ValueError(f"fields needs match_id, ended_at, and {shapes}")
        if unknown := given - {*_OF_A_MATCH, *_PROOF, *shape, *_SHAPES[shape]}:
            raise ValueError(f"fields.{min(unknown)} has no place beside {', '.join(shape)}")
        return self

    def to_result(self, game: str, record: Any) -> dict[str, Any]:
        """In the shape of `result.avsc`, to which it has yet to be fitted."""
        match: dict[str, Any] = self._read(record, _OF_A_MATCH)
        match.update(self.set.items())
        players = self._players(record)
        for name in ("ended_at", "started_at"):
            if type(match.get(name)) in (int, float):
                match[name] = self._in_ms(name, match[name])
        clients = [
            {name: one.pop(name, None) for name in _OF_A_CLIENT} | {"player_id": one["player_id"]}
            for one in players
        ]
        clients = [one for one in clients if one["device"] or one["address"]]
        match["participants"] = players
        return {"game": game, "match": match, "clients": clients, **self._read(record, _PROOF)}

    def fields_in(self, record: Any) -> list[str]:
        """Those whose path leads to something."""
        items = _follow(record, self.fields.get("participants", ""))
        roots = [record, *(items if isinstance(items, list) else ())]
        return [
            name
            for name, path in self.fields.items()
            if any(_follow(one, path) is not None for one in roots)
        ]

    def _players(self, record: Any) -> list[dict[str, Any]]:
        def at(name: str) -> Any:
            return _follow(record, self.fields[name])

        if "winner" in self.fields:
            return [
                {"player_id": _text(at("winner")), "outcome": "win"},
                {"player_id": _text(at("loser")), "outcome": "loss"},
            ]
        if "player_a" in self.fields:
            return [
                {"player_id": _text(at("player_a")), "score": at("score_a")},
                {"player_id": _text(at("player_b")), "score": at("score_b")},
            ]
        items = at("participants") if "participants" in self.fields else [record]
        if not isinstance(items, list):
            raise Invalid(f"participants: there is no list at {self.fields['participants']}")
        return [self._read(one, (*_OF_A_PLAYER, *_OF_A_CLIENT)) for one in items]

    def _read(self, record: Any, names: tuple[str, ...]) -> dict[str, Any]:
        found = {name: _follow(record, self.fields[name]) for name in names if name in self.fields}
        if isinstance(found.get("outcome"), str):
            found["outcome"] = found["outcome"].lower()
        return {name: _text(value) if name in _IDS else value for name, value in found.items()}

    def _in_ms(self, name: str, number: float) -> int:
        if self.time_unit is None:
            raise Invalid(f"{name}: it is a bare number, so the source needs a time_unit")
        if not abs(number) < 1e18:
            raise Invalid(f"{name}: it is not a time")
        return round(number * _MS_IN[self.time_unit])


def _follow(value: Any, path: str) -> Any:
    """A step is a key or an index. What is not there is None."""
    for step in path.split("."):
        value = _branch(value)
        if isinstance(value, list):
            value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return _branch(value)


def _branch(value: Any) -> Any:
    """Of an Avro union of several records."""
    return value[1] if isinstance(value, tuple) else value


def _text(value: Any) -> Any:
    return str(value) if type(value) is int or isinstance(value, UUID) else value
