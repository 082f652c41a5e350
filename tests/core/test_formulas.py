"""Formulas on cases small enough to work out by eye. These values must hold in every release."""

import json
import re
from decimal import Decimal

import pytest

from ladderlog import Invalid
from ladderlog.core.address import BoardId
from ladderlog.core.audit.view import View
from support.build import command, ladder_of, match, ms, player, rules

IT = BoardId("all", "global", "it")


def game(**keys):
    return rules("[boards.it]\n" + "\n".join(f"{k} = {toml(v)}" for k, v in keys.items()))


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {toml(one)}" for name, one in value.items()) + "}"
    return json.dumps(value)


def runs(*pairs):
    """Solo runs a millisecond apart, of a player and the stat x."""
    seats = (
        player(who, 0, stats={"x": x}, tags={"run": f"r{at}"}) for at, (who, x) in enumerate(pairs)
    )
    return [match(f"r{at}", at, one) for at, one in enumerate(seats)]


def table(matches, **keys):
    return View(ladder_of(game(**keys), *matches)).shown_table(IT).rows()


@pytest.mark.parametrize(
    ("by", "values", "score"),
    [
        ("sum(stats.x) / 2", [3, 4], "3.5"),
        ("avg(stats.x)", [1, 1, 2], "1.333"),
        ("avg(stats.x)", [-0.125, 0], "-0.063"),
        ("sum(stats.x)", [1e15, 0.001, -1e15], "0.001"),
        ("sum(stats.x) * 1000000", [0.0000004, 0.0000004], "0.8"),
        ("sum(stats.x * stats.x)", [1e15], "1e18"),
        ("sum_best(stats.x, 2)", [5, 1, 9, 5], "14"),
        ("last(nullif(stats.x, 0))", [1, 2, 0], "2"),
        ("count_if(stats.x + 0.2 = 0.3)", [0.1], "1"),
        ("count_if(stats.x - 61.2 >= 0.3)", [61.5], "1"),
        ("floor(sum(stats.x / 3))", [1, 1, 1], "1"),
        ("round(max(stats.x), 2)", [1.005], "1.01"),
        ("max(stats.x) % 4 + min(-stats.x) % 4", [7], "0"),
        ("avg(stats.x > 1) + sum((stats.x > 1)::int)", [1, 2], "1.5"),
        ("SUM(CASE stats['x'] WHEN 1 THEN 10 ELSE IF(Score = 0, 1, 2) END)", [1, 2], "11"),
        ("greatest(sum(stats.none), 1) + coalesce(sum(stats.none), 2)", [1], "3"),
        ("sum(stats.x) / sum(stats.x - 1)", [1], None),
        ("sum(stats.x) + sum(stats.none)", [1], None),
        ("sqrt(sum(stats.x))", [-1], None),
    ],
)
def test_a_formula_has_this_value(by, values, score):
    found = table(runs(*(("a", x) for x in values)), by=by)
    assert found == ([(1, "a", Decimal(score))] if score else [])


def test_ranks_go_by_more_decimals_than_are_shown_but_not_by_rounding_noise():
    scorers = runs(("a", 0.9999), ("b", 1), ("b", 1), ("b", 1), ("c", 3), ("d", 3.0003))
    expected = [(1, "d", 1), (2, "b", 1), (2, "c", 1), (4, "a", Decimal("0.333"))]
    assert table(scorers, by="sum(stats.x / 3)", ties=[]) == expected


@pytest.mark.parametrize(
    ("by", "leader"),
    [("sum(stats.x)", "z"), ("max(stats.x)", "z"), ("sum_best(stats.x, 1)", "z"), ("last(5)", "a")],
)
def test_first_favours_whoever_had_all_of_their_value_earlier(by, leader):
    assert table(runs(("z", 5), ("a", 5), ("z", 0)), by=by)[0][:2] == (1, leader)


def test_a_null_loses_a_tie_in_either_direction():
    for way, order in [("asc", "bca"), ("desc", "cba")]:
        tie = f"max(nullif(stats.x, 0)) {way}"
        found = table(runs(("a", 0), ("b", 1), ("c", 2)), by="count(*)", ties=[tie])
        assert "".join(row[1] for row in found) == order


def test_an_entry_shows_the_match_behind_its_best_even_if_that_came_late():
    first, *others = runs(("a", 3), ("a", 4), ("a", 3))
    show = {"run": "tags.run", "games": "games", "odd": "count(*) % 2 = 1"}
    found = table([*others, first], by="min(stats.x)", show=show)
    assert found == [(1, "a", 3, "r0", 3, True)]


def test_an_adjustment_adds_to_one_groups_value():
    adjustment = {"season": "all", "region": "global", "board": "it", "player_id": "a", "at": 9}
    entries = (
        *runs(("a", 1), ("a", 1)),
        command("adjustment", adjustment | {"by": 2, "group": "r1"}, "x"),
    )
    found = table(entries, by="avg(stats.x)", group_by="tags.run")
    assert found == [("r0", 1, "a", 1), ("r1", 1, "a", 3)]


