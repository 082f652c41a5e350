"""A match's life in the core: ready checks, allocation, aborts and refills."""

import re

import pytest

from ladderlog import Invalid
from ladderlog.core.address import BANNED
from ladderlog.core.matchmaking.match_states import MatchStates
from ladderlog.core.matchmaking.match_views import match_view
from ladderlog.core.matchmaking.matchmaker import Matchmaker
from ladderlog.core.matchmaking.outlook import waiting
from ladderlog.core.matchmaking.records import teams_of
from support.lobby import Lobby, lease, member, ticket


def of_kind(lobby, kind):
    return [one.body for one in lobby.decisions if one.kind == kind]


def answer(lobby, kind, *ticket_ids):
    return lobby.send(kind, *({"ticket_id": one} for one in ticket_ids))


def again(player_id, number, rating=1500.0, **more):
    return ticket(f"{player_id}{number}", member(player_id, rating, **more))


def test_a_match_goes_live_once_all_have_accepted():
    lobby = Lobby(accept_s=15).queue(ticket("a"), ticket("b"))
    assert lobby.tick() == [] and lobby.matchmaker.fleet.reserved == {"s": 2}
    assert lobby.queue(ticket("c")).tick() == [] and len(of_kind(lobby, "proposed")) == 1
    assert answer(lobby, "accept", "a", "a", "c").endings() == {}
    assert answer(lobby, "accept", "b").endings() == {"a": ["matched"], "b": ["matched"]}


@pytest.mark.parametrize(
    ("way", "state"), [("decline", "cancelled"), ("cancel", "cancelled"), (None, "expired")]
)
def test_those_who_accepted_keep_their_wait_and_a_dodger_is_locked_out_for_longer_each_time(
    way, state
):
    lobby = Lobby(accept_s=15, lockout_s=[60, 300], expire_s=3600).queue(ticket("a"))
    for number, lockout_s in enumerate([60, 300, 300]):
        lobby.queue(again("dodger", number)).tick()
        answer(lobby, "accept", "a")
        answer(lobby, way, f"dodger{number}") if way else lobby.tick(lobby.now_s + 15)
        assert lobby.endings()[f"dodger{number}"] == [state] and not lobby.matchmaker.fleet.reserved
        assert of_kind(lobby, "aborted")[-1]["returned"] == ["a"]
        lobby.send("lease", lease()).tick(lobby.now_s + lockout_s - 1)
        lobby.queue(again("dodger", "x"))
        assert re.search("locked out for [12] s more", lobby.decisions[-1].body["reason"])
        lobby.tick(lobby.now_s + 2)
    lobby.send("lease", lease()).queue(ticket("b")).tick()
    waits_s = [one["wait_s"] for one in of_kind(lobby, "proposed")[-1]["tickets"]]
    assert sorted(waits_s) == [0.5, lobby.now_s]


def test_a_lockout_outlasts_what_a_successor_reads_back():
    lobby = Lobby(accept_s=15, lockout_s=[7200, 20_000]).queue(ticket("a"), again("dodger", 0))
    lobby.tick()
    answer(lobby, "decline", "dodger0")
    for minutes in range(10, 110, 10):
        lobby.tick(60 * minutes)
    recent = (one for one in lobby.decisions if one.at > 1000 * (lobby.now_s - 3600))
    lobby.matchmaker = Matchmaker("arena", lobby.rules)
    lobby.matchmaker.restore(iter(list(recent)))
    assert lobby.queue(again("dodger", 1)).endings() == {"dodger1": ["refused"]}


def test_an_answer_for_another_match_or_after_a_break_locks_no_one_out():
    lobby = Lobby(accept_s=15).queue(ticket("a"), ticket("b"))
    lobby.tick()
    lobby.send("decline", {"ticket_id": "a", "match_id": "an earlier one"})
    lobby.matchmaker.awake_ms = 100_000
    assert lobby.tick(114.5) == [] and lobby.endings() == {}
    assert answer(lobby, "accept", "a", "b").endings().keys() == {"a", "b"}


