"""Simulates each mode of `examples/flexmatch`, and checks every match with the plain checker."""

import json
import random
import tomllib

import pytest

from support.checker import check
from support.deployment import ROOT

RULES = ROOT / "examples" / "flexmatch" / "ladderlog.toml"
MODES = tomllib.loads(RULES.read_text())["games"]["flex"]["modes"]
MAPS, HEROES = ["dust", "mill", "port"], ["knight", "mage", "rogue", "medic"]


def pings(rng, most):
    return {"pings": {"east": rng.uniform(10, most), "west": rng.uniform(10, 2 * most)}}


def has(**attributes):
    return {"attributes": attributes}


def soldier(rng, leagues, skills):
    wishes = {"map": rng.choice(MAPS[:2]), "game_mode": rng.choices(["flag", "hill"], [9, 1])[0]}
    return has(league=rng.randint(1, leagues), skill=rng.randint(1, skills), **wishes)


# For each mode: tickets, seconds over which they come, a member, and sizes that must be seen.
SCENARIOS = {
    "even-teams": (200, 20, lambda rng: has(skill=rng.expovariate(1 / 80)), {10}),
    "hunt": (
        80,
        300,
        lambda rng: (
            has(skill=rng.randint(5, 60), wanted_skill=rng.randint(1, 25))
            | {"sides": rng.choices([["monster"], ["hunters"]], [1, 3])[0]}
        ),
        {5, 6},
    ),
    "three-teams": (
        200,
        12,
        lambda rng: (
            has(skill=rng.randint(1, 60), character=rng.choice([*HEROES, "medic", "medic"]))
            | pings(rng, 140)
        ),
        {9, 10},
    ),
    "best-fit": (
        150,
        30,
        lambda rng: has(
            experience=rng.randint(0, 100),
            modes=rng.sample(["deathmatch", "coop", "race"], 2),
            maps=(maps := rng.sample(MAPS, 2)),
            favourite_map=maps[0],
        ),
        {4},
    ),
    "chosen-opponents": (
        90,
        30,
        lambda rng: has(character=rng.choice(HEROES), opponents=rng.sample(HEROES, 2)),
        {3},
    ),
    "mirrorless": (
        80,
        30,
        lambda rng: has(map=rng.randint(1, 4), character=rng.randint(1, 3)),
        {2},
    ),
    "crowd": (520, 4, lambda rng: {"rating": rng.gauss(1500, 20)} | pings(rng, 190), set()),
    "great-hunt": (
        290,
        2,
        lambda rng: (
            {"rating": rng.gauss(1500, 15), "sides": [rng.choice(["monsters"] + ["hunters"] * 19)]}
            | pings(rng, 100)
        ),
        set(),
    ),
    "war": (1100, 5, lambda rng: soldier(rng, 3, 30), {200}),
    "either": (300, 6, lambda rng: soldier(rng, 6, 90), {20}),
    "blocks": (
        100,
        10,
        lambda rng: {"blocked": [f"p{rng.randrange(100)}" for _ in range(4)]},
        {10},
    ),
}


def test_the_example_has_the_eleven_scenarios():
    assert list(MODES) == list(SCENARIOS) and len(MODES) == 11


@pytest.mark.parametrize("mode", MODES)
def test_every_match_of_a_scenario_keeps_its_rules(mode, embedded):
    (count, seconds, member, sizes), rng = SCENARIOS[mode], random.Random(0)
    tickets = {
        f"t{at}": {"at": round(at * seconds / count, 3), "ticket_id": f"t{at}", "mode": mode}
        | {"members": [{"player_id": f"p{at}", **member(rng)}]}
        for at in range(count)
    }
    (file := embedded.folder / "tickets.jsonl").write_text(
        "\n".join(map(json.dumps, tickets.values()))
    )
    rows = embedded.client.simulate("flex", file, rules=RULES).decisions
    matches = [row for row in rows if row["state"] == "matched"]
    for row in matches:
        check(row, MODES[mode], tickets)
    assert sorted(one for row in rows for one in row["tickets"]) == sorted(tickets)
    assert sum(len(row["tickets"]) for row in matches) > 0.6 * count
    assert sizes <= {len(row["tickets"]) for row in matches}
