"""The matchmaker on a real log."""

import os
import random
import re
import signal
import stat
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial

import pytest

from ladderlog import Invalid, Unavailable
from ladderlog.core.matchmaking.records import Decision, teams_of, tickets_of
from ladderlog.core.tokens import Claims
from ladderlog.flows.matchmake import source, ticker
from ladderlog.flows.matchmake.committer import Committer
from ladderlog.flows.matchmake.encoding import void_record
from ladderlog.flows.matchmake.lookup import StoreLookup
from ladderlog.flows.matchmake.router import decode
from ladderlog.log.guard import Guard
from ladderlog.log.log import COMMANDS, MATCHES, REQUESTS
from ladderlog.ops.writing.prepare import prepare
from ladderlog.runtime.clock import now_ms
from ladderlog.runtime.worker import Worker
from ladderlog.schemas.matchmaking import decode_decision
from support.build import duel, player
from support.deployment import eventually
from support.lobby import lease, member, ticket

RULES = """
[games.arena]
boards.skill.by = "rating"
[games.arena.modes.duel]
teams = 2
rating.system = "elo"
"""
BOARD = "arena:all:global"


@pytest.fixture
def site(site):
    site.rules(RULES)
    return site


def send(site, kind, *bodies):
    site.client.request("arena", kind, *bodies)


def decisions(site, kind=None):
    return [one for _, one in site.client.decisions() if kind in (None, one.kind)]


def endings(site):
    return [
        (t["ticket_id"], t.get("state", "matched"))
        for one in decisions(site)
        for t in tickets_of(one)
    ]


def tick(site):
    """One tick of a newly started matchmaker."""
    site.run("run", "matchmake", "--until-idle")
    return lambda check: eventually(check, 10)  # Kafka shows a commit a moment after it returns


def unrated(ticket_id, player_id):
    return ticket(ticket_id, member(player_id, None))


def report(site, match, **changes):
    (winner,), (loser,) = teams_of(match)
    proof = {name: match[name] for name in ("match_id", "server_id", "token")}
    played = {"ended_at": now_ms(), "participants": [player(winner, 1), player(loser, 0)]}
    site.client.report("arena", [proof | played | changes])


def test_from_tickets_to_a_result_to_the_next_match(site):
    send(site, "lease", lease(capacity=2, address="10.0.0.1:7777"))
    send(site, "ticket", *(unrated(name, name) for name in "abcd"))
    (first,) = tick(site)(lambda: decisions(site, "matched"))
    assert (teams_of(first.body), first.body["address"]) == ([["a"], ["b"]], "10.0.0.1:7777")
    tick(site)
    waiting = site.json("explain", "arena", "--ticket=c")
    assert (
        waiting["state"] == "waiting"
        and "free seats" in waiting["reason"]
        and waiting["estimate_s"] > 0
    )
    assert site.json("queues", "arena")["servers"][0]["reserved"] == 2

    report(site, first.body, token=first.body["token"][:-2] + "AA")
    report(site, first.body, server_id="other")
    report(site, first.body, token=None)
    report(site, first.body)
    site.run("run", "validate", "ladder", "--until-idle")
    assert [re.search("forged|server|none", one["reason"])[0] for one in site.rejects()] == [
        "forged",
        "server",
        "none",
    ]
    assert site.table(BOARD) == [(1, "a", 1516), (2, "b", 1484)]

    send(site, "cancel", {"ticket_id": "c"}, {"ticket_id": "a"})
    send(site, "ticket", unrated("a2", "a"))
    (second,) = tick(site)(lambda: decisions(site, "matched")[1:])
    rated = [
        (m["player_id"], m["rating"], m["source"])
        for one in second.body["tickets"]
        for m in one["members"]
    ]
    assert rated == [("d", 1500, "starting"), ("a", 1516, "store")]
    assert [one.body["ticket_id"] for one in decisions(site, "cancel_lost")] == ["a"]
    assert site.json("explain", "arena", "--ticket=c")["state"] == "cancelled"
    for asked in (
        ["--ticket=a"],
        ["--match", first.body["match_id"]],
        ["--match", second.body["match_id"]],
    ):
        for style in ("table", "json"):
            told = site.run("explain", "arena", *asked, "--format", style)
            assert "odds" in told and "ll1." not in told
    assert "no ticket 'x'" in site.error("explain", "arena", "--ticket=x")
    assert site.json("verify", "arena")["ok"]
    assert site.json("simulate", "arena", "--recorded")["summary"][0]["tickets"] == 5


