"""Reads what the members of a ticket are and want, and refuses a ticket that no match can take."""

import math

from ..errors import Invalid
from .attributes import Team, checked_attributes, holds
from .conditions import Wishes
from .policy import Policy
from .records import Member
from .roles import assigned
from .teams import TeamKind

Packed = tuple[list[float], float]  # as `Compiled.packed` gives it


def wishes_of(member: Member, rating: float, party_size: int, policy: Policy) -> Wishes:
    """A mode without roles ignores a member's, and so does one without sides."""
    attributes = policy.rules.attributes | checked_attributes(member["attributes"])
    for name in policy.built_in:
        attributes[name] = rating if name == "rating" else float(party_size)
    sides = list(policy.settings.sides or ())
    roles = _numbers("roles", member["roles"], policy.compiled.roles)
    return Wishes(attributes, roles, _numbers("sides", member["sides"], sides))


def _numbers(field: str, given: list[str], known: list[str]) -> tuple[int, ...]:
    if known and (unknown := [name for name in given if name not in known]):
        raise Invalid(f"{field}: {unknown[0][:100]!r} is not one of {', '.join(known)}")
    return tuple(map(known.index, dict.fromkeys(given))) if known else ()


def packed(members: tuple[Wishes, ...], policy: Policy) -> Packed:
    """Raises `Invalid` if the party fits no team, or by itself breaks a rule that never ends."""
    kinds = [at for at in range(len(policy.kinds)) if takes_side(members, at)]
    if not (kinds := [at for at in kinds if len(members) <= policy.kinds[at].most]):
        raise Invalid("sides: no side has room for the party and suits all its members")
    if not (kinds := [at for at in kinds if _has_roles(members, policy.kinds[at], policy)]):
        raise Invalid("roles: no team has a role for each member of the party")
    numbers = policy.compiled.packed(members, kinds)
    alone = [Team([one.attributes for one in members], spare=math.inf)]
    for rule in policy.rules.rules:
        if not holds(rule, alone, math.inf):
            named = (name for one in rule.simple_rules() for name in one.attributes)
            lacking = [name for name in named if any(name not in one.attributes for one in members)]
            why = f"a member has no attribute {lacking[0]!r}" if lacking else "it breaks it alone"
            raise Invalid(f"no match with this ticket can keep the rule {rule}: {why}")
    return numbers


def takes_side(members: tuple[Wishes, ...], kind: int) -> bool:
    return all(kind in one.sides or not one.sides for one in members)


def _has_roles(members: tuple[Wishes, ...], kind: TeamKind, policy: Policy) -> bool:
    return not kind.roles or given_roles(members, kind.roles, policy) is not None


def given_roles(
    members: tuple[Wishes, ...] | list[Wishes], seats: dict[str, int], policy: Policy
) -> list[str] | None:
    """Returns each member's role, or None if these seats cannot suit them all."""
    names = policy.compiled.roles
    roles = assigned(tuple(seats.get(name, 0) for name in names), [one.roles for one in members])
    return None if roles is None else [names[role] for role in roles]