def test_a_ready_check_that_reaches_no_one_locks_no_one_out():
    lobby = Lobby(accept_s=15).queue(ticket("a"), ticket("b"))
    assert lobby.tick(1) == lobby.tick(16) == [] and not of_kind(lobby, "locked_out")
    assert lobby.endings() == {"a": ["expired"], "b": ["expired"]}


def test_an_outside_allocator_assigns_a_server_or_the_tickets_go_back():
    lobby = Lobby(allocate="external", allocate_s=30, servers=[]).queue(ticket("a"), ticket("b"))
    assert lobby.tick(1) == lobby.tick(31) == []
    first, second = (one["match_id"] for one in of_kind(lobby, "allocating"))
    assigned = {"match_id": second, "server_id": "pod-1", "address": "10.0.0.9:1"}
    with pytest.raises(Invalid, match="is aborted"):
        lobby.send("assign", assigned | {"match_id": first})
    (live,) = of_kind(lobby.send("assign", assigned, assigned), "matched")
    assert assigned.items() <= live.items()
    with pytest.raises(Invalid, match="is live, and not allocating"):
        lobby.send("assign", assigned | {"server_id": "pod-2"})
    with pytest.raises(Invalid, match="has another server"):
        lobby.send("abort", {"match_id": second, "reason": "it lost the race", "server_id": ""})
    assert lobby.tick(700) == [] and len(of_kind(lobby, "aborted")) == 1  # no lease can lapse


def test_a_lapsed_lease_aborts_its_matches_but_one_that_is_given_up_does_not():
    servers = [lease("dead", 2, seconds=30), lease("draining", 2, seconds=30)]
    lobby = Lobby(servers=servers).queue(*map(ticket, "abcd"))
    made = {one["server_id"]: one["match_id"] for one in lobby.tick()}
    lobby.send("lease", lease("draining", 2, seconds=0)).tick(29.5)
    assert not of_kind(lobby, "aborted")
    lobby.tick(30)
    (aborted,) = of_kind(lobby, "aborted")
    assert (aborted["match_id"], aborted["was_live"], aborted["after"]) == (
        made["dead"],
        True,
        30_000,
    )
    assert lobby.tick(100) == [] and lobby.matchmaker.fleet.reserved == {"draining": 2}


def test_after_a_break_a_server_has_its_whole_lease_to_come_back():
    lobby = Lobby(servers=[lease(seconds=30)]).queue(ticket("a"), ticket("b"))
    lobby.tick()
    lobby.matchmaker.awake_ms = 200_000
    assert lobby.queue(ticket("c"), ticket("d")).tick(229) == []
    assert len(lobby.send("lease", lease()).tick(231)) == 1 and not of_kind(lobby, "aborted")


@pytest.mark.parametrize("way", ["release", "abort", "leave"])
def test_a_player_is_matched_again_only_once_their_match_is_over_for_them(way):
    lobby = Lobby().queue(ticket("a"), ticket("b"))
    match_id = lobby.tick()[0]["match_id"]
    assert lobby.queue(again("a", 2), ticket("c")).tick(100) == []
    assert waiting(lobby.matchmaker, "a2", 100_000).reason == f"'a' is still in match {match_id}"
    body = {"match_ids": [match_id], "match_id": match_id, "reason": "r", "player_ids": ["a"]}
    assert lobby.send(way, body).teams() == [[["a"], ["c"]]]


def test_a_mode_may_let_its_players_be_in_other_matches():
    slow = "modes.slow = { teams = 2, matchmaking.one_match_at_a_time = false }"
    lobby = Lobby(game=slow)
    for number, (mode, made) in enumerate([("slow", 1), ("it", 1), ("slow", 1), ("it", 0)]):
        lobby.queue(again("a", number) | {"mode": mode}, ticket(f"other{number}", mode=mode))
        assert len(lobby.tick()) == made


