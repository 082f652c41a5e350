"""Stopping early never pays on a board where the lowest leads."""

import pytest

RACE = "race,2026-03-01,ann,1,61.2,"
QUICK = "quick,2026-03-02"


def table(site, board, *rows):
    site.rules(f"[games.arena.boards.it]\n{board}")
    lines = ["match_id,ended_at,player_id,place,score,left", *rows]
    site.run("import", "arena", site.write("laps.csv", "\n".join(lines)))
    return [(rank, who, float(score)) for rank, who, score in site.table("arena:all:global")]


@pytest.mark.parametrize("by", ["best", "latest", "score"])
def test_only_a_finisher_has_a_time(embedded, by):
    stopped = [
        "race,2026-03-01,word,DNF,14.5,",
        "race,2026-03-01,blank,,14.5,",
        "race,2026-03-01,leaver,2,14.5,true",
        "solo 1,2026-03-01,word alone,DNF,14.5,",
        "solo 2,2026-03-01,leaver alone,,14.5,true",
        "wreck,2026-03-01,one of all,DNF,14.5,",
        "wreck,2026-03-01,other of all,DNF,14.5,",
    ]
    solo = "solo 3,2026-03-01,bob,,70,"
    found = table(embedded, f'by = "{by}"\norder = "ascending"', RACE, solo, *stopped)
    assert found == [(1, "ann", 61.2), (2, "bob", 70)]


@pytest.mark.parametrize("by", ["best", "latest"])
def test_an_earlier_time_stands_after_a_dnf(embedded, by):
    rows = RACE, f"{QUICK},ann,DNF,14.5,", f"{QUICK},bob,1,50,"
    found = table(embedded, f'by = "{by}"\norder = "ascending"', *rows)
    assert found == [(1, "bob", 50), (2, "ann", 61.2)]


@pytest.mark.parametrize(
    ("board", "totals"), [('by = "score"', (120, 61.2)), ('by = "points"\npoints = [1, 2]', (3, 1))]
)
def test_a_sum_with_a_dnf_is_behind_every_whole_one(new_site, board, totals):
    site = new_site("kafka", "redis")
    rows = RACE, "race,2026-03-01,bob,2,70,", f"{QUICK},ann,DNF,14.5,", f"{QUICK},bob,1,50,"
    found = table(site, f'{board}\norder = "ascending"', *rows)
    assert found == [(1, "bob", totals[0]), (2, "ann", totals[1])]
    assert site.client.rank("arena:all:global", "ann").rank == 2


def test_a_dnf_does_not_finish_with_their_team(embedded):
    embedded.rules('[games.arena.boards.it]\nby = "best"\norder = "ascending"')
    race = {
        "player_id": ["ann", "bob", "cy", "di"],
        "team": ["red", "red", "red", "blue"],
        "place": ["1", "DNF", "", "2"],
        "score": [61, 14, 62, 63],
    }
    embedded.client.import_results("arena", race, set={"match_id": "m", "ended_at": "2026-03-01"})
    assert [who for _, who, _ in embedded.table("arena:all:global")] == ["ann", "cy", "di"]


def test_what_a_leaver_scored_counts_where_the_highest_leads(embedded):
    found = table(embedded, 'by = "best"', RACE, "race,2026-03-01,bob,,90,true")
    assert found == [(1, "bob", 90), (2, "ann", 61.2)]
