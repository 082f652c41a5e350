"""The matchmaker's rules, one at a time."""

import math
import random
from statistics import NormalDist

import pytest

from ladderlog import Invalid
from ladderlog.core.matchmaking.outlook import outlook, waiting
from support.lobby import Lobby, lease, member, ticket

REGIONS = 'regions = ["eu", "na", "asia"]'


def why(lobby, ticket_id):
    return waiting(lobby.matchmaker, ticket_id, round(lobby.now_s * 1000))


def solos(count, **more):
    return [ticket(f"s{at}", **more) for at in range(count)]


def test_a_double_tap_never_matches_a_player_with_themselves():
    lobby = Lobby().queue(ticket("ann"), ticket("ann"), ticket("again", member("ann")))
    assert lobby.tick() == []
    assert lobby.endings() == {"again": ["refused"]}
    assert lobby.queue(ticket("bob")).teams() == [[["ann"], ["bob"]]]
    assert lobby.queue(ticket("ann"), ticket("cy")).tick() == []


def test_the_odds_of_a_match_have_the_drift_that_its_rating_will_add():
    mode = "teams = 2\nrating.beta = 3\nrating.tau = 4"
    lobby = Lobby(system="trueskill", mode=mode).queue(
        ticket("a", member("a", 25.0, uncertainty=1.0)),
        ticket("b", member("b", 26.0, uncertainty=1.0)),
    )
    (match,) = lobby.tick(60)
    upset = NormalDist(sigma=math.sqrt(2 * (1 + 3**2 + 4**2))).cdf(-1)
    assert min(match["odds"]) == pytest.approx(upset, abs=1e-4)


def test_a_silent_player_is_not_matched_until_heard_again():
    lobby = Lobby(team_size=2, presence_s=30).queue(ticket("a", 1500, 1500))
    lobby.tick(29)
    lobby.send("heartbeat", {"player_ids": ["a0"], "present": True}).tick(31)
    assert lobby.queue(ticket("b", 1500, 1500)).tick() == []
    assert "heartbeat" in why(lobby, "a").reason
    lobby.send(
        "heartbeat",
        {"player_ids": ["a1"], "present": True},
        {"player_ids": ["b1"], "present": False},
    )
    assert lobby.tick() == []
    assert lobby.send("heartbeat", {"player_ids": ["b1"], "present": True}).tick()


def test_a_duo_and_two_solos_with_fill_play_at_once():
    lobby = Lobby(team_size=2).queue(ticket("d", 1500, 1500, fill=True), *solos(2, fill=True))
    assert lobby.teams() == [[["d0", "d1"], ["s0", "s1"]]]


def test_without_fill_a_party_meets_only_its_size_until_pools_merge():
    lobby = Lobby(team_size=2, merge_parties_after_s=60).queue(
        ticket("d", 1500, 1500), *solos(2, fill=True)
    )
    assert lobby.tick(59.5) == []
    assert lobby.tick(60)[0]["relaxations"] == ["merged_parties"]


def test_a_trio_with_fill_plays_as_soon_as_seven_solos_have_come():
    lobby = Lobby(team_size=5).queue(ticket("t", 1500, 1500, 1500, fill=True))
    made = [len(lobby.queue(one).tick()) for one in solos(7, fill=True)]
    assert made == [0] * 6 + [1]


def test_a_rush_of_solos_does_not_starve_a_trio():
    lobby = Lobby(team_size=5).queue(
        ticket("t", 1500, 1500, 1500, fill=True), *solos(20, fill=True)
    )
    assert len(lobby.tick()) == 2 and lobby.endings()["t"] == ["matched"]


@pytest.mark.parametrize(
    ("waited_s", "window"), [(9.5, 50), (10, 75), (60, 200), (100, 300), (299, 300)]
)
def test_a_window_widens_with_the_wait(waited_s, window):
    lobby = Lobby().queue(ticket("a"))
    lobby.tick(waited_s)
    assert why(lobby, "a").window == window
    assert lobby.queue(ticket("b")).tick(waited_s + 0.001)[0]["tickets"][0]["window"] == window


