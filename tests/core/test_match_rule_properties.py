"""Random rules against the plain checker, and thin pools against an exact solver."""

import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from ladderlog.core.matchmaking.records import Request, tickets_of
from ladderlog.core.matchmaking.simulation import World, simulate
from ladderlog.core.rules import Rules
from ladderlog.ops.matchmaking.simulate import decision_row
from support.checker import check, has_roles, keeps, players_of
from support.deployment import first_few
from support.lobby import Lobby, member, ticket

FIVES = {"tank": 1, "support": 2, "damage": 2}
THREES = {"tank": 1, "support": 1, "damage": 1}
RULES = [
    {"same": "build"},
    {"share": "maps", "at_least": 1, "until_s": 20},
    {"each": "platform", "in": "accepts"},
    {"within": [[0, 10], [10, 25]], "of": "level"},
    {"distinct": "hero", "per": "team"},
    {"count": "class", "is": "medic", "at_most": 1, "per": "team"},
    {"count": "class", "is": "scout", "at_least": 1},
    {"balance": "party_size", "by": "max", "within": 1},
    {"balance": "level", "within": [[0, 1], [15, 4]]},
    {"any": [{"same": "platform"}, {"all": [{"same": "wish"}, {"balance": "level", "within": 3}]}]},
]
MODES = [
    {"teams": 2, "roles": FIVES},
    {"teams": 3, "roles": THREES},
    {"teams": 2, "team_size": [2, 4]},
    {"teams": 2, "team_size": 8},
    {"sides": {"monster": 1, "hunters": {"size": [2, 3], "roles": THREES}}},
]


def random_ticket(rng, name, size, mode, skill):
    level, platform = rng.randint(1, 20), rng.choice(["pc", "pc", "box"])
    shared = {"build": rng.choices("12", [9, 1])[0], "maps": rng.sample("abcd", rng.randint(2, 4))}
    shared |= {"platform": platform, "accepts": rng.choices([["pc", "box"], [platform]], [6, 1])[0]}
    shared["wish"], sides = rng.choice("xxxy"), rng.sample(["monster", "hunters"], 2 * (size == 1))
    members = [
        member(
            f"{name}.{seat}",
            float(skill),
            roles=rng.sample(list(FIVES), rng.choice([0, 1, 1, 2, 2])),
            sides=sides[: rng.randrange(3)] if "sides" in mode else [],
            attributes=shared
            | {"level": float(level + rng.randrange(3)), "hero": str(rng.randrange(20))}
            | {"class": rng.choice(["medic", "scout", "scout", *"abcd"])},
        )
        for seat in range(size)
    ]
    return ticket(name, *members, fill=True)


@pytest.mark.parametrize("seed", first_few(15, range(300)))
def test_every_match_keeps_its_random_rules(seed):
    rng, mode = random.Random(seed), MODES[seed % len(MODES)]
    settings = {"rules": rng.sample(RULES, rng.randint(1, 4)), "expire_s": 40}
    settings |= rng.choice([{}, {"bots_after_s": 25}, {"uneven": True}, {"accept_s": 5}])
    mode, tickets = mode | {"rating": {"system": "elo"}, "matchmaking": settings}, {}
    for at in range(150):
        one = random_ticket(rng, f"t{at}", rng.choice([1, 1, 1, 2, 3]), mode, rng.gauss(1500, 40))
        tickets[one["ticket_id"]] = one | {"at": at / 8}
    requests = (
        Request("it", "ticket", one, at, at * 125) for at, one in enumerate(tickets.values())
    )
    decisions = simulate("it", Rules.model_validate({"modes": {"it": mode}}), requests, World())[0]
    matches = [decision_row(one) for one in decisions if one.kind == "matched"]
    for row in matches:
        check(row, mode, tickets)
    ended = Counter(one["ticket_id"] for decision in decisions for one in tickets_of(decision))
    assert matches and ended == Counter(list(tickets))


