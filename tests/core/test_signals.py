"""The soft signals, on a simulated crowd."""

import random
from zlib import crc32

import pytest

from ladderlog.core.integrity import players, state
from ladderlog.core.integrity.detector import AnomalyDetector
from ladderlog.core.integrity.rules import Integrity
from ladderlog.core.times import DAY_MS
from ladderlog.sinks.segment_store import ParquetSegmentStore
from support.build import match, player
from support.crowd import KINDS, Played, crowd
from support.detection import flagged_in, score, verdicts


@pytest.fixture(scope="module")
def world():
    return crowd(seed=50, players=1200, days=16, cheats=4)


def test_each_kind_of_cheat_is_flagged_and_few_honest_players_are(world):
    kinds, played = world
    found = score(kinds, played, verdicts(played))
    assert found.held <= 2 and found.flagged <= 0.02 * found.honest_players
    assert all(found.caught[kind] >= found.cheats[kind] / 2 > 0 for kind in KINDS), found


@pytest.mark.long
def test_results_that_come_late_out_of_order_and_twice_alarm_no_one(world):
    honest = [one for one in world[1] if not one.cheats]
    burst = honest[-8000:]
    partitions = [burst[at::4] for at in range(4)]
    random.Random(0).shuffle(partitions)
    late = [one for partition in partitions for one in partition for _ in range(2)]
    entries = list(verdicts(honest[:-8000] + late))[-len(late) :]
    values = [
        one["value"]
        for entry in entries
        for f in entry.findings
        for one in f["signals"]
        if one["name"] == "no_rest"
    ]
    assert not any(entry.verdict == "held" for entry in entries)
    assert len(set().union(*map(flagged_in, entries))) <= 6 and max(values, default=0) < 1


@pytest.mark.long
def test_a_result_in_the_future_blinds_no_signal(world):
    kinds, played = world
    future = Played(match("f", 2**51, player("x", 1), player("y", 0), mode="duel"), {}, [])
    entries = list(verdicts([future, *played]))[1:]
    assert score(kinds, played, entries).caught["pair"] >= 2


def bytes_a_player(known):
    activity = known.activity
    arrays = [activity.pace, activity.matches]
    for stats in known.modes.values():
        arrays += stats.players, stats.links, stats.opponents, stats.tallies
    devices = (activity.devices.nbytes + activity.accounts.nbytes) // len(known.names)
    return sum(array[0].nbytes for array in arrays) + devices


@pytest.mark.long
def test_a_no_show_raises_no_flag_and_memory_does_not_grow_with_matches(world):
    def no_show(at, winner, loser):
        sides = player(winner, outcome="win"), player(loser, outcome="loss", left=True)
        return Played(match(f"n{at}", 2**41 + at, *sides, mode="duel"), {}, [])

    no_shows = [no_show(at, *["p1", "p2"][:: (-1) ** at]) for at in range(200)]
    detector = AnomalyDetector(None)
    list(verdicts(world[1][:20_000], detector=detector))
    size = bytes_a_player(detector.players)
    assert not any(one.findings for one in verdicts(no_shows, detector=detector))
    list(verdicts(world[1][20_000:], detector=detector))
    assert bytes_a_player(detector.players) <= size < 1000


def test_players_who_are_away_leave_memory_and_come_back_with_their_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(players, "AWAY_IN_MEMORY", 20)  # so that they go to files
    rng, played = random.Random(0), []
    for week, group in enumerate("abcabcb"):  # each group plays on one day, and the regulars on all
        pairs = [rng.sample([f"{group}{at}" for at in range(60)], 2) for _ in range(300)]
        for at, (one, other) in enumerate([*pairs, ("ann", "bob"), ("bob", "cy")]):
            sides = player(one, rng.randrange(50, 99)), player(other, rng.randrange(50))
            time_ms = 2**40 + week * 6 * DAY_MS + at * 1000
            its = match(f"m{len(played)}", time_ms, *sides, mode="duel")
            played.append(Played(its, {one: hash_of(one), other: hash_of(other)}, []))

    def after_all(in_memory):
        detector = AnomalyDetector(store := ParquetSegmentStore(tmp_path))
        detector.players = known = players.Players(store, in_memory)
        for start in range(0, len(played), 302):
            list(verdicts(played[start : start + 302], detector=detector))
        held = len(known.names)
        codes = known.names.array(sorted({who for one in played for who in one.devices}))
        known.admit()
        stats, ann = known.in_mode("duel"), known.names.find("ann")
        met = known.names.names(stats.opponents[ann]).to_list()
        compared = [state.RATING, state.GAMES, state.MEAN, state.OWN, state.WINS]
        return held, stats.players[codes][:, compared].tolist(), stats.links[codes, 1].tolist(), met

    (few, *figures), (everyone, *expected) = after_all(0), after_all(1000)
    assert (few, everyone) == (1 + 123, 1 + 183)
    assert figures == expected


def hash_of(player_id):
    return crc32(player_id.encode())


def duels_of(pairs, every_s, **loser):
    """Each pair is a winner and a loser."""
    sides = ((player(a, outcome="win"), player(b, outcome="loss", **loser)) for a, b in pairs)
    matches = (
        match(f"m{at}", 2**40 + at * every_s * 1000, *its, mode="duel")
        for at, its in enumerate(sides)
    )
    return [Played(one, {}, []) for one in matches]


def passed(played, **thresholds):
    """The number of each match that flags, with whom and why."""
    return [
        (at + 1, finding["player_id"], one["name"], one["value"])
        for at, entry in enumerate(verdicts(played, Integrity(**thresholds)))
        for finding in entry.findings
        for one in finding["signals"]
        if entry.verdict == "flagged" and one["value"]
    ]


@pytest.mark.parametrize("left", [False, True])
def test_many_wins_over_one_account_are_flagged_in_a_new_mode(left):
    assert passed(duels_of([("ann", "alt")] * 60, 3, left=left)) == [
        (31, "ann", "wins_over_one", 31)
    ]
    assert passed(duels_of([("ann", "bob"), ("bob", "ann")] * 60, 3)) == []
    assert passed(duels_of([("ann", "(bot 1)")] * 60, 3)) == []
    assert passed(duels_of([("ann", "bob")] * 60, 180)) == []


def test_a_pace_or_a_win_rate_past_its_threshold_is_flagged_once():
    wins = [("ann", f"p{at}") for at in range(70)]
    assert passed(duels_of(wins, 30), matches_per_hour=60) == [(61, "ann", "matches_per_hour", 61)]
    assert passed(duels_of(wins, 61), matches_per_hour=60) == []
    wins[7] = "p7", "ann"
    assert passed(duels_of(wins, 600), win_rate=0.95) == [(50, "ann", "win_rate", 0.98)]
    assert passed(duels_of(wins, 600), win_rate=0.98) == []


def test_honest_players_who_are_paired_at_random_are_not_flagged():
    rng = random.Random(0)
    skills = [rng.gauss(0, 2) for _ in range(400)]
    pairs = (rng.sample(range(400), 2) for _ in range(20_000))
    ranked = (sorted(two, key=lambda at: rng.gauss(-skills[at], 1)) for two in pairs)
    played = duels_of([(f"p{a}", f"p{b}") for a, b in ranked], 30)

    def flagged(**weights):
        return set().union(*map(flagged_in, verdicts(played, Integrity(weights=weights))))

    assert not flagged() and len(flagged(pace=1.0)) > 4