def test_windows_are_scaled_to_the_system_and_widened_by_uncertainty():
    lobby = Lobby(system="trueskill").queue(ticket("a", 25), ticket("new", member("new", None)))
    assert (why(lobby, "a").window, why(lobby, "new").window) == (1.042, 5.208)
    assert [one["members"][0]["source"] for one in lobby.tick()[0]["tickets"]] == [
        "request",
        "starting",
    ]


def test_tickets_meet_once_their_bands_overlap_and_never_beyond_the_cap():
    lobby = Lobby().queue(
        ticket("a", 1000), ticket("b", 1300), ticket("c", 2000), ticket("d", 2301)
    )
    assert lobby.tick(5) == []
    assert (why(lobby, "a").estimate_s, why(lobby, "a").estimate_from) == (35, "widening windows")
    assert "only 1 are within the cap of 300" in why(lobby, "c").reason
    assert lobby.tick(39.5) == []
    (match,) = lobby.tick(40)
    assert (match["band"], match["spread"], match["team_gap"]) == ([1150, 1150], 300, 300)
    assert match["odds"] == pytest.approx([0.151, 0.849], abs=0.001)
    assert lobby.tick(299.5) == lobby.tick(300) == []
    assert lobby.endings()["c"] == lobby.endings()["d"] == ["expired"]


def test_of_three_players_the_closest_two_get_one_duel():
    lobby = Lobby().queue(ticket("a", 1500), ticket("b", 1560), ticket("c", 1570))
    assert (lobby.teams(), lobby.teams()) == ([[["b"], ["c"]]], [])


def test_of_equally_close_tickets_the_older_plays():
    lobby = Lobby(servers=[]).queue(ticket("old", 1520))
    lobby.tick(5)
    lobby.queue(ticket("new", 1480), ticket("b", 1500)).send("lease", lease())
    assert lobby.teams() == [[["b"], ["old"]]]


def test_teams_are_balanced():
    duos = Lobby(team_size=2).queue(*map(ticket, "abcd", [1500, 1510, 1530, 1540]))
    assert duos.teams() == [[["a", "d"], ["b", "c"]]]
    squads = Lobby(teams=25, team_size=4).queue(*(ticket(f"p{at}", 1500 + at) for at in range(100)))
    assert squads.tick()[0]["team_gap"] < 1


@pytest.mark.parametrize(("how", "rating"), [("mean", 1600), ("max", 1800), ("joint", 1696.145)])
def test_a_partys_rating(how, rating):
    assert (
        why(Lobby(team_size=2, party_rating=how).queue(ticket("d", 1400, 1800)), "d").rating
        == rating
    )


def test_a_lobby_starts_short_after_a_wait():
    lobby = Lobby(teams=100, start_short={"after_s": 30, "teams": 50}).queue(*solos(60))
    assert lobby.tick(29.5) == []
    (match,) = lobby.tick(30)
    assert (len(match["tickets"]), match["relaxations"], round(sum(match["odds"]), 6)) == (
        60,
        ["short"],
        1,
    )
    fives = Lobby(team_size=5, start_short={"after_s": 0, "team_size": 4}).queue(*solos(9))
    assert [len(team) for team in fives.teams()[0]] == [4, 4]


@pytest.mark.parametrize(
    ("name", "setting"),
    [("overload", {"tickets": 2, "widen": 4}), ("season_start", {"hours": 1, "widen": 4})],
)
def test_windows_may_widen_faster(name, setting):
    lobby = Lobby(game='seasons.every = "year"', **{name: setting}).queue(
        ticket("a", 1000), ticket("b", 1300)
    )
    assert lobby.tick(9.5) == []
    assert lobby.tick(10)[0]["relaxations"] == [name]