def all_matches(tickets, mode):
    """By trying every pair of teams. Each match is a set of the tickets' numbers."""
    size, rules = sum(mode["roles"].values()), mode["matchmaking"]["rules"]
    players = [players_of(one, mode) for one in tickets]
    ratings = [one["members"][0]["rating"] for one in tickets]

    def may_meet(*teams):
        rated = [ratings[at] for some in teams for at in some]
        sides = [[one for at in some for one in players[at]] for some in teams]
        whole = (one for one in rules if len(teams) == 2 or "at_least" not in one or "share" in one)
        return max(rated) - min(rated) <= 100 and all(keeps(one, sides, 0) for one in whole)

    teams = [
        some
        for count in range(1, size + 1)
        for some in combinations(range(len(tickets)), count)
        if sum(len(players[at]) for at in some) == size and may_meet(some)
        if has_roles([one for at in some for one in players[at]], mode["roles"])
    ]
    found = set()
    for one, other in combinations(teams, 2):
        both = frozenset(one + other)
        if len(both) == len(one + other) and both not in found and may_meet(one, other):
            found.add(both)
    return found


def most_matches(matches):
    """Lists every set of tickets that one match can take, then two, and so on. Sets are bits."""
    masks, taken, most = [sum(1 << at for at in one) for one in matches], np.zeros(1, int), 0
    while more := {it for one in masks for it in (taken[taken & one == 0] | one).tolist()}:
        taken, most = np.array(list(more)), most + 1
    return most


def thin_pool(rng, roles, count):
    mode = {"roles": roles, "matchmaking": {"rules": rng.sample(RULES, 3)}}
    table = ", ".join(f"{role} = {seats}" for role, seats in roles.items())
    lobby = Lobby(mode=f"teams = 2\nroles = {{ {table} }}", like_parties_s=0, **mode["matchmaking"])
    sizes = (rng.choice([1, 1, 1, 2, 2, 3]) for _ in range(count))
    tickets = [
        random_ticket(rng, f"t{at}", it, mode, round(rng.gauss(1500, 25)))
        for at, it in enumerate(sizes)
    ]
    lobby.queue(*tickets)
    return lobby, mode, [one for one in tickets if one["ticket_id"] in lobby.matchmaker.waiting]


@pytest.mark.parametrize(
    ("roles", "count", "pools"),
    first_few(1, [(THREES, 14, 60), (FIVES, 15, 40), (THREES, 18, 150), (FIVES, 17, 60)]),
)
def test_in_thin_pools_it_makes_nearly_all_that_an_exact_solver_can(roles, count, pools):
    rng, made = random.Random(0), Counter()
    for _ in range(pools):
        lobby, mode, tickets = thin_pool(rng, roles, count)
        possible = all_matches(tickets, mode)
        ours = [match for _ in range(4) for match in lobby.tick()]
        left = {
            at for at, one in enumerate(tickets) if one["ticket_id"] in lobby.matchmaker.waiting
        }
        assert not any(match <= left for match in possible), "some could still be matched"
        exact = most_matches(possible)
        assert len(ours) <= exact
        made.update(ours=len(ours), exact=exact)
    print(made)
    assert made["exact"] >= pools / 2 and made["ours"] >= 0.95 * made["exact"]


@pytest.mark.parametrize("seed", first_few(1, range(3)))
def test_a_rare_ticket_does_not_starve_in_a_crowd_that_cannot_be_matched(seed):
    """The ten who can play are the newest, and far apart among thousands."""
    rng, rules = random.Random(seed), [{"share": "maps"}]
    lobby = Lobby(mode="teams = 2\nroles = { tank = 1, damage = 4 }", rules=rules)
    for at, (role, wanted) in enumerate(
        [("damage", "a")] * 6000 + [("tank", "b")] * 2 + [("damage", "b")] * 8
    ):
        one = member(f"p{at}", rng.uniform(1460, 1540), roles=[role], attributes={"maps": [wanted]})
        lobby.queue(ticket(f"t{at}", one))
    assert sum(len(lobby.tick()) for _ in range(20)) == 1


def test_the_oldest_ticket_is_not_passed_over_by_a_stream_of_better_fits():
    lobby = Lobby(mode="teams = 2\nroles = { tank = 1, damage = 1 }")
    lobby.queue(ticket("old", member("old", 1590.0, roles=["damage"]))).tick()
    roles = enumerate(["tank", "tank", "damage", "damage"])
    lobby.queue(*(ticket(f"t{at}", member(f"p{at}", roles=[role])) for at, role in roles))
    assert "old" in [one["ticket_id"] for one in lobby.tick()[0]["tickets"]]
