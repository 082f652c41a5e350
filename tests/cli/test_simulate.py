import json

import pytest

RULES = """
[games.arena.modes]
duel = { teams = 2, rating.system = "elo" }
fives = { teams = 2, team_size = 5, rating.system = "trueskill" }
royale = { teams = 25, team_size = 4, rating.system = "openskill" }
"""


def solo(at, name, rating=1500, **more):
    return {
        "at": at,
        "ticket_id": name,
        "mode": "duel",
        "members": [{"player_id": name, "rating": rating, **more}],
    }


def write(site, *lines):
    site.rules(RULES)
    return site.write(
        "t.jsonl", "\n".join(one if isinstance(one, str) else json.dumps(one) for one in lines)
    )


def outcomes(site, *lines):
    found = site.json("simulate", "arena", "--tickets", write(site, *lines), "--match-seconds=20")
    return [
        (one["at"], one["state"], one.get("teams") or one["tickets"]) for one in found["decisions"]
    ]


def test_a_ticket_file_runs_until_no_ticket_waits(embedded):
    lines = [
        solo(0, "ann"),
        solo(0, "bob"),
        {"at": 4, "cancel": "cy"},
        solo(1, "cy", 900),
        solo(0, "di", 3000),
    ]
    lines += [{"at": 9, "cancel": "ann"}, solo(86_400, "x", float("nan"))]
    assert outcomes(embedded, *lines) == [
        (0.5, "matched", [["ann"], ["bob"]]),
        (4.5, "cancelled", ["cy"]),
        (300, "expired", ["di"]),
        (86_400.5, "refused", ["x"]),
    ]
    assert not embedded.given["data"].exists()


def test_a_file_can_silence_players(embedded):
    lines = [{"at": 0, "silent": "a"}, solo(1, "a"), solo(1, "b", present=False), solo(1, "c")]
    assert outcomes(embedded, *lines, {"at": 100, "heartbeat": "b"}) == [
        (100.5, "matched", [["b"], ["c"]]),
        (301, "expired", ["a"]),
    ]


def test_a_file_can_limit_the_servers(embedded):
    server = {"at": 0, "server": {"server_id": "s", "capacity": 2}}
    found = outcomes(embedded, server, *(solo(0, name) for name in "abcd"))
    assert [at for at, *_ in found] == [0.5, 20.5]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "line 2: it is not a JSON object"),
        ({"ticket_id": "a"}, "line 2, at: field required"),
        (solo(0, "a", "high"), "line 2, members.0.rating: input should be a valid number"),
        ({"at": 0, "ticket_id": "a", "members": ["a"]}, "members.0: input should be an object"),
        ({"at": 0, "cancle": "a"}, "line 2, cancle: extra inputs"),
        ({"at": 0}, "line 2: it should be one ticket"),
        (
            {"at": 0, "server": {"server_id": "s", "capacity": 2, "region": "x"}},
            "line 2: unknown region",
        ),
    ],
)
def test_a_bad_line_is_named(embedded, line, message):
    assert message in embedded.error(
        "simulate", "arena", "--tickets", write(embedded, solo(0, "z"), line)
    )


@pytest.mark.parametrize("mode", ["fives", pytest.param("royale", marks=pytest.mark.long)])
@pytest.mark.long
def test_a_made_up_crowd_is_summed_up_by_party_size_and_skill(embedded, mode):
    def summary(*flags):
        rows = embedded.json(
            "simulate", "arena", "--rate=20", "--seconds=60", "--mode", mode, *flags
        )["summary"]
        return {row.pop("group").removeprefix(f"{mode}, "): row for row in rows}

    embedded.rules(RULES)
    usual = summary()
    assert usual == summary() != summary("--seed=1")
    assert usual["all"]["tickets"] == usual["all"]["matched"] + usual["all"]["expired"] > 1000
    assert usual["all"]["tickets"] == sum(
        row["tickets"] for name, row in usual.items() if "parties" in name
    )
    assert usual["skill: middle"]["p95_wait_s"] < usual["skill: highest fifth"]["p95_wait_s"]
    loose = embedded.write("loose.toml", RULES.replace(" }", ", matchmaking.window = 6 }"))
    other = summary("--rules", loose)["all"]
    assert other["median_wait_s"] < usual["all"]["median_wait_s"]
    assert other["mean_spread"] > usual["all"]["mean_spread"]
