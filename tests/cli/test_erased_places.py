"""An erased player leaves the live boards, and keeps a place without a name on all others."""

import polars as pl
import pytest

from ladderlog import NotFound
from ladderlog.log.log import EVENTS
from support.season import APRIL, MARCH, RULES, begin, digest

ERASED = "(erased)"
# In March two secret players share first place, and a third is level with cy.
ROWS = {
    "1": "2026-03-01,Secret1,bob,2,0",
    "2": "2026-03-01,Secret2,cy,1,0",
    "3": "2026-03-02,bob,Secret3,1,1",
    "4": "2026-03-02,cy,di,1,1",
    "5": "2026-04-01,Secret1,di,1,0",
}
TIED = RULES + "boards.table.ties = []\nshards = 2\n"
FINAL = [(1, ERASED, 3), (1, ERASED, 3), (3, ERASED, 1), (3, "bob", 1), (3, "cy", 1), (3, "di", 1)]
LIVE = [(1, "bob", 1), (1, "cy", 1), (1, "di", 1)]


def erase(site, *numbers):
    for number in numbers:
        site.client.erase("arena", f"Secret{number}", reason="Asked")


def paged(site):
    page = site.client.top(MARCH, 1)
    entries = page.entries
    while page.next_cursor:
        page = site.client.top(MARCH, 1, page.next_cursor)
        entries += page.entries
    return entries


def test_a_past_table_keeps_its_ranks(embedded):
    site = begin(embedded, ROWS, TIED)
    then = site.client.replay("arena")
    erase(site, 2, 1, 3)
    now = site.client.replay("arena")
    assert site.table(MARCH) == now.standings(MARCH).drop("board").rows() == LIVE
    for end in ({"to_offset": then.offset}, {"to_offset": now.offset}, {"until": "2999-01-01"}):
        past = site.client.replay("arena", **end)
        assert past.standings(MARCH).drop("board").rows() == FINAL
        assert past.digest == then.digest
    unnamed = pl.col("player_id").str.replace(r"Secret\d", ERASED)
    assert past.participations().equals(then.participations().with_columns(unnamed))
    for start in (0, 1):
        flags = f"--from-offset={start}", f"--to-offset={then.offset}", "--board", MARCH
        site.run("replay", "arena", *flags, "--out=past.csv")
        assert pl.read_csv("past.csv").drop("board").rows() == FINAL


@pytest.mark.parametrize("keep_days", [90, 0], ids=["store", "archive"])
def test_a_closed_season_keeps_its_ranks(site, keep_days):
    before = digest(begin(site, ROWS, f"{TIED}seasons.keep_days = {keep_days}"))
    erase(site, 2, 3)
    site.client.close_seasons("arena")
    announced = len(site.read(EVENTS))
    erase(site, 1)

    assert site.table(MARCH) == paged(site) == FINAL
    assert site.table(APRIL) == [(1, ERASED, 3), (2, "di", 0)]
    assert site.client.rank(MARCH, "bob").rank == 3
    assert site.client.neighbors(MARCH, "bob", 2).entries == FINAL[1:]
    for who in ("Secret1", "Secret2", ERASED):
        with pytest.raises(NotFound):
            site.client.rank(MARCH, who)
    assert site.client.replay("arena").standings(MARCH).drop("board").rows() == FINAL

    ends = [one for one in site.client.events(99) if one["board"] == f"{MARCH}:table"]
    assert [tuple(one.values()) for one in ends[-1]["ranks"]] == FINAL
    assert not any(b"Secret" in value for value in site.read(EVENTS)[announced:])
    archives = {path: pl.read_parquet(path) for path in site.given["data"].glob("**/2026-*/*")}
    assert sorted(map(len, archives.values())) == [2, 4, 8, 12]
    assert "Secret" not in str([frame.rows() for frame in archives.values()])
    layout = site.store.catalog("arena").layout
    held = [site.store.dump(layout, at, one) for one in site.store.boards(layout) for at in (0, 1)]
    assert "Secret" not in str(held)
    verified = site.client.verify("arena")
    assert (verified.differences, verified.digest) == ([], before)


def test_a_correction_moves_the_right_one_of_several_erased_players(embedded):
    site = begin(embedded, ROWS, TIED)
    site.client.close_seasons("arena")
    erase(site, 1, 2, 3)
    impact = site.client.void("arena", "3", reason="r", dry_run=True).impact
    moved = [one for one in impact.movers if one["board"] == f"{MARCH}:table"]
    assert [(one["player_id"], one["score_after"]) for one in moved] == [("bob", 0), (ERASED, None)]
    site.client.void("arena", "3", reason="r")
    assert site.table(MARCH) == [*FINAL[:2], (3, "cy", 1), (3, "di", 1), (5, "bob", 0)]
    site.client.ban("arena", "Secret2", reason="r")
    assert site.table(MARCH) == [FINAL[0], (2, "cy", 1), (2, "di", 1), (4, "bob", 0)]
    assert site.client.verify("arena").ok


def test_a_team_that_is_named_after_an_erased_player_loses_the_name(embedded):
    embedded.rules(RULES)
    rows = {
        "player_id": ["Secret1", "ann", "Secret2", "bob"],
        "team": ["Secret1", "Secret1", "Secret2", "Secret2"],
        "place": [1, 1, 2, 2],
    }
    embedded.client.import_results("arena", rows, set={"match_id": "m", "ended_at": "2026-03-01"})
    erase(embedded, 1, 2)
    assert embedded.client.replay("arena").participations()["player_id", "team"].rows() == [
        (ERASED, f"{ERASED} 1"),
        (ERASED, f"{ERASED} 2"),
        ("ann", f"{ERASED} 1"),
        ("bob", f"{ERASED} 2"),
    ]
    assert "Secret" not in embedded.run("explain", "arena", "--match=m", "--format=json")
