"""Reads, limits and operators' changes over HTTP."""

import asyncio
import csv
import json
import time
from urllib.parse import quote

import pytest

from ladderlog.api import reads
from ladderlog.api.reads import Reads
from support.deployment import eventually
from support.http import ARENA, ok, refusal, result, serve
from support.season import MARCH, begin

OPEN = ARENA.replace("[games.arena]", "[games.arena]\ntokens = false")
BOARD = "/v1/leaderboards/arena:all:global:table"
ODD = ["a/b", "x:y", "{z}", "Zoë", "=cmd()", "50%", "a b?c#d"]


def test_reads_are_those_of_the_commands(site):
    api, path = serve(begin(site)), f"/v1/leaderboards/{MARCH}"
    first = ok(api.get(f"{path}/top?k=1"))
    for route, words in {
        f"top?cursor={first['next_cursor']}": ["top", MARCH, "--cursor", first["next_cursor"]],
        "rank?player_id=bob": ["rank", MARCH, "bob"],
        "neighbors?player_id=bob&n=1": ["neighbors", MARCH, "bob", "-n", 1],
    }.items():
        found = ok(api.get(f"{path}/{route}"))
        assert 0 <= found.pop("age_s") < 60
        assert found == json.loads(site.run(*words, "--format=json"))
    many = ok(api.post(f"{path}/ranks", json={"player_ids": ["cy", "no one", "ann"]}))
    assert [one and one["rank"] for one in many["ranks"]] == [3, None, 1]
    assert many["offset"] == first["offset"]
    _, *past = ok(api.get("/v1/games/arena/seasons"))["seasons"]
    assert [one["season"] for one in past] == ["2026-04", "2026-03"]
    listed = ok(api.get("/v1/games/arena/boards?season=2026-03"))["boards"]
    assert [one["board"] for one in listed][:2] == [f"{MARCH}:table", "arena:2026-03:eu:table"]
    history = ok(api.get("/v1/players/ann/history?n=1"))
    assert [(one["match_id"], one["rating_before"]) for one in history["matches"]] == [("4", 1516)]
    assert history["ratings"][0]["value"] == history["matches"][0]["rating_after"]

    tag = api.get(f"{path}/top").headers["ETag"]
    assert api.get(f"{path}/top", headers={"If-None-Match": tag}).status_code == 304
    ok(api.post("/v1/matches/1/void", json={"reason": "r"}))
    assert api.get(f"{path}/top", headers={"If-None-Match": tag}).status_code == 200
    assert len(ok(api.get("/v1/players/ann/history"))["matches"]) == 1
    assert [one["what"] for one in ok(api.get("/v1/changes?n=1"))["changes"]] == ["void match 1"]


def test_bad_input_names_its_field(embedded):
    api, path = serve(begin(embedded)), f"/v1/leaderboards/{MARCH}"
    cursor = ok(api.get(f"{path}/top?k=1"))["next_cursor"]
    for route, expected in {
        f"{path}/top?k=0": (400, "k"),
        f"{path}/top?k=1001": (400, "k"),
        f"{path}/top?cursor=AAAA{cursor[4:]}": (400, "cursor"),
        f"{path}/top?cursor=é": (400, "cursor"),
        f"{path}/neighbors?player_id=ann&n=1001": (400, "n"),
        f"{path}/rank": (400, "player_id"),
        f"{path}/rank?player_id=nobody": (404, "player_id"),
        f"{path}/neighbors?player_id=nobody": (404, "player_id"),
        f"{path}:none/top": (404, "board"),
        "/v1/leaderboards/chess:all:global/top": (404, "board"),
        "/v1/leaderboards/arena/top": (400, "board"),
        "/v1/players/nobody/history": (404, "player_id"),
        "/v1/games/chess/seasons": (404, "game"),
        "/v1/nothing": (404, None),
        "/v1/reviews": (405, None),
    }.items():
        assert [refusal(api.get(route)) for _ in range(2)] == [expected] * 2, route
    for content, expected in {
        "{": (400, "body"),
        '{"results": [{"player_id": "a", "score": NaN}]}': (400, "results.0.score"),
        '{"results": [{"player_id": "a", "scroe": 1}]}': (400, "results.0.scroe"),
        '{"results": [{"player_id": "a", "score": 1}, {"player_id": "a", "score": 1}]}': (
            400,
            "results.1.player_id",
        ),
        '{"results": [{"player_id": "\\ud800", "score": 1}]}': (400, "results.0.player_id"),
        '{"results": [{"player_id": "a", "score": 1}], "ended_at": "noon"}': (400, "ended_at"),
        " " * 1_000_001: (413, "body"),
    }.items():
        reply = api.post(
            "/v1/matches/m/result", content=content, headers={"Content-Type": "application/json"}
        )
        assert refusal(reply) == expected, content[:99]
    for body, field in [([], "body"), ({"results": [1]}, "results.0")]:
        error = api.post("/v1/matches/m/result", json=body).json()["error"]
        assert error["message"] == f"{field}: Input should be an object"
    stranger = result(("x", 1), reason="r")
    for route, body, expected in [
        ("/v1/matches/1/void?dry_run=true", {"reason": "r"}, (400, "dry_run")),
        ("/v1/matches/1/correction", stranger, (400, "results.0.player_id")),
        ("/v1/matches/m/correction", stranger, (404, "match_id")),
        (f"{path}/ranks", {"player_ids": ["a"] * 1001}, (400, "player_ids")),
    ]:
        assert refusal(api.post(route, json=body)) == expected, route


