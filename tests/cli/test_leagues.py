"""Leagues of cohorts: who joins which, and what a correction leaves alone."""

import pytest

from ladderlog.core.ladder.leagues import due_placements
from support.build import command, feed, ladder_of, rules, run

BOARD = """boards.league = { by = "score", period = "week", \
cohorts = { size = 3, up = 1, down = 1, leagues = ["bronze", "silver"] } }"""
RULES = f'[games.arena]\nregions = ["eu"]\nboards.total.by = "score"\n{BOARD}'
WEEKS = {
    "2020-03-02": {"gus": 1, "ann": 5, "bob": 9, "cy": 7, "di": 3, "eve": 4, "fay": 2},
    "2020-03-09": {"bob": 1, "cy": 5, "fay": 3, "ann": 2, "new": 8},
    "2020-03-23": {"bob": 1, "cy": 1, "new": 1, "gus": 1},
}
WHY = "--reason=Because"


def results(site, *days):
    rows = [
        f"{who}-{day},{day}T10:0{at},{who},{score}"
        for day in days
        for at, (who, score) in enumerate(WEEKS[day].items())
    ]
    return site.write("runs.csv", "\n".join(["match_id,ended_at,player_id,score", *rows]))


def cohorts(site, week):
    board = f"arena:all:global:league:2020-W{week}"
    pages = (site.client.top(board, group=one) for one in site.client.groups(board))
    return {page.group: [one.player_id for one in page.entries] for page in pages}


def assert_went_as_planned(site):
    assert cohorts(site, 10) == {
        "bronze-1": ["bob", "ann", "gus"],
        "bronze-2": ["cy", "eve", "di"],
        "bronze-3": ["fay"],
    }
    assert cohorts(site, 11) == {"bronze-1": ["new", "ann"], "silver-1": ["cy", "fay", "bob"]}
    assert cohorts(site, 13) == {"bronze-1": ["bob", "gus"], "silver-1": ["cy", "new"]}


def test_players_join_at_their_first_match_and_move_by_their_last_cohort(site):
    site.rules(RULES)
    for day in WEEKS:
        site.run("import", "arena", results(site, day))
        site.run("close", "arena")
    assert_went_as_planned(site)
    board = "arena:all:global:league:2020-W11"
    page = site.json("top", board, "--cohort-of=bob")
    assert page["group"] == "silver-1"
    assert [one.get("move") for one in page["entries"]] == [None, None, "down"]
    assert [one and one.rank for one in site.client.ranks(board, ["bob", "di", "new"])] == [
        3,
        None,
        1,
    ]
    assert len(site.client.neighbors(board, "ann").entries) == 2
    assert "name a group, or a player's cohort" in site.error("top", board)
    assert "only region is global" in site.error("top", board.replace("global", "eu"))
    story = site.client.explain_player("arena", "bob").cohorts
    assert [one["why"] for one in story] == ["new", "promoted", "relegated"]
    assert site.json("verify", "arena")["ok"]


def test_a_correction_changes_standings_and_reshuffles_no_one(embedded):
    embedded.rules(RULES)
    imported = embedded.json("import", "arena", results(embedded, *WEEKS))["offset"]
    assert_went_as_planned(embedded)
    voided = embedded.json("void", "arena", "bob-2020-03-02", WHY)["offset"]
    assert cohorts(embedded, 10)["bronze-1"] == ["ann", "gus"]
    assert cohorts(embedded, 11)["silver-1"] == ["cy", "fay", "bob"]
    embedded.run("revert", "arena", f"--offset={voided}", WHY)
    undone = embedded.json("revert", "arena", f"--from-offset={imported}", WHY, "--yes")["offset"]
    assert cohorts(embedded, 11) == {}
    embedded.run("revert", "arena", f"--offset={undone}", WHY)
    assert_went_as_planned(embedded)
    assert embedded.json("verify", "arena")["ok"]


def test_leagues_can_be_tried_on_past_weeks_and_then_added(embedded):
    embedded.rules(RULES.removesuffix(BOARD))
    embedded.run("import", "arena", results(embedded, *WEEKS))
    embedded.rules(RULES)
    board = "arena:all:global:league:2020-W13:silver-1"
    tried = embedded.client.replay("arena", rules=embedded.folder / "ladderlog.toml")
    assert tried.standings(board)["player_id"].to_list() == ["cy", "new"]
    embedded.run("rules", "apply", "--from=start")
    assert_went_as_planned(embedded)
    assert embedded.json("replay", "arena")["digest"] == tried.digest


@pytest.mark.parametrize("first", [0, 1])
def test_of_two_writers_the_first_places_and_no_cohort_overfills(first):
    scorers = [run(f"r{at}", at, f"p{at}", 1) for at in range(5)]
    ladders = [ladder_of(rules(BOARD), *some) for some in (scorers[3:], scorers)]
    planned = [due_placements(one.boards) for one in ladders]
    entries = [command("placement", one, str(one)) for one in planned[first] + planned[1 - first]]
    ladder = feed(ladders[1], entries + entries)
    feed(ladder, [command("placement", one, "again") for one in due_placements(ladder.boards)])
    table = ladder.boards.table(*ladder.boards.ids())
    leading = ["p0", "p3", "p4"] if first == 0 else ["p0", "p1", "p2"]
    assert table.filter(group="bronze-1")["player_id"].to_list() == leading
    assert len(table) == 5


def test_another_edition_places_anew_from_a_period_on(embedded):
    embedded.rules(RULES)
    wrong = embedded.write("wrong.csv", "ended_at,player_id,score\n2020-03-09,bob,1\n")
    embedded.run(
        "revert", "arena", f"--offset={embedded.json('import', 'arena', wrong)['offset']}", WHY
    )
    embedded.run("import", "arena", results(embedded, *WEEKS))
    misplaced = cohorts(embedded, 11)
    assert "bob" in misplaced["bronze-1"]
    embedded.rules(RULES.replace("size = 3", "size = 3, edition = 2"))
    applied = embedded.json("rules", "apply", "--from=2020-03-09")["offset"]
    assert_went_as_planned(embedded)
    embedded.rules(RULES)
    embedded.run("revert", "arena", f"--offset={applied}", WHY)
    assert cohorts(embedded, 11) == misplaced


def test_players_keep_their_level_when_a_league_is_renamed(embedded):
    embedded.rules(RULES)
    embedded.run("import", "arena", results(embedded, *[*WEEKS][:2]))
    embedded.rules(RULES.replace("silver", "platinum"))
    embedded.run("rules", "apply", "--from=start")
    embedded.run("import", "arena", results(embedded, [*WEEKS][2]))
    assert cohorts(embedded, 13)["platinum-1"] == ["cy", "new"]