def test_tickets_still_expire_after_a_restart_and_resends_count_once(site, monkeypatch):
    send(site, "ticket", ticket("a"), ticket("a"), ticket("b"))
    tick(site)
    site.rules(RULES + "matchmaking.max_tickets = 1")
    send(site, "ticket", ticket("a"), ticket("twice", member("a")))
    tick(site)(lambda: endings(site) == [("twice", "refused")])
    monkeypatch.setattr(source, "now_ms", lambda: now_ms() + 300_000)
    tick(site)(lambda: endings(site)[1:] == [("a", "expired"), ("b", "expired")])
    send(site, "ticket", ticket("a"), ticket("last", mode="none"))
    tick(site)(lambda: endings(site)[3:] == [("last", "refused")])


def test_a_cancel_in_a_backlog_is_not_overtaken(site, monkeypatch):
    monkeypatch.setattr(source, "BATCH_RECORDS", 1)
    monkeypatch.setattr(ticker, "BACKLOG_REQUESTS", 2)
    send(site, "lease", lease())
    send(site, "ticket", ticket("a"), ticket("b"), ticket("far", 9000))
    send(site, "cancel", {"ticket_id": "a"})
    assert tick(site)(lambda: endings(site)) == [("a", "cancelled")]


def test_garbage_goes_to_rejects_and_a_ticket_for_another_game_is_refused(site):
    send(site, "lease", lease(region="mars"))
    site.log.append(REQUESTS, [(None, b"garbage"), (None, None)])
    site.client.request("chess", "ticket", ticket("a"))
    assert tick(site)(lambda: endings(site)) == [("a", "refused")]
    assert sorted(one["origin"]["offset"] for one in site.rejects()) == [0, 1, 2]


def test_a_second_matchmaker_fences_the_first(site, monkeypatch):
    def started():
        worker = Worker(site.deployment, Guard(), until_idle=True)
        (reader,) = source.source(worker)._partitions.values()
        (zone,) = worker.games.zoning.zones
        committer, lookup = (
            Committer(worker),
            StoreLookup(site.deployment, worker.rulebook, worker.games),
        )
        operator, commits = ticker.Ticker(worker, zone.id, lookup), []
        with closing(reader):
            while not reader.is_done:
                batches = reader.next_batch()
                commits += operator.process(
                    [decode(site.deployment.framing, one) for one in batches]
                )
        return partial(committer.write, commits)

    monkeypatch.setattr(ticker, "collect_young", lambda: None)
    prepare(site.deployment, ["arena"])
    send(site, "lease", lease(capacity=2))
    send(site, "ticket", *map(ticket, "abcd"))
    commit_first, commit_second = started(), started()
    commit_second()
    with pytest.raises(Unavailable, match="taken over"):
        commit_first()
    assert eventually(lambda: endings(site)) == [("a", "matched"), ("b", "matched")]


