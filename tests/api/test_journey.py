"""Matchmaking and results, the whole way over HTTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ladderlog.log.log import REQUESTS, RESULTS
from ladderlog.supervision.runner import is_running
from support.deployment import eventually
from support.http import ARENA, KEY_LIST, bearer, ok, refusal, result, serve

SKILL = "/v1/leaderboards/arena:current:global"


def test_from_a_server_to_a_corrected_rank(site, monkeypatch):
    monkeypatch.setenv(
        "LADDERLOG_KEYS",
        f"{KEY_LIST},server=na-*:key-of-another-fleet,operator=Dee:key-of-dee-the-operator",
    )
    site.rules(ARENA)
    api, gateway, server = serve(site), bearer("gateway"), bearer("server")
    site.start("run")
    eventually(lambda: is_running(site.deployment, "matchmake"))  # or a ticket could fall silent
    lease = {
        "server_id": "eu/1",
        "region": "eu",
        "capacity": 2,
        "address": "10.0.0.1:7777",
        "seconds": 300,
    }
    ok(api.post("/v1/servers", json=lease, headers=server))
    asked = [
        {"mode": "duel", "region": "eu", "party_id": who, "members": [who]}
        for who in ("ann", "bob")
    ]
    first, again = (
        ok(api.post("/v1/matchmaking/queue", json=asked[0], headers=gateway)) for _ in range(2)
    )
    assert first == again and first["state"] == "waiting" and len(site.read(REQUESTS)) == 2
    why = ok(api.get(f"/v1/explanations/tickets/{first['ticket_id']}", headers=gateway))
    assert "only 1 are waiting" in why["reason"]

    with ThreadPoolExecutor() as pool:
        awaited = pool.submit(
            api.get, f"/v1/matchmaking/tickets/{first['ticket_id']}?wait=60", headers=gateway
        )
        assigned = pool.submit(api.get, "/v1/servers/eu%2F1/matches?wait=60", headers=server)
        ok(api.post("/v1/matchmaking/heartbeat", json={"player_ids": ["ann"]}, headers=gateway))
        ok(api.post("/v1/matchmaking/queue", json=asked[1], headers=gateway))
    ticket, (match,) = ok(awaited.result()), ok(assigned.result())["matches"]
    assert (ticket["state"], ticket["server"]) == ("matched", "eu/1")
    assert sorted(ticket["players"]) == ["ann", "bob"]
    lost = ok(
        api.post("/v1/matchmaking/cancel", json={"ticket_id": first["ticket_id"]}, headers=gateway)
    )
    assert lost == ticket

    path, token = f"/v1/matches/{match['match_id']}", match["match_token"]
    stranger = {"Authorization": "Bearer key-of-another-fleet"}
    assert refusal(api.get("/v1/servers/eu%2F1/matches", headers=stranger)) == (403, "server_id")
    true = result(("ann", 3), ("bob", 1), match_token=token)
    for body, headers in [
        (true, stranger),
        (true | {"match_token": token[:-2]}, server),
        (true | {"match_token": None}, server),
        (result(("ann", 3), ("eve", 1), match_token=token), server),
    ]:
        reply = api.post(f"{path}/result", json=body, headers=headers)
        assert refusal(reply) == (403, "match_token")
    reply = api.post("/v1/matches/other/result", json=true, headers=server)
    assert refusal(reply) == (403, "match_token")
    assert site.log.bounds(RESULTS)[1] == 0

    receipts = [
        ok(api.post(f"{path}/result?wait=true", json=true, headers=server)) for _ in range(2)
    ]
    for receipt in receipts:
        told = [
            (one["board"], one["player_id"], one["rank"], one["score"])
            for one in receipt["standings"]
        ]
        assert (receipt["state"], len(told)) == ("accepted", 8)
        assert told[0] == ("arena:all:global:skill", "ann", 1, 1516)
    rank = ok(api.get(f"{SKILL}/rank?player_id=ann", headers=bearer("reader")))
    assert rank.pop("age_s") < 60 and rank == site.json("rank", "arena:all:global", "ann")
    assert site.client.cases("arena") == []
    eventually(lambda: not ok(api.get("/v1/servers/eu%2F1/matches", headers=server))["matches"])

    dee = {"Authorization": "Bearer key-of-dee-the-operator"}
    truth = result(("ann", 0), reason="A typo")
    assert ok(api.get(f"{SKILL}/top", headers=dee))["entries"][0]["player_id"] == "ann"
    preview = ok(api.post(f"{path}/correction", json=truth | {"dry_run": True}, headers=dee))
    assert (preview["impact"]["ratings_moved"], preview["offset"]) == (2, None)
    for count in (1, 0):
        assert ok(api.post(f"{path}/correction", json=truth, headers=dee))["corrected"] == count
    rank = ok(api.get(f"{SKILL}/rank?player_id=ann", headers=bearer("reader")))
    assert (rank["rank"], rank["score"]) == (2, 1484)
    assert ok(api.get(f"{SKILL}/top", headers=dee))["entries"][0]["player_id"] == "bob"

    story = api.get(f"/v1/explanations/matches/{match['match_id']}", headers=dee)
    assert [one["actor"] for one in ok(story)["revisions"]] == [None, "Dee"]
    seen = [
        awaited.result(),
        story,
        api.get(f"/v1/explanations/tickets/{first['ticket_id']}", headers=gateway),
        api.get("/v1/queues", headers=dee),
    ]
    assert not any(token[-20:] in text for text in [site.messages, *(one.text for one in seen)])


@pytest.mark.long
def test_a_ticket_is_refused_or_cancelled_and_another_process_knows_of_it(embedded):
    embedded.rules(ARENA)
    api = serve(embedded)
    embedded.start("run", "matchmake")
    for change, field in [
        ({"members": ["a", "b"]}, "members"),
        ({"members": []}, "members"),
        ({"mode": "chess"}, "mode"),
        ({"region": "mars"}, "region"),
        ({"members": [{"player_id": "a", "rating": "high"}]}, "members.0.rating"),
    ]:
        reply = api.post("/v1/matchmaking/queue", json={"members": ["a"]} | change)
        assert refusal(reply) == (400, field)
    ticket = {"ticket_id": "a/b:{é}", "members": ["ann"]}
    ok(api.post("/v1/matchmaking/queue", json=ticket))
    reply = api.post("/v1/matchmaking/queue", json=ticket | {"members": ["bob"]})
    assert refusal(reply) == (400, "ticket_id")
    other = serve(embedded)
    assert ok(other.get("/v1/matchmaking/tickets/a/b:{é}"))["state"] == "waiting"
    assert refusal(other.get("/v1/matchmaking/tickets/none")) == (404, "ticket_id")
    ok(other.post("/v1/matchmaking/cancel", json={"ticket_id": "a/b:{é}"}))
    assert ok(api.get("/v1/matchmaking/tickets/a%2Fb:{é}?wait=60"))["state"] == "cancelled"
    reply = api.post("/v1/matchmaking/queue", json=ticket | {"members": ["cy"]})
    assert refusal(reply) == (400, "ticket_id")
