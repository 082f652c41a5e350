"""History, lists, reverts and bulk results over HTTP."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from ladderlog.ops import board_csv
from ladderlog.ops.audits import history
from ladderlog.sinks.bucket import Bucket
from ladderlog.sinks.reader import BoardReader
from support.build import duel, ms
from support.deployment import eventually
from support.http import ok, refusal, result, serve
from support.season import MARCH, RULES, begin, digest, scores

WHY = {"reason": "r"}


def test_many_results_count_but_for_the_refused_and_are_announced(site):
    api = serve(begin(site, rules=RULES + "boards.table.milestones = [1]"))
    good, bad = result(("x", 1), ("y", 0)), result(("x", 1), ("x", 0))
    matches = [one | {"match_id": f"n{at}"} for at, one in enumerate([good, bad, *[good] * 10])]
    receipts = ok(api.post("/v1/results", json={"matches": matches}))["receipts"]
    assert [one["state"] for one in receipts] == [
        "recorded",
        "refused",
        *["recorded"] * 9,
        "refused",
    ]
    assert [receipts[at]["error"]["code"] for at in (1, -1)] == ["invalid", "rate_limited"]
    assert api.post("/v1/matches/late/result?wait=true", json=good).status_code == 429
    start = ok(api.get("/v1/events"))["next"]
    site.run("run", "--until-idle")
    assert scores(site, "arena:current:global") == {"x": 30, "y": 0}
    found = ok(api.get(f"/v1/events?start={start}"))
    assert [(one["player_id"], one["top"]) for one in found["events"]] == [("x", 1)]
    assert ok(api.get(f"/v1/events?start={found['next']}"))["events"] == []
    assert refusal(api.get("/v1/events?strat=1")) == (400, "strat")
    page = ok(api.get("/v1/players/x/history?n=4&skip=8"))
    assert (page["total"], [one["opponents"] for one in page["matches"]]) == (10, [["y"]] * 2)


@pytest.mark.long
def test_a_result_that_needs_a_missing_secret_fails_no_other_request(new_site, monkeypatch):
    monkeypatch.delenv("LADDERLOG_SECRET")
    site = new_site("kafka", "redis")
    site.rules("[games.arena]\nmodes = { duel.tokens = false, cup.tokens = true }")
    api, modes = serve(site), ["duel", "cup"] * 20

    def report(at):
        body = result((f"x{at}", 1), (f"y{at}", 0), mode=modes[at], match_token="t")
        return api.post(f"/v1/matches/n{at}/result", json=body).status_code

    with ThreadPoolExecutor(len(modes)) as pool:
        assert list(pool.map(report, range(len(modes)))) == [200, 503] * 20


@pytest.mark.long
def test_a_change_is_retried_found_by_any_of_its_offsets_and_reverted(site):
    api, before = serve(begin(site)), digest(site)
    asked = result(("bob", 9), **WHY, request_id="once")
    done, again = (ok(api.post("/v1/matches/1/correction", json=asked)) for _ in range(2))
    assert done == again and done["corrected"] == 1
    change = ok(api.get(f"/v1/changes/{done['offset'] - 1}"))
    assert (change["offset"], change["what"]) == (done["offset"], "correct match 1")
    undo = f"/v1/changes/{done['offset']}/revert"
    assert refusal(api.post(undo, json=WHY | {"expect_offset": 1})) == (409, "expect_offset")
    ok(api.post(undo, json=WHY))
    assert digest(site) == before
    assert [one["reverted"] for one in ok(api.get("/v1/changes?n=2"))["changes"]] == [False, True]


def test_a_preview_names_each_player_once_with_the_losers_and_counts_the_rest(embedded):
    embedded.rules(RULES)
    days = [
        duel(f"m{at}", ms("2026-03-01") + at, "cheat", f"p{at % 15}", region="eu")
        for at in range(30)
    ]
    embedded.report("arena", days)
    embedded.run("run", "--until-idle")
    impact = embedded.client.ban("arena", "cheat", **WHY, void_matches=True, dry_run=True).impact
    assert (len(impact.movers), impact.more_movers) == (10, 2 * 16 - 10)
    assert {one["board"].split(":")[2] for one in impact.movers} == {"global"}
    movers = embedded.client.void("arena", "m0", **WHY, dry_run=True).impact.rating_movers
    assert {one["rating_after"] > one["rating_before"] for one in movers[:2]} == {True, False}


@pytest.mark.long
def test_history_is_served_on_a_host_that_has_no_index_and_forgets_the_erased(new_site, tmp_path):
    site = begin(new_site("kafka", "redis"))
    api = serve(site, f"--data={tmp_path / 'another host'}")
    assert ok(api.get("/v1/players/ann/history"))["total"] == 2
    site.run("erase", "arena", "di", "--reason=r", "--yes")
    assert ok(api.get("/v1/players/ann/history"))["matches"][0]["opponents"] == ["(erased)"]
    assert ok(api.get("/v1/players?text=di"))["total"] == 0
    site.run("purge", "arena")
    assert not (site.given["data"] / "archive").exists()
    shutil.rmtree(tmp_path / "another host" / "archive")
    eventually(lambda: api.get("/v1/players/ann/history").status_code == 200)


@pytest.mark.long
def test_the_index_is_shared_through_an_object_store(new_site, s3, tmp_path):
    site = begin(new_site("kafka", "redis", archive=s3))
    site.start("run")
    manifest = partial(Bucket(f"{s3}/_index/{site.given['prefix']}.arena").get, "index.json")
    eventually(lambda: json.loads(manifest() or '{"followed_s": 0}')["followed_s"])
    eventually(lambda: all(one.running for one in site.client.status()))
    api = serve(site, f"--data={tmp_path / 'another host'}")
    ok(api.post("/v1/matches/m/result?wait=true", json=result(("ann", 1), ("bob", 0))))
    eventually(lambda: ok(api.get("/v1/players/ann/history"))["total"] == 3, 30)
    assert ok(api.get("/v1/players?text=an"))["player_ids"] == ["ann"]
    assert not (tmp_path / "another host" / "history").exists()


@pytest.mark.long
def test_a_search_counts_and_pages_across_groups_of_players(embedded, monkeypatch):
    monkeypatch.setattr(history, "GROUP_ROWS", 2)
    site = begin(embedded, {"5": "2026-04-03,an,dan,1,0", "6": "2026-04-04,anna,hank,1,0"})
    for who in ("dan", "newman"):
        site.run("ban", "arena", who, "--reason=r")
    found = ok(serve(site).get("/v1/players?text=an&n=3&skip=1"))
    assert (found["total"], found["player_ids"]) == (6, ["ann", "anna", "dan"])


def test_a_csv_has_every_page_of_a_board(embedded, monkeypatch, tmp_path):
    begin(embedded).client.set_profiles("arena", {"cy": {"name": "Cy"}})
    monkeypatch.setattr(board_csv, "PAGE", 2)
    with (tmp_path / "out").open("w") as out:
        board_csv.write_csv(BoardReader(embedded.store), MARCH, None, out)
    lines = ["rank,player_id,score,name", "1,ann,3,", "2,bob,3,", "3,cy,0,Cy"]
    assert (tmp_path / "out").read_text().splitlines() == lines
