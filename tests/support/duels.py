"""Many duels, and the ladder that they must give."""

import random

from support.build import duel, ladder_of, rules, tables
from support.deployment import eventually

RULES = 'tokens = false\nmodes.duel.rating.system = "elo"\nboards.skill.by = "rating"'
BOARD = "arena:all:global"


def duels(count):
    rng, players = random.Random(0), [f"p{at}" for at in range(200)]
    return [duel(f"m{at}", rng.randrange(10**6), *rng.sample(players, 2)) for at in range(count)]


def await_ladder_of(site, matches, game="arena"):
    expected = tables(ladder_of(rules(RULES), *matches))["all:global:skill"]
    with site.api() as api:
        eventually(lambda: api.top(f"{game}:all:global", None).entries == expected)