@pytest.mark.long
@pytest.mark.parametrize("kills", [2, 4])
def test_kills_and_a_rival_lose_no_ticket_double_none_and_overbook_no_server(new_site, kills):
    """Each has its own store, so that no lease keeps the two from fencing each other in turn."""
    site = new_site("kafka")
    rivals = [site, new_site("kafka", prefix=site.given["prefix"])]
    rng = random.Random(0)
    sent = []
    released = set()

    def traffic():
        tickets = [ticket(f"t{len(sent) + at}", rng.gauss(1500, 20)) for at in range(10)]
        sent.extend(one["ticket_id"] for one in tickets)
        send(site, "ticket", *tickets)
        send(site, "cancel", {"ticket_id": rng.choice(sent)})
        release()

    def release():
        made = {one.body["match_id"] for one in decisions(site, "matched")}
        send(site, "release", {"match_ids": list(made - released)})
        released.update(made)
        return len(made)

    for one in rivals:
        one.rules(RULES + "matchmaking.presence_s = 600")
    send(site, "lease", lease(capacity=60))
    site.start("run", "matchmake")
    for round_ in range(kills):
        rival = rivals[1].start("run", "matchmake") if round_ == 1 else None
        made = release()
        eventually(lambda: traffic() or release() > made + 10)  # noqa: B023
        if rival:
            eventually(lambda: traffic() or "taken over" in site.messages + rivals[1].messages)
            os.killpg(rival.pid, signal.SIGKILL)
        time.sleep(rng.random() / 2)
        with suppress(ProcessLookupError):
            os.kill(int(re.findall(r"process (\d+)", site.messages)[-1]), signal.SIGKILL)
    eventually(lambda: release() and len(endings(site)) >= len(sent) - 1)
    ended = Counter(ticket_id for ticket_id, _ in endings(site))
    assert set(ended.values()) == {1} and len(set(sent) - set(ended)) <= 1

    running, made = set(), []
    for decision in map(decode_decision, site.read(MATCHES)):
        if decision.kind == "matched":
            made.append(decision.body["match_id"])
        elif decision.kind == "tick":
            running = (running | set(made)) - set(decision.body["released"].get("arena", ()))
            assert (
                2 * len(running) <= 60
                and set(decision.body["released"].get("arena", ())) <= released
            )
            made = []


@pytest.mark.long
@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "dead"])
def test_matching_goes_on_with_redis_down(new_site, own_redis, fault):
    def match(*tickets):
        made = len(decisions(site, "matched"))
        send(site, "ticket", *tickets)
        (decision,) = eventually(lambda: decisions(site, "matched")[made:])
        members = [one["members"][0] for one in decision.body["tickets"]]
        return [(one["rating"], one["source"]) for one in members], decision.body["notes"]

    site = new_site("kafka", redis=own_redis.url)
    site.rules(RULES.replace("boards", "tokens = false\nboards") + "matchmaking.rating_wait_s = 1")
    site.report("arena", [duel("m", 1, "a", "b")])
    site.run("run", "--until-idle")
    site.start("run", "matchmake")
    send(site, "lease", lease())
    assert match(unrated("1", "a"), unrated("2", "b")) == ([(1484, "store"), (1516, "store")], [])
    own_redis.process.send_signal(fault)
    send(site, "release", {"match_ids": [decisions(site, "matched")[0].body["match_id"]]})
    rated, (note,) = match(unrated("3", "a"), unrated("4", "c"))
    assert rated == [(1500, "store_down"), (1516, "last_known")] and "the store was down" in note


@pytest.mark.long
def test_the_matchmaker_starts_with_redis_down(new_site, free_port):
    site = new_site(redis=f"redis://127.0.0.1:{free_port}")
    site.rules(RULES)
    site.start("run", "matchmake")
    send(site, "lease", lease())
    send(site, "ticket", unrated("a", "a"), unrated("b", "b"))
    eventually(lambda: decisions(site, "matched"))


def test_the_secret_is_made_when_embedded_and_required_with_kafka(site, monkeypatch):
    monkeypatch.delenv("LADDERLOG_SECRET")
    if "kafka" in site.given:
        assert "LADDERLOG_SECRET" in site.error("run")
        return
    claims = {"server_id": "s", "mode": "duel", "teams": [["a"], ["b"]], "started_at": "2026-03-01"}
    with pytest.raises(Invalid, match="started_at"):
        site.client.mint_token("arena", "m", **claims | {"started_at": None})
    token = site.client.mint_token("arena", "m", **claims)
    site.report("arena", [duel("m", 1_772_323_300_000, "a", "b", server_id="s", token=token)])
    site.run("run", "--until-idle")
    assert len(site.table(BOARD)) == 2
    assert stat.S_IMODE((site.given["data"] / "secret").stat().st_mode) == 0o600


