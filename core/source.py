"""The settings of a source: a topic that a team already has, and how to read its records."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from . import shapes
from .errors import Invalid
from .shapes import CLIENT_FIELDS, OF_TWO_SIDES, PLAYER_FIELDS, PROOF_FIELDS, Shape, family_of
from .tables import Table
from .times import parse_time

DEFAULT_GAP_S = 30.0
_SHAPES = (shapes.NESTED, *shapes.PAIRS, shapes.PARTICIPANT)
_MAY_BE_OPTIONAL = (*shapes.MATCH_FIELDS, *PLAYER_FIELDS, *CLIENT_FIELDS, "winner")
_SPARSE = ["left", "clan", "verified", "device", "address"]  # often sent only when they are set

Path = Annotated[str, Field(min_length=1)]


class Source(Table):
    topic: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
    """The whole name of the topic. The prefix is not added."""
    start: str = "earliest"
    """Where to begin: `earliest`, `latest`, or a time."""
    format: Literal["json", "avro", "protobuf"] | None = None
    """Needed only for Protobuf without a registry."""
    descriptor: Path | None = None
    """A Protobuf descriptor file, beside the rules file."""
    descriptor_set: str | None = None  # its content in base64, so that no other host needs it
    message: str | None = None
    """The full name of the Protobuf message in it."""
    changes: Literal["debezium", "upsert"] | None = None
    """Makes later records correct their match, and deletes void it."""
    where: str | None = None
    """Reads only the records of which this condition is true."""
    transform: Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")] | None = None
    """A function, as `module:function`, that turns a record into results."""
    fields: dict[str, Path] = {}
    """The path of each of our fields in a record."""
    optional: list[str] = _SPARSE
    """The fields that a record may leave out. A list replaces the default."""
    set: dict[Literal["mode", "region"], str] = {}
    """A mode or a region for every record."""
    values: dict[str, dict[str, str | bool | int | float]] = {}
    """By field, values to read as other values."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """The unit of times that are bare numbers."""
    per: Literal["match", "player"] = "match"
    """Whether a record is a whole match, or one player of it."""
    gap_s: Annotated[float, Field(gt=0, le=86_400)] = DEFAULT_GAP_S
    """With `per = "player"`, a match is whole once no record has come for this long."""

    @property
    def shape(self) -> Shape:
        return next(one for one in _SHAPES if self.fields.keys() >= {*one.required})

    @property
    def revises(self) -> bool:
        """Tells whether a record can change a match that an earlier one gave."""
        return bool(self.changes or self.transform or self.per == "player")

    def may_lack(self, field: str) -> bool:
        return field in self.optional or field in self.set or field in PROOF_FIELDS

    @field_validator("fields", mode="before")
    @classmethod
    def _with_dotted_names(cls, fields: Any) -> Any:
        """TOML reads `stats.kills = "k"` as a table within the table."""
        for family in OF_TWO_SIDES if isinstance(fields, dict) else ():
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

    @field_validator("where")
    @classmethod
    def _is_a_condition(cls, where: str | None) -> str | None:
        if where is not None:
            from .formula.parse import parse

            parse(where, "record", "boolean")
        return where

    @field_validator("optional")
    @classmethod
    def _can_be_left_out(cls, names: list[str]) -> list[str]:
        if unknown := [name for name in names if not can_be_optional(name)]:
            known = ", ".join(_MAY_BE_OPTIONAL)
            raise ValueError(f"{unknown[0]!r} is not one of {known}, a stat or a tag")
        return names

    @model_validator(mode="after")
    def _has_keys_that_go_together(self) -> Self:
        if bool(self.descriptor) != bool(self.message) or (
            self.message and self.format != "protobuf"
        ):
            raise ValueError('descriptor and message go together, and with format = "protobuf"')
        if self.gap_s != DEFAULT_GAP_S and self.per != "player":
            raise ValueError('gap_s has no effect without per = "player"')
        if unmapped := self.values.keys() - self.fields.keys():
            raise ValueError(f"values.{min(unmapped)} has no effect, since fields lacks it")
        return self

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if self.transform:
            keys = ["match_id", *["player_id"] * (self.per == "player")] if self.changes else []
            if sorted(self.fields) != keys:
                having = f"has only {' and '.join(keys)}, for deletes" if keys else "has no use"
                raise ValueError(f"beside this transform, fields {having}")
            return self
        if not any(self.fields.keys() >= {"match_id", *one.required} for one in _SHAPES):
            lists = (sorted({*one.required} - {"match_id", "ended_at"}) for one in _SHAPES)
            raise ValueError(
                f"fields needs match_id, ended_at, and {'; or '.join(map(', '.join, lists))}"
            )
        self._check_fields()
        return self

    def _check_fields(self) -> None:
        shape, names = self.shape, self.fields.keys()
        more = *PROOF_FIELDS, *(CLIENT_FIELDS if "player_id" in names else ())
        if unknown := [name for name in names if not (shape.takes(name) or name in more)]:
            raise ValueError(
                f"fields.{min(unknown)} has no place beside {', '.join(shape.required)}"
            )
        if self.per == "player" and (shape is not shapes.PARTICIPANT or "winner" in names):
            raise ValueError('per = "player" needs player_id, and no participants or winner')
        is_solo = shape is shapes.PARTICIPANT and self.per == "match"
        if is_solo and ("score" not in names or names & {"place", "outcome", "team"}):
            problem = "a record with one player is a solo run, which has only a score"
            raise ValueError(f'{problem}. For one of several players, give per = "player"')
        players = self.fields.get("participants", "").removesuffix(".*") + ".*"
        for name, path in self.fields.items():
            start = path.rpartition("*")[0] + "*"
            is_within = shapes.is_a_players(name) and players.startswith(start)
            if "*" in path and name != "participants" and not is_within:
                raise ValueError(f"fields.{name}: a * must be one on the way to the participants")


def can_be_optional(field: str) -> bool:
    return field in (*_MAY_BE_OPTIONAL, *OF_TWO_SIDES) or bool(family_of(field))
