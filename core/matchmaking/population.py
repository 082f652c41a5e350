"""Makes up a crowd of players who queue, for simulations and benchmarks."""

import random
from collections.abc import Iterator
from itertools import count

from .policy import Policy
from .records import Member, Request, TicketRequest


def population(
    game: str, policy: Policy, per_s: float, seconds: float, seed: int
) -> Iterator[Request]:
    """Yields tickets at random times. Skill is normal, with a deviation like 300 Elo points.

    Where teams have room, 60% come alone, and each larger party is half as common. All set `fill`.
    A player's favourite role is drawn by its seats, and half of them draw a second.
    """
    rng, time_s, sizes = random.Random(seed), 0.0, range(1, policy.team_size + 1)
    weights = [3 if size == 1 else 2 ** (2 - size) for size in sizes]
    for number in count():
        if (time_s := time_s + rng.expovariate(per_s)) >= seconds:
            return
        skill = rng.gauss(policy.ratings.value, 300 * policy.scale)
        (size,) = rng.choices(sizes, weights)
        members = [
            Member(
                player_id=f"p{number}.{seat}",
                rating=rng.gauss(skill, 50 * policy.scale),
                uncertainty=None,
                pings={},
                blocked=[],
                attributes={},
                roles=roles,
                sides=[],
            )
            for seat, roles in enumerate(_party_roles(rng, policy, size))
        ]
        region = rng.choice(policy.regions[1:] or policy.regions)
        ticket = TicketRequest(
            ticket_id=f"t{number}",
            mode=policy.mode,
            region=region,
            party_id=None,
            fill=True,
            members=members,
        )
        yield Request(game, "ticket", ticket, number, int(time_s * 1000))


def _party_roles(rng: random.Random, policy: Policy, size: int) -> list[list[str]]:
    """Returns each member's roles, such that the party fits the largest team."""
    kind = max(policy.kinds, key=lambda kind: kind.most)
    if not kind.roles:
        return [[] for _ in range(size)]
    favourites = rng.sample(list(kind.roles), size, counts=kind.roles.values())
    return [[one, *rng.sample(list(kind.roles), rng.randrange(2))] for one in favourites]
