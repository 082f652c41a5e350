"""Matches that end at the same time are rated in the order in which they were played."""

import shlex

import pytest

from support.build import duel, ms

RULES = (
    '[games.arena]\ntokens = false\nmodes.duel.rating.system = "elo"\nboards.skill.by = "rating"'
)
SKILL = "arena:all:global:skill"


def leader(site):
    return site.table(SKILL)[0][1]


def order(site):
    return site.client.replay("arena").participations().filter(outcome="win")["match_id"].to_list()


def load(site, command, header, *rows):
    site.rules(RULES)
    flags = ["--reason=r"] * (command == "backfill")
    return site.json(command, "arena", site.write("in.csv", "\n".join([header, *rows])), *flags)


@pytest.mark.parametrize(("first", "last"), [("ann", "bob"), ("bob", "ann")])
@pytest.mark.parametrize(
    ("column", "cells"),
    [("note", ["", ""]), ("match_id", ["9", "10"]), ("match_id", ["semi", "final"])],
)
def test_whoever_won_last_leads(embedded, column, cells, first, last):
    rows = f"{cells[0]},2026-03-01,{first},{last}", f"{cells[1]},2026-03-01,{last},{first}"
    load(embedded, "import", f"{column},ended_at,winner,loser", *rows)
    assert leader(embedded) == last
    assert load(embedded, "import", f"{column},ended_at,winner,loser", *rows)["unchanged"] == 2


@pytest.mark.parametrize("column", ["match_id", "sequence"])
def test_numbered_ids_or_a_column_outrank_the_order_of_rows(embedded, column):
    rows = "10,2026-03-01,bob,ann", "9,2026-03-01,ann,bob"
    load(embedded, "import", f"{column},ended_at,winner,loser", *rows)
    assert leader(embedded) == "bob"


def test_only_matches_that_share_a_time_and_a_player_get_a_sequence(embedded):
    rows = ["2026-03-01,a,b", "2026-03-01,c,d", "2026-03-01,b,e", "2026-03-02,a,b"]
    load(embedded, "import", "ended_at,winner,loser", *rows)
    plays = embedded.client.replay("arena").participations().filter(outcome="win")
    assert plays["player_id", "sequence"].rows() == [("c", None), ("a", 1), ("b", 2), ("a", None)]


def test_a_backfill_changes_the_order_only_where_the_file_has_another(embedded):
    header = "match_id,ended_at,winner,loser"
    a, b, c = "x,2026-03-01,ann,bob", "q,2026-03-01,ann,cy", "k,2026-03-01,bob,ann"
    load(embedded, "import", header, a, b, c)
    for some in ([c], [b, c]):
        assert load(embedded, "backfill", header, *some)["corrected"] == 0
    assert order(embedded) == ["x", "q", "k"]
    file = embedded.write("sorted.csv", "\n".join([header, c, b, a]))
    assert "in another order" in embedded.error("backfill", "arena", file, "--reason=r")
    embedded.run("backfill", "arena", file, "--reason=r", "--yes")
    assert order(embedded) == ["k", "q", "x"]


@pytest.mark.parametrize("command", ["import", "backfill"])
def test_a_day_that_comes_in_several_files_keeps_their_order(embedded, command):
    rows = [f"{name},2026-03-01,ann,{name}s-rival" for name in "zyxwv"]
    for some in (rows[:2], rows[2:4], rows[4:]):
        load(embedded, command, "match_id,ended_at,winner,loser", *some)
    assert order(embedded) == list("zyxwv")


def test_a_forgotten_match_can_be_put_in_the_middle_of_its_day(embedded):
    header = "match_id,ended_at,winner,loser"
    a, b, c = (f"{name},2026-03-01,ann,{name}s-rival" for name in "zyx")
    load(embedded, "import", header, a, c)
    done = load(embedded, "backfill", header, a, b, c)
    assert (done["added"], done["corrected"], done["unchanged"]) == (1, 0, 2)
    assert order(embedded) == list("zyx")


def test_a_server_can_give_a_sequence(site):
    site.rules(RULES)
    noon = ms("2026-03-01T12:00")
    played = duel("a", noon, "bob", "ann", sequence=2), duel("b", noon, "ann", "bob", sequence=1)
    site.report("arena", played)
    site.run("run", "--until-idle")
    assert leader(site) == "bob"


def test_a_result_that_was_imported_is_a_duplicate_on_the_topic(embedded):
    header = "match_id,ended_at,player_a,player_b,score_a,score_b"
    load(embedded, "import", header, "9,2026-03-01,ann,bob,1,0", "10,2026-03-01,bob,ann,1,0")
    embedded.report("arena", [duel("10", ms("2026-03-01"), "bob", "ann")])
    embedded.run("run", "--until-idle")
    assert (leader(embedded), embedded.client.cases("arena")) == ("bob", [])


@pytest.mark.parametrize(("first", "last"), [("ann", "bob"), ("bob", "ann")])
def test_init_keeps_a_time_beside_a_date(embedded, first, last):
    rows = f"2026-03-01,18:30,{last},{first}\n2026-03-01,9:15,{first},{last}"
    file = embedded.write("in.csv", f"Date,Time,winner,loser\n{rows}")
    embedded.run(*shlex.split(embedded.run("init", "--from", file).splitlines()[-1])[1:])
    assert leader(embedded) == last


@pytest.mark.parametrize("times", [["1:31:44", "1:31:50"], ["61.2", "75"]])
def test_init_does_not_take_race_times_for_the_time_of_day(embedded, times):
    rows = (f"r1,2026-03-01,p{at},{at},{time}" for at, time in enumerate(times, 1))
    file = embedded.write("in.csv", "\n".join(["match_id,date,player_id,place,time", *rows]))
    assert "ended_at=date " in embedded.run("init", "--from", file)
