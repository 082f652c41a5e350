"""The rules that a match's players must keep, as written in a mode's `matchmaking.rules`."""

import json
import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_serializer,
    model_validator,
)

from ..tables import Name, Table

MAX_TESTS = 60  # in a mode's rules: one for each simple rule, and each further step of a `within`
MAX_WAYS = 1000
BUILT_IN = ("rating", "party_size")
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Kind = Literal["same", "share", "each", "within", "distinct", "count", "balance", "any", "all"]
Value = str | float | list[str]  # of an attribute
Attributes = dict[str, Value]

_KEYS: dict[Kind, tuple[str, ...]] = {  # that each kind takes, beside its own and `until_s`
    "same": ("server",),
    "share": ("at_least",),
    "each": ("in", "no_less_than", "side"),
    "distinct": ("per",),
    "count": ("is", "at_least", "at_most", "per"),
    "balance": ("by", "within"),
    "any": (),
    "all": (),
    "within": ("of",),  # last, since `balance` takes this key too
}
_NEEDS_ONE_OF: dict[Kind, list[tuple[str, ...]]] = {
    "each": [("in", "no_less_than")],
    "count": [("is",), ("at_least", "at_most")],
    "balance": [("within",)],
    "within": [("of",)],
}


def _as_attribute(given: Any) -> Value:
    if isinstance(given, int | float) and not isinstance(given, bool) and abs(given) <= 1e15:
        return float(given)
    if isinstance(given, str) or (
        isinstance(given, list) and all(isinstance(it, str) for it in given)
    ):
        return given
    raise ValueError("it should be text, a number up to 10^15, or a list of texts")


Attribute = Annotated[Value, BeforeValidator(_as_attribute)]  # with one message for any mistake


def _only_widen(steps: list[list[float]]) -> list[list[float]]:
    pairs = pairwise(steps)
    if steps[0][0] or any(b[0] <= a[0] or b[1] < a[1] for a, b in pairs):
        raise ValueError("steps are [wait, limit]: the first wait is 0, and both must then rise")
    return steps


_Step = Annotated[list[Annotated[float, Field(ge=0, le=1e15)]], Field(min_length=2, max_length=2)]
Steps = Annotated[  # a limit by wait; a number alone holds from the start
    list[_Step],
    Field(min_length=1, max_length=20),
    BeforeValidator(lambda given: given if isinstance(given, list) else [[0, given]]),
    AfterValidator(_only_widen),
    PlainSerializer(lambda steps: steps if len(steps) > 1 else steps[0][1]),
]
_Count = Annotated[int, Field(ge=0, le=1000)]
_Rules = Annotated[list["Rule"], Field(min_length=1)]


class Rule(Table):
    model_config = ConfigDict(serialize_by_alias=True)

    same: Name | None = None
    share: Name | None = None
    each: Name | None = None
    distinct: Name | None = None
    count: Name | None = None
    balance: Name | None = None
    any: _Rules | None = None
    all: _Rules | None = None
    within: Steps | None = None

    of: Name | None = None
    in_: Name | None = Field(None, alias="in")
    no_less_than: Name | None = None
    is_: str | float | None = Field(None, alias="is")
    at_least: _Count | None = None
    at_most: _Count | None = None
    by: Literal["mean", "max"] | None = None
    per: Literal["team", "match"] | None = None
    side: Name | None = None
    server: bool | None = None
    until_s: Seconds | None = None

    @model_serializer(mode="wrap")
    def _given(self, dump: Any) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value is not None}

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = self.model_dump().keys()
        if not given & _KEYS.keys():
            raise ValueError(f"a rule needs one of {', '.join(_KEYS)}")
        kind = self.kind
        if stray := given - {kind, "until_s", *_KEYS[kind]}:
            raise ValueError(f"`{kind}` does not take `{min(stray)}`")
        for keys in _NEEDS_ONE_OF.get(kind, ()):
            if not given & set(keys):
                raise ValueError(f"`{kind}` needs `{'` or `'.join(keys)}`")
        if self.in_ and (self.no_less_than or self.side):
            raise ValueError("`no_less_than` and `side` do not go with `in`")
        if self.at_most is not None and self.at_most < (self.at_least or 0):
            raise ValueError("at_least is above at_most")
        if any(part.server for part in self.parts):
            raise ValueError(f"a rule within `{kind}` cannot have `server`")
        if self.ways > MAX_WAYS:
            raise ValueError(f"it can hold in over {MAX_WAYS:,} ways")
        return self

    @cached_property
    def kind(self) -> Kind:
        return next(kind for kind in _KEYS if getattr(self, kind) is not None)

    @cached_property
    def attribute(self) -> str:
        """The attribute that a simple rule is about."""
        return self.of or getattr(self, self.kind)

    @property
    def attributes(self) -> list[str]:
        """All that a simple rule reads."""
        return [name for name in (self.attribute, self.in_, self.no_less_than) if name]

    @cached_property
    def relaxes_after_s(self) -> float:
        own = [self.until_s, *(after_s for after_s, _ in (self.within or [])[1:])]
        waits_s = [*own, *(part.relaxes_after_s for part in self.parts)]
        return min((one for one in waits_s if one is not None), default=math.inf)

    @property
    def ways(self) -> int:
        """How many different sets of its simple rules can make it hold."""
        return (sum if self.any else math.prod)(part.ways for part in self.parts)

    @property
    def parts(self) -> list["Rule"]:
        return self.any or self.all or []

    def simple_rules(self) -> Iterator["Rule"]:
        """Yields itself, or all the rules that it is made of."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.simple_rules()

    def limit_at(self, wait_s: float) -> float:
        return step_at(self.within or [[0, 0]], wait_s)

    def __str__(self) -> str:
        return _as_toml(self.model_dump())


def step_at(steps: list[list[float]], wait_s: float) -> float:
    return next(limit for after_s, limit in reversed(steps) if after_s <= wait_s)


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_as_toml(one)}' for key, one in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
