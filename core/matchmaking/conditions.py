"""Compiles a mode's sides, roles and rules into arrays, and packs each ticket into numbers.

A rule becomes *tests*, each with one limit. A *need* is a kind of player that every match must
have enough of: any player, or one for a role, a side or a `count`.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import Invalid
from .attributes import MAX_LISTED, as_list, comparable
from .match_rules import Attributes, Rule
from .teams import Shape, TeamKind

SPAN, SHARE, EACH_IN, EACH_AT_LEAST, DISTINCT, COUNT, MEAN, MAX, LARGEST_PARTY = range(9)
KIND, COLUMN, OTHER, PER_TEAM, SIDES, STATE = range(6)  # of a test
LOW, HIGH, UNTIL_S = range(3)  # its limits
KINDS, COSTS = range(2)  # of a ticket: the kinds of team that it may join, then the cost of each
ROLES, FIRST_ROLE, COLUMNS = range(3)  # of a member
UNLIMITED = 2000  # seats of a role


class Conditions(NamedTuple):
    """Holds what the kernels know of a mode's sides, roles and rules."""

    tests: Ints
    limits: Floats
    ways: Ints  # each is a rule's number, and a mask of tests that together make the rule hold
    kinds: Ints  # of each team
    seats: Ints  # by kind of team, for each set of roles
    needs_at: int  # where in a ticket its players for each need are, less one
    members_at: int
    stride: int  # of a member
    state_width: int
    may_swap: bool  # it has a test that swapping parties of one size can make pass


class Wishes(NamedTuple):
    """Holds what one member is and wants. Roles and sides are numbered, the favourite first."""

    attributes: Attributes
    roles: tuple[int, ...]
    sides: tuple[int, ...]


class Need(NamedTuple):
    name: str
    demand: Callable[[Shape], int]
    is_met_by: Callable[[Wishes], bool]
    seat: str | None = None  # the role or the side, if it is one


class _Column(NamedTuple):
    attribute: str
    form: str  # number, single, value, list or is
    wanted: Any = None