def test_bots_take_places_and_appear_on_no_board(embedded):
    boards = "boards.places = { by = 'points', points = [10, 6, 3, 1] }\nboards.skill.by = 'rating'"
    embedded.rules(
        f"[games.arena]\n{boards}\nmodes.it = {{ teams = 4, matchmaking.bots_after_s = 0 }}"
    )
    send(embedded, "lease", lease(capacity=4))
    send(embedded, "ticket", ticket("a"), ticket("b"))
    (made,) = tick(embedded)(lambda: decisions(embedded, "matched"))
    assert made.body["lineup"]["bots"] == [0, 0, 1, 1]
    scores = {"(bot 1)": 9, "a": 7, "(bot 2)": 5, "b": 3}
    proof = {name: made.body[name] for name in ("match_id", "server_id", "token")}
    played = {"ended_at": now_ms(), "participants": [player(*pair) for pair in scores.items()]}
    embedded.client.report("arena", [proof | played])
    embedded.run("run", "--until-idle")
    assert embedded.table(f"{BOARD}:places") == [(1, "a", 6), (2, "b", 1)]
    assert [who for _, who, _ in embedded.table(f"{BOARD}:skill")] == ["a", "b"]
    assert embedded.json("verify", "arena")["ok"]


@pytest.mark.long
def test_each_state_of_a_match_outlasts_a_restart(site):
    def step(kind, *bodies):
        send(site, kind, *bodies)
        return tick(site)

    site.rules(RULES + "matchmaking = { accept_s = 600, allocate = 'external', presence_s = 600 }")
    (proposed,) = step("ticket", ticket("a"), ticket("b"))(lambda: decisions(site, "proposed"))
    it = {"match_id": proposed.body["match_id"]}
    step("accept", {"ticket_id": "a"})
    assert site.client.explain_ticket("arena", "a")["state"] == "accepted"
    step("accept", {"ticket_id": "b"})
    step("assign", it | {"server_id": "pod"})
    step("refill", it | {"player_ids": ["a"]})
    step("ticket", ticket("c"), unrated("b2", "b"), unrated("a2", "a"))
    assert "still in match" in site.client.explain_ticket("arena", "b2")["reason"]
    assert site.client.abort("arena", it["match_id"], reason="r")["teams"] == [["c"], ["b"]]
    tick(site)(lambda: decisions(site, "aborted"))
    assert [one.kind for one in decisions(site)] == [
        *(
            "proposed",
            "accepted",
            "accepted",
            "allocating",
            "matched",
            "left",
            "refilled",
            "aborted",
        )
    ]
    assert "refilled" in site.run("explain", "arena", "--ticket=c")


def test_a_substitute_and_an_aborted_match_overlap_nothing(embedded):
    def played(match_id, minutes, *teams, leavers=()):
        start, end = (now_ms() - 60_000 * (30 - at) for at in minutes)
        claims = Claims("arena", match_id, "s", "duel", "global", start, list(teams), leavers)
        proof = {"server_id": "s", "token": embedded.deployment.keyring.sign(claims)}
        embedded.report("arena", [duel(match_id, end, teams[0][-1], teams[1][0], **proof)])
        embedded.run("run", "--until-idle")

    embedded.rules(RULES)
    played("first", (0, 10), ["a"], ["b"])
    played("refilled", (5, 20), ["c", "a"], ["d"], leavers=("c",))
    abort = {"match_id": "zombie", "after": None, "reason": "r"}
    embedded.log.append(COMMANDS, [void_record(Decision("arena", "aborted", 0, abort))])
    embedded.run("run", "--until-idle")
    played("zombie", (0, 25), ["e"], ["f"])
    played("next", (10, 26), ["e"], ["f"])
    played("impossible", (5, 20), ["b"], ["g"])
    assert [one.match_id for one in embedded.client.cases("arena")] == ["impossible"]
