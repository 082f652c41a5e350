"""What boards show, on cases small enough to work out by eye."""

from decimal import Decimal

import pytest

from support.build import command, duel, ladder_of, match, ms, player, rules, run, tables


def board(toml, *matches, name="all:global:it"):
    return tables(ladder_of(rules(f"[boards.it]\n{toml}"), *matches))[name]


def runs(*scores):
    return [run(f"r{at}", at, *pair) for at, pair in enumerate(scores)]


def test_the_same_result_three_times_rates_once():
    ladder = ladder_of(rules('modes.duel.rating.system = "elo"'), *[duel("m", 1, "a", "b")] * 3)
    assert ladder.ratings("duel")["value", "games"].rows() == [(1516, 1), (1484, 1)]
    assert tables(ladder) == {"all:global:table": [(1, "a", 3), (2, "b", 0)]}


def test_a_second_different_result_is_a_conflict():
    ladder = ladder_of(rules(), duel("m", 5, "a", "b"), duel("m", 1, "b", "a"))
    assert tables(ladder) == {"all:global:table": [(1, "a", 3), (2, "b", 0)]}
    assert ladder.moderation.conflicts == {2: "m"}


@pytest.mark.parametrize("by", ["score", "best", "latest"])
def test_whoever_scored_first_is_listed_first(by):
    scorers = runs(("m", 100), ("z", 100), ("a", 100))
    expected = [(1, "m", 100), (2, "z", 100), (3, "a", 100)]
    assert board(f'by = "{by}"', *reversed(scorers)) == expected


def test_without_tie_rules_equal_scores_share_a_rank():
    scorers = runs(("d", 99), ("c", 100), ("b", 100), ("a", 101))
    expected = [(1, "a", 101), (2, "b", 100), (2, "c", 100), (4, "d", 99)]
    assert board('by = "score"\nties = []', *scorers) == expected


def test_huge_scores_a_millisecond_apart_are_told_apart():
    noon = ms("2026-03-01T12:00")
    scorers = (
        run("1", noon + 1, "a", 1e12),
        run("2", noon, "z", 1e12),
        run("3", 0, "b", 1e12 - 0.001),
    )
    expected = [(1, "z", 10**12), (2, "a", 10**12), (3, "b", Decimal("999999999999.999"))]
    assert board('by = "score"', *scorers) == expected


def test_a_total_may_pass_64_bits():
    assert board('by = "score"', *runs(*[("a", 1e15)] * 20)) == [(1, "a", 2 * 10**16)]


def test_zero_and_negative_scores_are_ranked():
    assert board('by = "score"', *runs(("a", -0.5), ("b", 0))) == [(1, "b", 0), (2, "a", -0.5)]


@pytest.mark.parametrize(
    ("toml", "score"),
    [
        ('by = "best"', 100),
        ('by = "best"\norder = "ascending"', 50),
        ('by = "latest"', 50),
        ('by = "score"', 150),
    ],
)
def test_100_then_50_leaves_one_entry(toml, score):
    assert board(toml, *runs(("a", 100), ("a", 50))) == [(1, "a", score)]


def test_a_blank_score_is_nobodys_best_and_no_place_loses_to_any():
    race = match("r", 1, player("a", 61.5, place=2), player("b", 60.25, place=1), player("dnf"))
    assert board('by = "best"\norder = "ascending"', race) == [(1, "b", 60.25), (2, "a", 61.5)]
    by_place = 'by = "points"\npoints = [9, 6, 4]'
    assert board(by_place, race) == [(1, "b", 9), (2, "a", 6), (3, "dnf", 0)]


def test_a_player_who_left_loses_though_their_team_won():
    winners = player("a", team="x", outcome="win"), player("b", team="x", outcome="win", left=True)
    game = match("m", 1, *winners, player("c", outcome="loss"))
    assert board('by = "points"', game) == [(1, "a", 3), (2, "b", 0), (2, "c", 0)]


def test_a_solo_run_has_no_outcome_and_no_rating():
    ladder = ladder_of(rules(), run("r", 1, "a", 10))
    assert tables(ladder) == {"all:global:table": [(1, "a", 0)]}
    assert ladder.ratings("default").is_empty()


def test_each_season_and_region_has_its_own_board():
    game = rules(
        'regions = ["eu", "na"]\nseasons = { every = "month", timezone = "Europe/Berlin" }'
    )
    march, april = ms("2026-03-31T21:59:59.999"), ms("2026-03-31T22:00")
    ladder = ladder_of(game, duel("1", april, "b", "a"), duel("2", march, "a", "b", region="eu"))
    leaders = {name: table[0][1] for name, table in tables(ladder).items()}
    assert leaders == {
        "2026-03:eu:table": "a",
        "2026-03:global:table": "a",
        "2026-04:global:table": "b",
    }


def test_a_batch_is_inert_until_its_commit():
    void = command("void", {"match_id": "m"}, "void", batch=b"b" * 12)
    commit = command("commit", {"entries": 1}, "commit", batch=b"b" * 12)
    assert tables(ladder_of(rules(), duel("m", 1, "a", "b"), void))
    assert not tables(ladder_of(rules(), duel("m", 1, "a", "b"), void, commit))