@pytest.mark.parametrize(("is_rated", "at_s"), [(True, 3), (False, 12)])
def test_a_new_ticket_waits_for_its_new_rating_but_not_for_ever(is_rated, at_s):
    def look_up(requests):
        for request in requests:
            request.body["members"][0]["rating"] = 1516.0

    lobby = Lobby(rating_wait_s=10).queue(ticket("a"), ticket("b"))
    match_id = lobby.tick(1)[0]["match_id"]
    lobby.queue(again("a", 2, source="store"), ticket("c")).tick(2)
    assert lobby.send("release", {"match_ids": [match_id]}).tick(at_s - 0.5) == []
    lobby.matchmaker.tickets.rated_until_ms = 2500 if is_rated else 0
    lobby.matchmaker.tickets.rate_anew(1000 * at_s + 1, look_up)
    assert sorted(one["rating"] for one in lobby.tick(at_s + 0.5)[0]["tickets"]) == [1500, 1516]


def test_a_leavers_seat_is_refilled_under_the_same_rules():
    def player(name, role, build="1", rating=1500.0, **more):
        one = member(name, rating, roles=[role], attributes={"build": build}, **more)
        return ticket(f"{name}/{len(lobby.decisions)}", one)

    lobby = Lobby(mode="teams = 2\nroles = { tank = 1, healer = 1 }", rules=[{"same": "build"}])
    lobby.queue(player("a", "tank"), player("b", "tank", blocked=["foe"]))
    (made,) = lobby.queue(player("c", "healer"), player("d", "healer")).tick()
    lobby.send("refill", *[{"match_id": made["match_id"], "player_ids": ["a"]}] * 2)
    lobby.queue(player("a", "tank"), player("foe", "tank"), player("medic", "healer"))
    lobby.queue(player("old", "tank", build="0"), player("star", "tank", rating=2000.0))
    lobby.queue(player("shy", "tank", blocked=["d"])).tick(100)
    assert not of_kind(lobby, "refilled")
    lobby.queue(player("sub", "tank"), player("late", "tank")).tick()
    (refill,) = of_kind(lobby, "refilled")
    assert (refill["replaced"], refill["roles"]) == (["a"], {"sub": "tank"})
    assert "a" in teams_of(made)[refill["tickets"][0]["team"]]
    with pytest.raises(Invalid, match="'late' is not in the match"):
        lobby.send("leave", {"match_id": made["match_id"], "player_ids": ["late"]})
    lobby.send("release", {"match_ids": [made["match_id"]]})
    assert not lobby.matchmaker.fleet.reserved


def test_views_of_a_match_share_its_roster_until_a_refill():
    """Or a feed would keep a copy of a large match for each of its tickets."""
    lobby, states = Lobby().queue(ticket("a"), ticket("b")), MatchStates("g")
    (made,) = lobby.tick()
    lobby.send("refill", {"match_id": made["match_id"], "player_ids": ["a"]})
    lobby.queue(ticket("sub")).tick()
    kinds = "matched", "left", "refilled"
    first, second, refilled = (
        match_view(*states.apply(one)) for one in lobby.decisions if one.kind in kinds
    )
    assert first["parties"] is second["parties"] and second["gone"] == ["a"]
    assert sorted(refilled["teams"]) == [["b"], ["sub"]] and len(refilled["parties"]) == 3


def test_a_player_who_is_banned_during_a_restart_does_not_go_live():
    lobby = Lobby(accept_s=15).queue(ticket("a"), ticket("b"))
    lobby.tick()
    earlier, lobby.matchmaker = lobby.decisions, Matchmaker("arena", lobby.rules)
    lobby.matchmaker.restrict({"a": BANNED}, 0)
    lobby.matchmaker.restore(iter(earlier))
    answer(lobby.queue(ticket("a"), ticket("b")), "accept", "a", "b")
    assert lobby.endings() == {"a": ["refused"]} and not lobby.matchmaker.fleet.reserved
    assert of_kind(lobby, "aborted")[0]["returned"] == ["b"]
