"""Gives out the roles of a team, as near to its members' preferences as can be."""

from functools import lru_cache

Preferences = tuple[int, ...]  # roles by number, the favourite first; none means any
_PASSED_OVER = 1000  # the cost of missing one's favourite, beside 1 for each further step down


def assigned(seats: tuple[int, ...], members: list[Preferences]) -> list[int] | None:
    """Returns each member's role, given the seats of each role; or None if there is no way."""
    order = sorted(range(len(members)), key=members.__getitem__)
    roles = _cheapest(seats, tuple(members[at] for at in order))
    return None if roles is None else [role for _, role in sorted(zip(order, roles, strict=True))]


@lru_cache(2**15)
def _cheapest(seats: tuple[int, ...], members: tuple[Preferences, ...]) -> tuple[int, ...] | None:
    """Seats one member at a time, by the cheapest chain of moves that ends in a free seat."""
    anything = dict.fromkeys(range(len(seats)), 0)
    costs = [{role: at and _PASSED_OVER + at for at, role in enumerate(it)} for it in members]
    costs, roles = [its or anything for its in costs], list[int]()
    for new in range(len(members)):
        chains = {role: (cost, [(new, role)]) for role, cost in costs[new].items()}
        for _ in seats:  # by Bellman and Ford
            for member, held in enumerate(roles):
                for role, cost in costs[member].items() if held in chains else ():
                    total = chains[held][0] + cost - costs[member][held]
                    if role not in chains or total < chains[role][0]:
                        chains[role] = total, [*chains[held][1], (member, role)]
        if not (free := [it for role, it in chains.items() if roles.count(role) < seats[role]]):
            return None
        roles.append(0)
        for member, role in min(free)[1]:
            roles[member] = role
    return tuple(roles)
