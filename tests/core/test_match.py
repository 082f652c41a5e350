import math

import pytest

from ladderlog.core.match import BadMatch, checked
from support.build import duel, match, player, rules

RULES = rules('regions = ["eu"]\nmodes.duel = {}')


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (duel("m", 1, "a", "a"), "player_id: 'a' is in the match twice"),
        (duel("m", 1, "a", " "), "player_id: it is blank"),
        (duel("m", 1, "a", "b\x1b[2J"), "player_id: .* control character"),
        (duel("m" * 201, 1, "a", "b"), "match_id: it is longer than 200"),
        (duel("m", 2**62, "a", "b"), "ended_at: the time is outside"),
        (duel("m", 1, "a", "b", started_at=2), "started_at: the match starts after"),
        (duel("m", 1, "a", "b", mode="trio"), "mode: unknown mode 'trio'; the rules have duel"),
        (duel("m", 1, "a", "b", region="na"), "region: unknown region 'na'"),
        (match("m", 1), "participants: a match has 1 to 1,000"),
        (match("m", 1, player("a", math.nan)), "score: nan is not a number"),
        (match("m", 1, player("a", math.inf)), "score: inf is not a number"),
        (match("m", 1, player("a", 1e13 + 0.5)), "score: .* must be a whole number"),
        (
            match(
                "m", 1, player("a", place=1, outcome="loss"), player("b", place=2, outcome="win")
            ),
            "outcome: a win is placed behind a loss",
        ),
        (match("m", 1, player("a", place=0)), "place: 0 is not between"),
        (match("m", 1, player("a", 1), player("b")), "score: it is blank"),
        (match("m", 1, player("a", outcome="win"), player("b", outcome="win")), "every side won"),
        (match("m", 1, player("a", outcome="win"), player("b", outcome="draw")), "one side drew"),
        (
            match("m", 1, player("a", team="x", place=1), player("b", team="x", place=2)),
            "place: the players of team 'x' differ",
        ),
    ],
)
def test_a_bad_match_names_its_field(bad, message):
    with pytest.raises(BadMatch, match=message):
        checked(bad, RULES)


def test_reports_of_one_match_come_to_one_form():
    plain = match("m", 1, player("é", 0.3), player("b", 0.0))
    other = match(
        "m ", 1, player(" b", -0.0), player("e\u0301", 0.1 + 0.2), mode="duel", region="global"
    )
    assert repr(checked(plain, RULES)) == repr(checked(other, RULES))
