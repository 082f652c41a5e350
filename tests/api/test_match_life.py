"""A match's whole life over HTTP."""

import subprocess
import sys
import time
from contextlib import suppress

import pytest

from ladderlog import NotFound
from ladderlog.runtime.clock import now_ms
from ladderlog.supervision.runner import is_running
from support.build import player
from support.deployment import ROOT, eventually
from support.http import KEY_LIST, KEYS, bearer, ok, refusal, result, serve

RULES = """
[games.arena]
boards.skill.by = "rating"
[games.arena.modes.pairs]
teams = 2
roles = { tank = 1, healer = 1 }
rating.system = "elo"
[games.arena.modes.pairs.matchmaking]
accept_s = 60
allocate = "external"
rematch_after_s = 0
presence_s = 600
rules = [{ same = "build", server = true }, { share = "maps" }]
"""
DUELS = "[games.arena]\nboards.table.by = 'points'\nmodes.duel.teams = 2\n"
GATEWAY, SERVER, OPERATOR = map(bearer, ("gateway", "server", "operator"))


class Game:
    def __init__(self, site, rules, monkeypatch):
        monkeypatch.setenv("LADDERLOG_KEYS", f"{KEY_LIST},server=na-*:key-of-another-fleet")
        site.rules(rules)
        self.api = serve(site)
        site.start("run")
        eventually(lambda: is_running(site.deployment, "matchmake"), 150)

    def post(self, path, role=GATEWAY, **body):
        return self.api.post(f"/v1/{path}", json=body or None, headers=role)

    def get(self, path, role=GATEWAY):
        return ok(self.api.get(f"/v1/{path}", headers=role))

    def queue(self, ticket_id, **member):
        members = [{"player_id": ticket_id.partition("/")[0], **member}]
        return ok(self.post("matchmaking/queue", ticket_id=ticket_id, members=members))

    def news(self, ticket_id, wait=60):
        return self.get(f"matchmaking/tickets/{ticket_id}?wait={wait}")

    def assigned(self, server_id, start=0):
        return self.get(f"servers/{server_id}/matches?start={start}&wait=60", SERVER)


def test_queue_dodge_accept_allocate_leave_refill_report_and_requeue(new_site, monkeypatch):
    site = new_site("kafka", "redis")
    game = Game(site, RULES, monkeypatch)

    def queue(ticket_id, role):
        attributes = {"build": "1.4", "maps": ["mill", ticket_id], "level": 7}
        return game.queue(ticket_id, roles=[role], attributes=attributes)

    def accept_all(*ticket_ids):
        for one in ticket_ids:
            assert game.news(one)["state"] == "proposed"
            state = ok(game.post(f"matchmaking/tickets/{one}/accept"))["state"]
            assert state == "accepted" or one == ticket_ids[-1]

    for ticket_id, role in {"ann": "tank", "bob": "tank", "cy": "healer"}.items():
        queue(ticket_id, role)
    assert "4 players are needed" in game.get("explanations/tickets/ann")["reason"]
    queue("dodger", "healer")
    dodged = game.news("ann")["match_id"]
    assert game.get(f"matches/{dodged}")["state"] == "proposed"
    assert ok(game.post("matchmaking/tickets/ann/accept"))["state"] == "accepted"
    assert ok(game.post("matchmaking/tickets/dodger/decline"))["state"] == "cancelled"
    assert game.news("ann", 0)["state"] == "waiting"
    assert game.get(f"matches/{dodged}")["state"] == "aborted"
    assert "locked out for" in queue("dodger/2", "healer")["reason"]

    command = sys.executable, ROOT / "examples/allocator/allocator.py", str(game.api.base_url)
    allocator = subprocess.Popen(command, env={"ALLOCATOR_KEY": KEYS["server"]})
    try:
        queue("dee", "healer")
        accept_all("ann", "bob", "cy", "dee")
        ticket = game.news("ann")
    finally:
        allocator.kill()
        allocator.wait()
    match_id, first = ticket["match_id"], game.assigned(ticket["server"])
    (made,) = first["matches"]
    assert (ticket["state"], ticket["address"]) == ("matched", f"{match_id}.example:7777")
    assert made["attributes"] == {"build": "1.4", "maps": ["mill"]}
    members = {one["player_id"]: one for party in made["parties"] for one in party["members"]}
    assert (members["cy"]["role"], members["cy"]["rating"]) == ("healer", 1500)
    assert members["cy"]["attributes"]["level"] == 7

    def change(what, role=SERVER, **body):
        return game.post(f"matches/{match_id}/{what}", role, **body)

    assert refusal(change("assign", server_id="other")) == (409, "server_id")

    stranger = {"Authorization": "Bearer key-of-another-fleet"}
    assert refusal(change("abort", stranger)) == (403, "match_id")
    assert refusal(change("leave", player_ids=["eve"])) == (400, "player_ids")
    assert ok(change("leave", player_ids=["cy"]))["gone"] == ["cy"]
    assert ok(change("refill"))["vacant"] == ["cy"]
    queue("ann/2", "tank")  # too early
    queue("sub", "healer")
    (refilled,) = game.assigned(ticket["server"], first["next"])["matches"]
    assert refilled["match_token"] != made["match_token"] and refilled["replaced"] == ["cy"]
    assert game.news("sub")["address"] == ticket["address"]
    assert f"still in match {match_id}" in game.get("explanations/tickets/ann/2")["reason"]

    ours = next(team for team in refilled["teams"] if "ann" in team)
    scores = [(who, int(who in ours)) for team in refilled["teams"] for who in team]
    body = result(*scores, ("cy", 0), match_token=refilled["match_token"])
    assert refusal(change("result", **body | {"match_token": made["match_token"]}))[0] == 403
    for ticket_id, role in {"bob/2": "tank", "dee/2": "healer", "sub/2": "healer"}.items():
        queue(ticket_id, role)
    assert ok(change("result?wait=true", **body))["state"] == "accepted"
    ratings = {who: float(score) for _, who, score in site.table("arena:all:global")}
    assert (ratings["ann"], ratings["bob"], ratings["cy"]) == (1516, 1484, 1484)
    parties = game.get(f"matches/{game.news('ann/2')['match_id']}")["parties"]
    assert {
        it["player_id"]: it["rating"] for one in parties for it in one["members"]
    }.items() <= ratings.items()

    changes = game.get("matchmaking/feed")["changes"]
    assert [one["state"] for one in changes if one.get("ticket_id") == "ann"] == [
        *("proposed", "accepted", "waiting"),
        *("proposed", "accepted", "allocating", "matched"),
    ]
    states = [
        one["state"] for one in changes if (one["kind"], one.get("match_id")) == ("match", match_id)
    ]
    assert list(dict.fromkeys(states)) == ["proposed", "allocating", "live", "ended"]
    assert [one["player_id"] for one in changes if one["kind"] == "lockout"] == ["dodger"]
    assert "ll1." not in str(changes)
    assert len(game.get("matchmaking/feed", SERVER)["changes"]) == 1
    history = game.get(f"explanations/matches/{match_id}", OPERATOR)["making"]["history"]
    assert [one["event"] for one in history][-5:] == ["live", "left", "left", "refilled", "ended"]
    assert site.json("verify", "arena")["ok"] and not site.rejects()