def test_a_rating_within_a_clan_is_that_after_the_last_match_for_it():
    def duel(at, clan):
        return match(f"m{at}", at, player("a", 1, clan=clan), player(f"b{at}", 0))

    its = rules(
        'modes.duel.rating.system = "elo"\nboards.it = { by = "rating", group_by = "clan" }'
    )
    found = ladder_of(its, duel(1, "Owls"), duel(2, "Foxes")).boards.table(IT).rows()
    assert found == [("Foxes", 1, "a", Decimal("1531.264")), ("Owls", 1, "a", 1516)]


def test_a_daily_board_of_everyone_lists_those_who_did_not_play():
    its = rules(
        'modes.duel.rating.system = "elo"\n'
        'boards.it = { by = "rating", period = "day", everyone = true, show = ["games"] }'
    )
    first, second = (
        match(day, ms(day), player("a", 1), player(loser, 0))
        for day, loser in [("2026-03-01", "b"), ("2026-03-03", "c")]
    )
    view = View(ladder_of(its, first, second, command("day", {"at": ms("2026-03-04")}, "day")))
    days = {
        one.span: view.shown_table(one)["player_id", "games"].rows() for one in view.board_ids()
    }
    assert days == {
        "day/2026-03-01": [("a", 1), ("b", 1)],
        "day/2026-03-03": [("a", 1), ("c", 1), ("b", 0)],
        "day/2026-03-04": [("a", 0), ("c", 0), ("b", 0)],
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"by": "pionts"}, "it.by: it is one of points, score"),
        (
            {"by": "sum(kills)"},
            "it.by: at position 5, there is no column 'kills'. Is it stats.kills?",
        ),
        ({"by": "sum(scoer)"}, "at position 5, there is no column 'scoer'. Is it score?"),
        ({"by": "sum(score) +"}, "it.by: at position 12, something is missing next to '+'"),
        ({"by": "sum(score"}, "at position 5, expecting )"),
        ({"by": "sum(score) sum(score)"}, "at position 12, 'sum' does not belong here"),
        ({"by": "sum(score) + place"}, "at position 14, place needs an aggregate around it"),
        ({"by": "sum(avg(score))"}, "at position 5, avg is an aggregate"),
        ({"by": "1 + median(score)"}, "at position 5, a formula cannot have 'median(score)'"),
        ({"by": "count(distinct mode)"}, "a formula cannot have 'DISTINCT mode'"),
        ({"by": "max(score, 3)"}, "at position 12, a formula has no use for this part"),
        ({"by": "sum(score) over ()"}, "a formula cannot have"),
        ({"by": "sum(score) desc"}, "asc and desc belong in ties"),
        ({"by": "sum_best(score)"}, "sum_best takes one value and a count"),
        ({"by": "sum_best(score, 0)"}, "at position 17, a whole number from 1 to 1,000"),
        ({"by": "sum(tags.map)"}, "at position 5, this is text, where a number is needed"),
        ({"by": "sum(score::int)"}, "Use round or floor"),
        ({"by": "1 + 1"}, "it.by: it needs an aggregate"),
        ({"by": "(select max(a) from read_csv('rules.csv'))"}, "a formula cannot have"),
        ({"by": "sum(score); select 1"}, "at position 11, a formula is one expression"),
        ({"by": "sum(__import__('os'))"}, "a formula cannot have"),
        ({"by": "(" * 30 + "count(*)" + ")" * 30}, "at position 21, it nests over 20 deep"),
        ({"by": "- " * 100 + "count(*)"}, "chains over 80 operators"),
        ({"by": "count(*)" + " " * 5000}, "a formula has 1 to 5,000 characters"),
        (
            {"where": 'tags.map = "dust"'},
            "it.where: at position 12, there is no column 'dust'. Text goes",
        ),
        (
            {"where": "tags.map = 'dust"},
            "it.where: at position 12, a quote or a comment is not closed",
        ),
        ({"where": "outcome = 'won'"}, "at position 11, an outcome is 'win', 'draw' or 'loss'"),
        ({"where": "tags.level > 3"}, "at position 14, this is a number, where text is needed"),
        ({"where": "mode in (select 1)"}, "a formula has no use for this part"),
        ({"where": "count(*) > 1"}, "it.where: at position 1, count is an aggregate"),
        ({"having": "count(*)"}, "it.having: at position 1, this is a number, where a condition"),
        ({"ties": ["first", "sum(scor) desc"]}, "it.ties.1: at position 5, there is no column"),
        ({"ties": ["sum(score) nulls first"]}, "a formula has no use for this part"),
        ({"group_by": "has_left"}, "it.group_by: it needs text or a number"),
        ({"show": {"run": "tags.run"}}, "it.show.run: at position 1, tags.run needs an aggregate"),
        ({"show": {"rank": "games"}}, "it.show.rank: entries have a field of this name"),
        ({"show": ["kills"]}, "it.show: a list takes games, wins"),
        ({"cohorts": {"size": 4, "up": 3, "down": 2}}, "up and down add up to more than size"),
        ({"everyone": True}, 'everyone is for a board by "rating"'),
    ],
)
def test_a_mistake_names_its_key_and_position(keys, message):
    with pytest.raises(Invalid, match=re.escape(message)):
        game(**{"by": "score"} | keys)


def test_a_formula_at_the_limits_is_taken():
    by = "(" * 19 + " + ".join(f"sum(stats.x * {at})" for at in range(55)) + ")" * 19
    assert table(runs(("a", 1)), by=by) == [(1, "a", sum(range(55)))]