@pytest.mark.long
def test_odd_ids_work_and_stay_text(site):
    site.rules(OPEN)
    api = serve(site)
    for who in ODD:
        profile = {"name": who, "clan": "=Owls", "friends": ODD[:2]}
        ok(api.put(f"/v1/players/{quote(who, '')}/profile", json=profile))
        ok(api.post(f"/v1/matches/{quote(who, '')}/result", json=result((who, 1), ("loser", 0))))
    site.run("run", "--until-idle")
    for who in ODD:
        assert ok(api.get(f"{BOARD}/rank", params={"player_id": who}))["name"] == who
        assert ok(api.get(f"/v1/players/{quote(who, '')}/history"))["matches"][0]["match_id"] == who
    friends = ok(api.get(f"{BOARD}/friends", params={"player_id": "Zoë"}))["entries"]
    assert [one["player_id"] for one in friends] == ["a/b", "x:y", "Zoë"]
    clan = ok(api.get("/v1/leaderboards/arena:all:global:clans/rank?player_id==Owls"))
    assert clan["score"] == 21
    cells = [
        cell for line in csv.reader(api.get(f"{BOARD}/top.csv").text.splitlines()) for cell in line
    ]
    assert "'=cmd()" in cells and not any(cell.startswith("=") for cell in cells)
    site.run("erase", "arena", "x:y", "--reason=r")
    ok(api.put("/v1/players/x:y/profile", json={"name": "Back again"}))
    assert refusal(api.get("/v1/players/x:y/profile")) == (404, "player_id")
    eventually(lambda: ok(api.get("/v1/players/Zoë/profile"))["friends"] == ["a/b"])
    ok(api.delete("/v1/players/a%2Fb/profile"))
    assert refusal(api.get("/v1/players/a%2Fb/profile")) == (404, "player_id")


@pytest.mark.long
def test_a_case_is_rejected_appealed_and_approved_and_changes_count_once(embedded):
    embedded.rules(OPEN)
    api, why = serve(embedded), {"reason": "r"}

    def score():
        return ok(api.get(f"{BOARD}/rank?player_id=ann"))["score"]

    too_high = result(("ann", 5000), ("bob", 0))
    assert ok(api.post("/v1/matches/m/result?wait=true", json=too_high))["state"] == "held"
    (case,) = ok(api.get("/v1/cases"))["cases"]
    ok(api.post("/v1/reviews", json=why | {"decision": "reject", "cases": [case["case"]]}))
    assert ok(api.get("/v1/cases"))["open"] == 0
    assert ok(api.post("/v1/players/ann/appeal", json=why))["cases"] == [case["case"]]
    approval = why | {"decision": "approve", "cases": [case["case"]]}
    ok(api.post("/v1/reviews", json=approval))
    assert refusal(api.post("/v1/reviews", json=approval)) == (400, "cases")
    for _ in range(2):
        ok(api.post(f"{BOARD}/adjustments", json=why | {"id": "1", "player_id": "ann", "by": 2}))
    assert score() == 5
    ok(api.post("/v1/players/ann/ban", json=why))
    assert api.get(f"{BOARD}/rank?player_id=ann").status_code == 404
    ok(api.post("/v1/players/ann/unban", json=why))
    assert score() == 5


@pytest.mark.long
def test_limits_are_for_each_player_and_shared_by_all_processes(site):
    site.rules(OPEN)
    apis = serve(site), serve(site)
    site.client.set_profiles("arena", {"ann": {}})

    def statuses(count, ask):
        return [ask(apis[at % 2], at).status_code for at in range(count)]

    def reading(route):
        return lambda api, at: api.get(f"{BOARD}/{route.format(at=at)}")

    def report(api, at):
        return api.post(f"/v1/matches/{at}/result", json=result(("ann", 1), (f"p{at}", 0)))

    assert statuses(11, report) == [200] * 10 + [429]
    assert statuses(10, report) == [200] * 10  # a retry is free
    for at, other in enumerate(["ann"] * 10 + ["cy"]):
        reply = apis[0].post(f"/v1/matches/n{at}/result", json=result((other, 1), ("innocent", 0)))
        assert reply.status_code == (429 if other == "ann" else 200)
    site.run("run", "--until-idle")
    assert site.client.rank("arena:all:global:table", "ann").score == 30
    assert statuses(31, reading("rank?player_id=ann")) == [200] * 30 + [429]
    assert statuses(11, reading("friends?player_id=ann")) == [200] * 10 + [429]
    assert statuses(50, reading("rank?player_id=ann&viewer=p{at}")) == [200] * 50
    assert statuses(50, reading("top")) == [200] * 50
    reply = apis[0].get(f"{BOARD}/top?viewer=ann")
    assert refusal(reply) == (429, "viewer") and 0 < int(reply.headers["Retry-After"]) <= 60


