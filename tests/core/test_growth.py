"""The work of a job at two sizes, counted in calls and bytes. `benchmarks/growth.py` times it."""

import cProfile
import pstats
import tracemalloc

import pytest

from ladderlog.core.address import BoardId
from ladderlog.core.audit.cases import cases
from ladderlog.core.times import DAY_MS
from ladderlog.ops.audits.explain import player_story
from support.build import command, duel, feed, ladder_of, match, player, result, rules


def calls(work, *arguments):
    with cProfile.Profile() as profile:
        work(*arguments)
    return pstats.Stats(profile).total_calls


def daily_duels(days):
    return [duel(f"m{day}", day * DAY_MS, "ann", "bob") for day in range(days)]


def day_entry(day):
    return command("day", {"at": day * DAY_MS}, f"day {day}")


def calls_to_void_the_oldest(by, days):
    game = rules(f'boards.daily = {{ by = "{by}", period = "day" }}')
    ladder = ladder_of(game, *daily_duels(days), day_entry(days + 9))
    for span in list(ladder.boards.open):
        ladder.boards.close(span)
    return calls(lambda: feed(ladder, [command("void", {"match_id": "m0"}, "void")]).boards)


@pytest.mark.parametrize(("by", "bound"), [("points", 1.1), ("rating", 15)])
def test_a_void_costs_only_as_much_as_the_closed_days_that_it_changes(by, bound):
    _, small, large = (calls_to_void_the_oldest(by, days) for days in (2, 20, 200))
    assert large <= bound * small


def test_a_void_writes_only_the_archives_that_it_changes(embedded):
    def written():
        return {path: path.stat().st_mtime_ns for path in folder.rglob("*.parquet")}

    folder = embedded.given["data"] / "archive"
    embedded.rules('[games.arena]\ntokens = false\nboards.it = { by = "points", period = "day" }')
    embedded.report("arena", [*daily_duels(5), duel("other", 0, "cy", "di")])
    embedded.run("close", "arena")
    before = written()
    embedded.run("void", "arena", "m0", "--reason=r")
    assert len(before) == 5
    assert [path.parent.name for path, _ in written().items() - before.items()] == ["1970-01-01"]
    assert embedded.json("verify", "arena")["ok"]


def test_folding_costs_the_same_for_each_day_and_ban():
    def fold(days):
        game = rules('boards.daily = { by = "points", period = "day" }')
        entries = []
        for day, one in enumerate(daily_duels(days)):
            ban = {"player_id": "bob", "banned": day % 2 == 0, "void_matches": False}
            entries += [result(one, game), command("ban", ban, f"ban {day}"), day_entry(day + 1)]
        return calls(ladder_of, game, *entries)

    _, small, large = map(fold, (2, 10, 100))
    assert large <= 15 * small


def test_explaining_a_player_costs_the_same_among_any_number_of_cases():
    def explain(others):
        game = rules()
        pairs = [("ann", "bob"), *((f"a{at}", f"b{at}") for at in range(others))]
        held = [
            result(duel(f"m{at}", at, *pair), game)._replace(verdict="held")
            for at, pair in enumerate(pairs)
        ]
        ladder = ladder_of(game, *held, duel("m0", 0, "ann", "cy"), duel("m1", 1, "bob", "cy"))
        assert len(cases(ladder)) == others + 3
        found = player_story("arena", ladder, "ann").cases
        assert [(one["kind"], one["match_id"]) for one in found] == [
            ("held", "m0"),
            ("conflict", "m0"),
        ]
        return calls(player_story, "arena", ladder, "ann")

    small, large = map(explain, (50, 500))
    assert large <= 1.1 * small


def test_one_players_many_places_take_no_memory_for_the_others():
    def peak_bytes(places):
        game = rules('boards.it = { by = "points", ties = ["countback", "first"] }')
        crowd = match("race", 0, *(player(f"p{at}", place=at + 1) for at in range(1000)))
        solo = [match(f"m{at}", at, player("veteran", place=at + 1)) for at in range(places)]
        boards, board = ladder_of(game, crowd, *solo).boards, BoardId("all", "global", "it")
        boards.table(board)  # which loads the kernels
        tracemalloc.start()
        boards.table(board)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(200) <= 2 * peak_bytes(20)