class Compiled:
    def __init__(self, kinds: list[TeamKind], rules: list[Rule]) -> None:
        self.roles = list(dict.fromkeys(role for kind in kinds for role in kind.roles))
        self._kinds, self._of_team = kinds, [kind for kind in kinds for _ in range(kind.teams)]
        self._columns: dict[_Column, int] = {}
        self._tests: list[tuple[int, ...]] = []
        self._limits: list[tuple[float, ...]] = []
        self._stride, self._state_width = COLUMNS, 0
        ways = [(at, way) for at, rule in enumerate(rules) for way in self._ways(rule, math.inf)]
        lasting = [rule for rule in rules if rule.until_s is None]
        self._keys = [self._column(rule.same, "value") for rule in lasting if rule.same]
        self.needs = self._needs(lasting)
        needs_at = COSTS + len(kinds) - 1
        self.conditions = Conditions(
            np.array(self._tests, np.int64).reshape(-1, STATE + 1),
            np.array(self._limits, np.float64).reshape(-1, UNTIL_S + 1),
            np.array(ways, np.int64).reshape(-1, 2),
            np.repeat(np.arange(len(kinds)), [kind.teams for kind in kinds]),
            np.array([self._seats(kind) for kind in kinds], np.int16),
            needs_at,
            needs_at + 1 + len(self.needs),
            self._stride,
            self._state_width,
            any(test[KIND] in (MEAN, MAX) for test in self._tests),
        )

    def place_of(self, attribute: str) -> int:
        """Returns where in a ticket its first member's value for a `same` rule is."""
        return self.conditions.members_at + self._columns[_Column(attribute, "value")]

    def packed(self, members: tuple[Wishes, ...], kinds: list[int]) -> tuple[list[float], float]:
        """Returns a ticket's numbers, and a key that it shares with all that it could ever meet.

        It may join these `kinds` of team. Raises `Invalid` for an attribute of the wrong type.
        """
        numbers: list[float] = [sum(1 << kind for kind in kinds)]
        for kind in range(len(self._kinds)):
            numbers.append(sum(one.sides.index(kind) for one in members if kind in one.sides))
        numbers += [sum(map(need.is_met_by, members)) for need in self.needs]
        items: list[float] = []
        items_at = len(numbers) + self._stride * len(members)
        for attributes, roles, _ in members:
            numbers += sum(1 << role for role in roles) or -1, roles[0] if roles else -1
            for column in self._columns:
                value = attributes.get(column.attribute)
                if column.form == "list":
                    numbers.append(items_at + len(items))
                    items += sorted(set(map(code_of, as_list(value))))
                    numbers.append(items_at + len(items))
                else:
                    numbers.append(_number(column, value))
        key = sum(numbers[self.conditions.members_at + at] * (at + 0.5) for at in self._keys)
        return numbers + items, key

    def _ways(self, rule: Rule, until_s: float) -> list[int]:
        until_s = min(until_s, math.inf if rule.until_s is None else rule.until_s)
        if not rule.parts:
            return [self._add_tests(rule, until_s)]
        parts = [self._ways(part, until_s) for part in rule.parts]
        if rule.any:
            return [way for ways in parts for way in ways]
        return list(map(sum, product(*parts)))

    def _add_tests(self, rule: Rule, until_s: float) -> int:
        """Returns their mask. Each step of a `within` is a test that ends as the next begins."""
        kind, column, other = self._test_of(rule)
        low = int(kind == SHARE) if rule.at_least is None else rule.at_least
        sides = sum(1 << at for at, it in enumerate(self._kinds) if rule.side in (None, it.side))
        is_per_team = rule.per == "team" or bool(rule.balance or rule.side)
        most = 0 if rule.same else math.inf if rule.at_most is None else rule.at_most
        steps, first = rule.within or [[0, most]], len(self._tests)
        for (_, high), (next_s, _) in zip(steps, [*steps[1:], [math.inf, 0]], strict=True):
            self._tests.append((kind, column, other, is_per_team, sides, self._state_width))
            self._limits.append((low, high, min(until_s, next_s)))
            self._state_width += 1 + MAX_LISTED if kind == SHARE else 2
        return (1 << len(self._tests)) - (1 << first)

    def _test_of(self, rule: Rule) -> tuple[int, int, int]:
        """Returns the kind of a simple rule's tests, and the columns that they read."""
        column = partial(self._column, rule.attribute)
        match rule.kind:
            case "same":
                return SPAN, column("value"), 0
            case "within":
                return SPAN, column("number"), 0
            case "share":
                return SHARE, column("list"), 0
            case "each" if rule.in_:
                return EACH_IN, column("single"), self._column(rule.in_, "list")
            case "each":
                return (
                    EACH_AT_LEAST,
                    column("number"),
                    self._column(str(rule.no_less_than), "number"),
                )
            case "distinct":
                return DISTINCT, column("value"), 0
            case "count":
                return COUNT, column("is", rule.is_), 0
            case _ if rule.by == "max":
                return LARGEST_PARTY if rule.balance == "party_size" else MAX, column("number"), 0
            case _:
                return MEAN, column("number"), 0

    def _column(self, attribute: str, form: str, wanted: Any = None) -> int:
        if (column := _Column(attribute, form, wanted)) not in self._columns:
            self._columns[column] = self._stride
            self._stride += 2 if form == "list" else 1
        return self._columns[column]

    def _seats(self, kind: TeamKind) -> list[int]:
        seats = [0 if kind.roles else UNLIMITED]
        for role in self.roles:
            seats += [without + kind.roles.get(role, 0) for without in seats]
        return seats

    def _needs(self, lasting: list[Rule]) -> list[Need]:
        needs = [
            Need(f"the role {role!r}", partial(self._in_role, role), partial(_takes_role, at), role)
            for at, role in enumerate(self.roles)
        ]
        for at, kind in enumerate(self._kinds if len(self._kinds) > 1 else ()):
            demand = partial(self._on_side, kind)
            needs.append(
                Need(f"the side {kind.side!r}", demand, partial(_takes_side, at), kind.side)
            )
        for rule in lasting:
            if rule.count and rule.at_least:
                demand = partial(_counted, rule)
                needs.append(Need(f"the rule {rule}", demand, partial(_counts, rule)))
        return needs

    def _in_role(self, role: str, shape: Shape) -> int:
        """A team that is short of players may lack any of its roles."""
        teams = zip(self._of_team, shape, strict=True)
        return sum(max(kind.roles.get(role, 0) - (kind.most - size), 0) for kind, size in teams)

    def _on_side(self, side: TeamKind, shape: Shape) -> int:
        return sum(size for kind, size in zip(self._of_team, shape, strict=True) if kind is side)


def _takes_role(role: int, member: Wishes) -> bool:
    return role in member.roles or not member.roles


def _takes_side(side: int, member: Wishes) -> bool:
    return side in member.sides or not member.sides


def _counts(rule: Rule, member: Wishes) -> bool:
    return rule.is_ in as_list(member.attributes.get(rule.attribute))


def _counted(rule: Rule, shape: Shape) -> int:
    return (rule.at_least or 0) * (sum(map(bool, shape)) if rule.per == "team" else 1)


def _number(column: _Column, value: Any) -> float:
    if column.form == "is":
        return column.wanted in as_list(value)
    if column.form == "number" and isinstance(value, str | list):
        raise Invalid(f"attributes.{column.attribute}: a rule needs it to be a number")
    if column.form == "single" and isinstance(value, list):
        raise Invalid(f"attributes.{column.attribute}: a rule needs it to be one value, not a list")
    return code_of(comparable(value))


@lru_cache(2**16)
def code_of(value: float | str | frozenset[str] | None) -> float:
    """Returns a number as it is, and NaN for none. Text gets a hash that is above any number."""
    if value is None or isinstance(value, float | int):
        return math.nan if value is None else value
    text = repr(value if isinstance(value, str) else sorted(value))
    return float(2**52 + (int.from_bytes(blake2b(text.encode(), digest_size=7).digest()) >> 4))