@pytest.mark.parametrize("casual", [False, True])
def test_players_who_share_an_acceptable_region_meet_there(casual):
    def player(name, eu, na):
        return ticket(name, member(name, pings={"eu": eu, "na": na}))

    servers = [lease("e", region="eu"), lease("n", region="na")]
    lobby = Lobby(game=REGIONS, servers=servers, casual=casual)
    assert lobby.queue(player("far", 200, 20), player("a", 40, 150)).tick() == []
    lobby.send("cancel", {"ticket_id": "far"}).queue(player("b", 45, 40))
    assert [(one["region"], one["worst_ping_ms"]) for one in lobby.tick()] == [("eu", 45)]


def test_the_limit_on_pings_may_rise_with_the_wait():
    lobby = Lobby(game=REGIONS, servers=[lease(region="eu")], max_ping_ms=[[0, 50], [10, 100]])
    lobby.queue(*(ticket(name, member(name, pings={"eu": 90})) for name in "ab"))
    lobby.queue(ticket("c", member("c", pings={"eu": 101})))
    assert (len(lobby.tick(9.5)), len(lobby.tick(10))) == (0, 1)
    assert lobby.endings()["c"] == ["refused"]


def test_uncertainty_widens_the_cap():
    def newcomers(uncertainty):
        pair = {"a": 1662.0, "b": 1338.0}.items()
        return (ticket(who, member(who, rating, uncertainty=uncertainty)) for who, rating in pair)

    assert Lobby().queue(*newcomers(290.0)).teams() == [[["a"], ["b"]]]
    assert Lobby().queue(*newcomers(20.0)).tick(299) == []


def test_a_large_party_waits_a_while_for_another():
    lobby = Lobby(team_size=5).queue(ticket("five", *[1500] * 5, fill=True), *solos(5, fill=True))
    assert lobby.tick(19.5) == [] and "large party" in why(lobby, "five").reason
    assert len(lobby.tick(20)) == 1
    lobby = Lobby(team_size=5).queue(ticket("five", *[1500] * 5, fill=True), *solos(5, fill=True))
    (match,) = lobby.queue(ticket("trio", *[1540] * 3, fill=True)).tick()
    assert {"five", "trio"} < {one["ticket_id"] for one in match["tickets"]}


def test_by_default_a_strong_player_cannot_hide_behind_a_weak_one():
    lobby = Lobby(team_size=2).queue(ticket("smurfs", 2400, 600), ticket("plain", 1500, 1500))
    assert lobby.tick(299) == [] and why(lobby, "smurfs").rating == 2100
    assert why(Lobby(team_size=2).queue(ticket("d", 1400, 1800)), "d").rating == 1600


@pytest.mark.parametrize("seed", range(5))
def test_a_short_start_makes_as_few_lobbies_as_the_cap_allows(seed):
    rng, lobby = random.Random(seed), Lobby(teams=60, start_short={"after_s": 30, "teams": 1})
    ratings, made = [rng.gauss(1500, 150) for _ in range(50)], []
    for at, rating in enumerate(ratings):
        made += lobby.queue(ticket(f"t{at}", rating)).tick((at + 1) * 0.56)
    made += [match for second in range(29, 60) for match in lobby.tick(second)]
    fewest, top = 0, -math.inf
    for rating in sorted(ratings):
        fewest, top = (fewest + 1, rating + 300) if rating > top else (fewest, top)
    assert len(made) == fewest <= 3 and sum(len(one["tickets"]) for one in made) == 50


def test_a_server_runs_no_more_matches_than_it_says():
    lobby = Lobby(teams=10, servers=[lease(max_matches=1)], start_short={"after_s": 0, "teams": 2})
    (first,) = lobby.queue(*map(ticket, "abcd", [1000, 1000, 2000, 2000])).tick()
    assert lobby.tick() == []
    assert len(lobby.send("release", {"match_ids": [first["match_id"]]}).tick()) == 1


def test_each_regions_row_has_its_own_waits():
    lobby = Lobby(game=REGIONS, servers=[lease(one, region=one) for one in ("eu", "na")])
    lobby.queue(ticket("a", region="eu"), ticket("b", region="eu"), ticket("c", region="na")).tick(
        1
    )
    lobby.tick(40)
    lobby.queue(ticket("d", region="na")).tick(41)
    rows = outlook(lobby.matchmaker, 41_000)["queues"]
    assert [(one["region"], one["median_wait_s"]) for one in rows] == [("eu", 1), ("na", 21)]


