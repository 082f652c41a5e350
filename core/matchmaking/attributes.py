"""The attributes of members and servers, and a plain check of the rules over them.

The search has its own, quick form of this check, in `lineup.py`.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

from ..errors import Invalid
from ..match import MAX_ID_LENGTH, MAX_SCORE, checked_id
from .match_rules import BUILT_IN, Attributes, Rule, Value

MAX_ATTRIBUTES, MAX_LISTED = 100, 500  # of one member or server; values in one list


class Team(NamedTuple):
    members: list[Attributes]
    side: str | None = None
    spare: float = 0  # seats that anyone may yet take, or that bots have


def checked_attributes(given: Attributes) -> Attributes:
    if len(given) > MAX_ATTRIBUTES:
        raise Invalid(f"attributes: there are more than {MAX_ATTRIBUTES}")
    for name, value in given.items():
        checked_id("a name in attributes", name)
        if name in BUILT_IN:
            raise Invalid(f"attributes.{name}: it is built in, so it cannot be given")
        if isinstance(value, float | int):
            if not abs(value) <= MAX_SCORE:
                raise Invalid(f"attributes.{name}: {value} is not between -10^15 and 10^15")
        elif len(texts := as_list(value)) > MAX_LISTED:
            raise Invalid(f"attributes.{name}: it lists more than {MAX_LISTED} values")
        elif max(map(len, texts), default=0) > MAX_ID_LENGTH:
            raise Invalid(f"attributes.{name}: a text is longer than {MAX_ID_LENGTH} characters")
    return given


def as_list(value: Value | None) -> list[Any]:
    """A single value counts as a list of one, and a missing one as an empty list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def comparable(value: Value | None) -> Any:
    """Returns a value as `same` and `distinct` compare it: a list's order does not matter."""
    return frozenset(value) if isinstance(value, list) else value


def holds(rule: Rule, teams: Sequence[Team], wait_s: float) -> bool:
    """Tells whether teams keep a rule, or still can. `wait_s` is that of their newest ticket."""
    if rule.until_s is not None and wait_s >= rule.until_s:
        return True
    if rule.parts:
        return (any if rule.any else all)(holds(part, teams, wait_s) for part in rule.parts)
    name, everyone = rule.attribute, [one for team in teams for one in team.members]
    values: list[Any] = [one.get(name) for one in everyone]
    scopes = teams if rule.per == "team" else [Team(everyone, None, sum(t.spare for t in teams))]
    match rule.kind:
        case "same":
            return None not in values and len(set(map(comparable, values))) == 1
        case "within":
            return None not in values and max(values) - min(values) <= rule.limit_at(wait_s)
        case "share":
            return len(shared(values)) >= (1 if rule.at_least is None else rule.at_least)
        case "each":
            return all(_suits(rule, team, one, everyone) for team in teams for one in team.members)
        case "distinct":
            given = ([comparable(one[name]) for one in it.members if name in one] for it in scopes)
            return all(len(set(some)) == len(some) for some in given)
        case "count":
            return all(_is_counted_right(rule, scope) for scope in scopes)
        case _:
            return None not in values and _imbalance(rule, teams) <= rule.limit_at(wait_s)


def shared(values: list[Value | None]) -> list[Any]:
    """Returns what all the lists hold, in the order of the first."""
    first, *others = map(as_list, values)
    common = set(first).intersection(*others)
    return [one for one in dict.fromkeys(first) if one in common]


def shared_attributes(rules: list[Rule], members: list[Attributes]) -> Attributes:
    """Returns what the members have in common, of the attributes of `same` and `share` rules."""
    found: Attributes = {}
    for rule in (one for one in rules if one.same or one.share):
        values: list[Any] = [one.get(rule.attribute) for one in members]
        if rule.same and None not in values and len(set(map(comparable, values))) == 1:
            found[rule.same] = values[0]
        elif rule.share and (common := shared(values)):
            found[rule.share] = common
    return found


def _suits(rule: Rule, team: Team, member: Attributes, everyone: list[Attributes]) -> bool:
    value: Any = member.get(rule.attribute)
    others: list[Any] = [one for one in everyone if one is not member]
    if rule.in_:
        is_whole = value is not None and bool(as_list(member.get(rule.in_)))
        return is_whole and all(value in as_list(one.get(rule.in_)) for one in others)
    wishes = [one[rule.no_less_than] for one in others if rule.no_less_than in one]
    is_exempt = rule.side not in (None, team.side)
    return is_exempt or not wishes or (value is not None and value >= max(wishes))


def _is_counted_right(rule: Rule, scope: Team) -> bool:
    count = sum(rule.is_ in as_list(one.get(rule.attribute)) for one in scope.members)
    most = math.inf if rule.at_most is None else rule.at_most
    return (rule.at_least or 0) - scope.spare <= count <= most


def _imbalance(rule: Rule, teams: Sequence[Team]) -> float:
    combine: Any = max if rule.by == "max" else fmean
    figures = [combine([one[rule.attribute] for one in it.members]) for it in teams if it.members]
    return max(figures) - min(figures) - 1e-9
