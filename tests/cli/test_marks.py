"""What was the table when prizes were paid, what is it now, and who is owed what?"""

import pytest

from support.season import MARCH, RULES, begin, digest, results_file

BOARD = f"{MARCH}:table"
SEASON = {"5": "2026-03-03,ann,cy,1,0", "6": "2026-03-04,bob,di,0,0"}  # ann 6, bob 4, di 1, cy 0


def owed(site, *flags, prizes="rank,prize\n1,100\n2,50.50\n3,10"):
    file = site.write("prizes.csv", prizes)
    done = site.json("diff", "arena", "--from=paid", "--board", BOARD, "--prizes", file, *flags)
    return {
        one["player_id"]: (one["rank_before"], one["rank_after"], float(one["owed"]))
        for one in done["players"]
    }


@pytest.fixture
def paid(embedded):
    begin(embedded, SEASON).run("mark", "arena", "paid")
    return embedded


def correct(site, changes):
    site.run("backfill", "arena", results_file(site, SEASON | changes), "--reason=r")


def test_a_correction_moves_prizes(paid):
    assert owed(paid) == {}
    correct(paid, {"1": "2026-03-01,ann,bob,0,2"})
    assert owed(paid) == {"ann": (1, 2, -49.5), "bob": (2, 1, 49.5)}
    assert owed(paid, "--to=paid") == {}


def test_players_who_share_a_rank_split_its_prizes(embedded):
    paid = begin(embedded, SEASON, RULES + "boards.table.ties = []")
    paid.run("mark", "arena", "paid")
    paid.run("void", "arena", "5", "--reason=r")
    paid.run("void", "arena", "6", "--reason=r")
    assert owed(paid) == {
        "ann": (1, 1, -24.75),
        "bob": (2, 1, 24.75),
        "cy": (4, 3, 10),
        "di": (3, None, -10),
    }


def test_a_ban_moves_others_up_and_an_erasure_does_not(paid):
    paid.run("erase", "arena", "ann", "--reason=r")
    assert owed(paid) == {}
    paid.run("ban", "arena", "bob", "--reason=r")
    assert owed(paid) == {"bob": (2, None, -50.5), "di": (3, 2, 40.5), "cy": (4, 3, 10)}


@pytest.mark.parametrize("rows", ["1,100\n1,50", "1,much", "first,100"])
def test_a_wrong_prize_file_names_its_line(paid, rows):
    file = paid.write("prizes.csv", f"rank,prize\n{rows}")
    assert "line" in paid.error("diff", "arena", "--from=paid", "--board", BOARD, "--prizes", file)


def test_a_mark_never_moves_and_works_wherever_an_offset_does(paid):
    before = digest(paid)
    correct(paid, {"1": "2026-03-01,ann,bob,0,2"})
    assert "paid" in paid.error("mark", "arena", "paid")
    assert "digits alone" in paid.error("mark", "arena", "2026")
    assert "paid" in paid.error("replay", "arena", "--to-offset=payd")
    assert digest(paid, "--to-offset=paid") == before != digest(paid)
    paid.run("revert", "arena", "--from-offset=paid", "--reason=r", "--yes")
    assert owed(paid) == {}


def test_played_until_reads_an_import_as_of_a_match_date(new_site):
    site, early = begin(new_site(), SEASON), begin(new_site(), {"3": None, "4": None})
    until = site.client.replay("arena", played_until="2026-03-02")
    assert until.standings().equals(early.client.replay("arena").standings())
    assert site.json("replay", "arena", "--played-until=2026-03-02")["matches"] == 2