@pytest.mark.long
def test_an_aborted_match_rates_no_one_and_names_no_dead_server(embedded, monkeypatch):
    game = Game(embedded, DUELS, monkeypatch)

    def made(server_id, seconds, *players):
        ok(game.post("servers", SERVER, server_id=server_id, capacity=2, seconds=seconds))
        for one in players:
            game.queue(one)
        (match,) = game.assigned(server_id)["matches"]
        scores = [player(who, at) for at, who in enumerate(players)]
        proof = {
            "match_id": match["match_id"],
            "server_id": server_id,
            "token": match["match_token"],
        }
        return proof | {"participants": scores, "ended_at": now_ms()}

    def state(report):
        return game.get(f"matches/{report['match_id']}")["state"]

    in_time, too_late = made("dies", 6, "a", "b"), made("dies too", 6, "c", "d")
    voided, by_hand = made("dies as well", 6, "g", "h"), made("lives", 600, "e", "f")
    start = game.assigned("lives")["next"]
    aborted = embedded.json("abort", "arena", by_hand["match_id"], "--reason=A bug")
    assert aborted["state"] == "aborted"
    reply = game.post(
        f"matches/{by_hand['match_id']}/result",
        SERVER,
        **result(("e", 1), ("f", 0), match_token=by_hand["token"]),
    )
    assert ok(reply)["state"] == "aborted"
    assert game.assigned("lives", start)["aborted"] == [by_hand["match_id"]]
    eventually(lambda: state(in_time) == state(too_late) == state(voided) == "aborted")
    assert eventually(lambda: _void(embedded, voided)) == 1
    ticket = game.news("a")
    assert (ticket["match_state"], ticket["server"], ticket["address"]) == ("aborted", None, None)
    embedded.client.report("arena", [in_time, voided, too_late | {"ended_at": now_ms()}])
    embedded.run("run", "--until-idle")
    assert [who for _, who, _ in embedded.table("arena:all:global")] == ["b", "a"]
    (void,) = (one for one in embedded.json("changes", "arena")["changes"] if "A bug" in str(one))
    embedded.run("revert", "arena", "--offset", void["offset"], "--reason=The wrong match")
    assert {who for _, who, _ in embedded.table("arena:all:global")} == set("abef")
    assert len(made("lives", 600, "c/2", "e/2")) and embedded.json("verify", "arena")["ok"]


def _void(site, report):
    """The matchmaker's own void follows its abort by a moment."""
    with suppress(NotFound):
        return site.client.void("arena", report["match_id"], reason="A cheat").voided


@pytest.mark.long
def test_a_long_poll_counts_as_a_heartbeat(embedded, monkeypatch):
    game = Game(embedded, DUELS + "modes.duel.matchmaking.presence_s = 3", monkeypatch)
    ok(game.post("servers", SERVER, server_id="s", capacity=10, seconds=600))
    game.queue("silent")
    time.sleep(3.5)
    game.queue("polling")
    assert game.news("polling", wait=5)["state"] == "waiting"
    game.queue("new")
    assert sorted(game.news("new")["players"]) == ["new", "polling"]


def test_a_receipt_tells_of_a_conflict_and_a_late_result_overlaps_nothing(embedded):
    embedded.rules("[games.arena]\ntokens = false")
    api, now = serve(embedded), now_ms()

    def state(match_id, *scores, **more):
        reply = api.post(f"/v1/matches/{match_id}/result?wait=true", json=result(*scores, **more))
        return ok(reply)["state"]

    def lasting(seconds):
        return {"started_at": now - 1000 * seconds, "ended_at": now}

    assert state("next", ("ann", 1), ("cy", 0), **lasting(300)) == "accepted"
    assert state("late", ("ann", 1), ("bob", 0), started_at=now - 600_000) == "accepted"
    assert state("after", ("bob", 1), ("dee", 0), **lasting(200)) == "accepted"
    assert state("both", ("cy", 1), ("eve", 0), **lasting(200)) == "held"
    for _ in range(2):
        assert state("late", ("ann", 0), ("bob", 1), started_at=now - 600_000) == "conflict"
        assert state("late", ("ann", 1), ("bob", 0), started_at=now - 600_000) == "accepted"