def test_one_fetch_of_the_top_serves_all_who_wait_until_it_is_old(new_site, own_redis, monkeypatch):
    site = begin(new_site(redis=own_redis.url))
    cache = Reads(site.store, None)

    async def fetches():
        own_redis.client.config_resetstat()
        tops = await asyncio.gather(*(cache.cached_top(MARCH, 10) for _ in range(50)))
        assert len(set(tops)) == 1
        return own_redis.client.info("commandstats").get("cmdstat_zrange", {"calls": 0})["calls"]

    async def in_turn():
        counts = [await fetches(), await fetches()]
        monkeypatch.setattr(reads, "monotonic", lambda: time.monotonic() + 6)
        return [*counts, await fetches()]

    assert asyncio.run(in_turn()) == [1, 0, 1]


@pytest.mark.long
def test_with_kafka_down_reads_go_on_and_writes_get_503(new_site, free_port):
    site = begin(new_site("kafka", "redis"))
    api = serve(site, f"--kafka=127.0.0.1:{free_port}")
    assert ok(api.get(f"/v1/leaderboards/{MARCH}/rank?player_id=ann"))["rank"] == 1
    assert ok(api.get("/v1/games/arena/seasons"))["seasons"]
    for reply in (
        api.post("/v1/matches/m/result", json=result(("a", 1), ("b", 0))),
        api.post("/v1/matches/1/void", json={"reason": "r"}),
        api.put("/v1/players/a/profile", json={}),
    ):
        assert (refusal(reply), reply.headers["Retry-After"]) == ((503, None), "1")


@pytest.mark.long
def test_with_the_primary_down_reads_go_to_a_replica(new_site, new_redis):
    primary = new_redis()
    replica = new_redis("--replicaof", "127.0.0.1", primary.port)
    site = begin(new_site(redis=f"{primary.url},127.0.0.1:{replica.port}"))
    api = serve(site)
    eventually(lambda: replica.client.dbsize() == primary.client.dbsize())
    primary.kill()
    for route in ("top", "rank?player_id=ann", "neighbors?player_id=ann"):
        assert ok(api.get(f"/v1/leaderboards/{MARCH}/{route}"))["size"] == 3
    ok(api.post("/v1/matches/m/result", json=result(("a", 1), ("b", 0))))
    replica.kill()
    assert refusal(api.get(f"/v1/leaderboards/{MARCH}/rank?player_id=ann")) == (503, None)


@pytest.mark.long
def test_a_reply_tells_each_players_change_and_a_prediction_follows_it(embedded):
    embedded.rules("""
        [games.arena]
        tokens = false
        modes.duel.rating = { system = "elo", advantage.home = 400 }
        modes.duel.ranks = { tiers = ["low", "high"], placement_games = 1 }
        boards = { skill.by = "rating", ranked.by = "rank" }
    """)
    api = serve(embedded)

    def changes(match_id, winner, loser):
        results = [
            {"player_id": winner, "score": 1},
            {"player_id": loser, "score": 0, "side": "home"},
        ]
        body = {"results": results, "neutral": match_id == "1"}
        standings = ok(api.post(f"/v1/matches/{match_id}/result?wait=true", json=body))["standings"]
        return [
            (one["score_change"], one["rank_change"])
            for one in standings
            if one["player_id"] == winner
        ]

    assert changes("1", "ann", "bob") == [(None, None)] * 2
    assert changes("2", "bob", "ann") == [(29.543, 1), (21, 1)]
    odds = ok(
        api.post("/v1/predictions", json={"teams": [["ann"], ["bob"]], "sides": [None, "home"]})
    )
    assert odds["teams"][1]["chance"] == pytest.approx(1 / (1 + 10 ** (-427.085 / 400)), abs=1e-4)


def test_a_result_that_waits_gets_its_own_verdict_and_not_that_of_one_just_before(embedded):
    embedded.rules(OPEN)
    api = serve(embedded)
    for match_id, more in {"timed": {"ended_at": "2026-03-05"}, "untimed": {}}.items():
        path = f"/v1/matches/{match_id}/result"
        ok(api.post(path, json=result((match_id, 3), ("bob", 1), **more)))
        other = api.post(f"{path}?wait=true", json=result((match_id, 0), ("bob", 7), **more))
        assert ok(other)["state"] == "conflict"