def test_regions_queue_apart_until_they_merge():
    both = {"pings": {"eu": 70, "na": 60}}
    lobby = Lobby(
        game=REGIONS,
        servers=[lease("e", region="eu"), lease("n", region="na")],
        merge_regions_after_s=20,
    )
    lobby.queue(
        ticket("a", member("a", **both), region="eu"), ticket("b", member("b", **both), region="na")
    )
    assert lobby.tick(19.5) == []
    assert [(one["region"], one["relaxations"]) for one in lobby.tick(20)] == [
        ("na", ["merged_regions"])
    ]


def test_a_cancel_wins_or_is_told_that_it_lost():
    lobby = Lobby().queue(*map(ticket, "abc")).send("cancel", *[{"ticket_id": "a"}] * 2)
    lobby.tick()
    lobby.send("cancel", {"ticket_id": "b"}, {"ticket_id": "x"})
    assert lobby.endings() == {"a": ["cancelled"], "b": ["matched"], "c": ["matched"]}
    lost = [tuple(one.body.values()) for one in lobby.decisions if one.kind == "cancel_lost"]
    assert lost == [("b", "the ticket was already matched"), ("x", "no such ticket is waiting")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_block_holds_both_ways(order):
    lobby = Lobby().queue(*[ticket("a", member("a", blocked=["b"])), ticket("b", 1501)][::order])
    assert lobby.tick(200) == []
    assert "neither blocked" in why(lobby, "b").reason
    assert lobby.queue(ticket("c", 1550)).teams() == [[["b"], ["c"]]]


def test_the_last_opponent_is_avoided_for_a_while():
    lobby = Lobby().queue(ticket("a"), ticket("b"))
    lobby.send("release", {"match_ids": [lobby.tick(1)[0]["match_id"]]})
    assert lobby.queue(ticket("a2", member("a")), ticket("b2", member("b"))).tick(30.5) == []
    assert lobby.tick(31)[0]["relaxations"] == ["rematch"]


def test_seats_are_freed_by_a_result_or_a_timeout_and_never_overbooked():
    lobby = Lobby(servers=[lease(capacity=6, load=1)], seat_timeout_s=100).queue(*solos(10))
    first, _ = lobby.tick(1)
    assert lobby.send("lease", lease(capacity=6, load=1)).tick() == []
    assert "free seats" in why(lobby, "s9").reason
    assert len(lobby.send("release", *[{"match_ids": [first["match_id"]]}] * 2).tick(2)) == 1
    assert (len(lobby.tick(100.5)), len(lobby.tick(101)), len(lobby.tick(102))) == (0, 1, 1)


@pytest.mark.parametrize(
    "server", [{"healthy": False}, {"seconds": 0.25}, {"modes": ["other"]}, {"region": "na"}]
)
def test_an_unfit_server_gets_no_match(server):
    lobby = Lobby(
        game=REGIONS + "\nmodes.other = {}\n", servers=[lease(**{"region": "eu"} | server)]
    )
    assert lobby.queue(*solos(2, region="eu")).tick() == lobby.tick(300) == []
    assert "no server within reach had room" in lobby.decisions[0].body["reason"]


@pytest.mark.parametrize("casual", [False, True])
def test_the_nearest_region_with_room_is_taken_and_a_far_one_only_if_casual(casual):
    lobby = Lobby(
        game=REGIONS,
        servers=[lease(one, 2, region=one) for one in ("eu", "na", "asia")],
        casual=casual,
    )
    pings = {"eu": 80, "na": 30, "asia": 200}
    made = lobby.queue(
        *(ticket(name, member(name, pings=pings), region="eu") for name in "abcdef")
    ).tick()
    assert [(one["region"], one["worst_ping_ms"], len(one["notes"])) for one in made] == [
        ("na", 30, 0),
        ("eu", 80, 0),
        *[("asia", 200, 1)] * casual,
    ]


def test_the_forecast_follows_the_arrivals_and_their_trend():
    def wanted(per_s_at):
        lobby = Lobby(game=REGIONS, servers=[lease(region="eu", capacity=5000)])
        for second in range(1, 600):
            lobby.queue(
                *(ticket(f"t{second}.{at}", region="eu") for at in range(per_s_at(second)))
            ).tick(second)
        (queue,) = outlook(lobby.matchmaker, 600_000)["queues"]
        assert (queue["mode"], queue["region"]) == ("it", "eu")
        return queue["seats_wanted"]

    assert wanted(lambda _: 2) == pytest.approx(600, rel=0.03)
    assert wanted(lambda second: 2 + 2 * (second > 300)) > 1300


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (ticket("t", *[1500] * 6), "a party of 6 does not fit a team of 5"),
        (ticket("t", members=[]), "a party of 0"),
        (ticket("t", 1500, 1500), "parties of 2 alone can never make teams of 5; set fill"),
        (ticket("t", member("a"), member("a "), fill=True), "'a' is in the party twice"),
        (ticket("t", mode="trio"), "unknown mode 'trio'"),
        (ticket("t", region="mars"), "unknown region 'mars'"),
        (ticket("t", math.nan), "rating: nan is not a number"),
        (ticket("t", member("a", uncertainty=math.nan)), "uncertainty: nan"),
        (ticket("t", member("a", pings={"eu": math.nan})), "pings: nan"),
        (ticket("t", member("a", pings={"eu": 81})), "no region is within 80 ms"),
        (ticket("t", member("(bot 1)")), "is the id of a bot"),
        (ticket("t", member(" ")), "player_id: it is blank"),
    ],
)
def test_a_bad_ticket_is_refused_at_once(bad, reason):
    (decision,) = Lobby(team_size=5, game=REGIONS).queue(bad).decisions
    assert decision.body["state"] == "refused" and reason in decision.body["reason"]


def test_past_the_pool_limit_new_tickets_are_refused_and_waiting_ones_kept():
    lobby = Lobby(max_tickets=2).queue(*solos(3))
    assert lobby.teams() == [[["s0"], ["s1"]]]
    assert lobby.queue(ticket("s2"), ticket("s3")).teams() == [[["s2"], ["s3"]]]


@pytest.mark.parametrize(
    "bad", [{"region": "mars"}, {"modes": ["trio"]}, {"capacity": -1}, {"seconds": math.nan}]
)
def test_a_bad_lease_is_invalid(bad):
    with pytest.raises(Invalid):
        Lobby(servers=[lease() | bad])


def test_a_small_mode_does_not_starve_a_large_one_of_seats():
    lobby = Lobby(
        team_size=5, game="modes.duel.teams = 2", servers=[lease(capacity=10)], seat_timeout_s=20
    )
    (duel,) = lobby.queue(ticket("a", mode="duel"), ticket("b", mode="duel")).tick()
    lobby.queue(*solos(10, mode="it")).tick()
    assert lobby.queue(ticket("c", mode="duel"), ticket("d", mode="duel")).tick() == []
    (made,) = lobby.send("release", {"match_ids": [duel["match_id"]]}).tick()
    assert made["mode"] == "it"


def test_a_match_starts_short_where_a_full_one_has_no_room():
    lobby = Lobby(
        team_size=5, servers=[lease(capacity=8)], start_short={"after_s": 10, "team_size": 2}
    )
    assert [len(team) for team in lobby.queue(*solos(10)).teams(10)[0]] == [4, 4]


def test_a_party_queues_by_the_pings_that_it_has():
    duo = ticket("d", member("a", pings={"eu": 75, "na": 10}), member("b"))
    assert why(Lobby(team_size=2, game=REGIONS).queue(duo), "d").region == "na"


def test_a_waiting_tickets_id_is_not_for_other_players():
    with pytest.raises(Invalid, match="in use by other players"):
        Lobby().queue(ticket("a"), ticket("a", member("b")))
