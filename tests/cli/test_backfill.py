from datetime import UTC, datetime

import polars as pl
import pytest

from ladderlog import encode_command
from ladderlog.log.log import COMMANDS, ledger
from ladderlog.ops.writing import send
from support.build import duel, ms
from support.season import APRIL, HEADER, MARCH, RULES, begin, digest, results_file, scores

TRUTH = {"1": "2026-03-01,ann,bob,0,2", "3": None, "5": "2026-03-20,cy,ann,1,0"}
COUNTS = ("added", "corrected", "voided", "unchanged")


def backfill(site, file, *flags):
    done = site.json("backfill", "arena", file, "--reason=Audit", *flags)
    return [done[name] for name in COUNTS]


def end(site):
    return site.log.bounds(ledger("arena"))[1]


def test_a_backfilled_season_equals_one_that_was_right_and_stays_so(site, new_site):
    right, wrong_digest = begin(new_site(), TRUTH), digest(begin(site))
    assert backfill(site, results_file(site, TRUTH), "--void-missing", "--yes") == [1, 1, 1, 2]
    assert wrong_digest != digest(site) == digest(right) == site.json("verify", "arena")["digest"]
    assert site.table(f"{APRIL}:skill") == right.table(f"{APRIL}:skill")
    before = end(site)
    assert backfill(site, results_file(site, TRUTH), "--void-missing") == [0, 0, 0, 4]
    assert end(site) == before
    assert backfill(site, results_file(site), "--void-missing", "--yes") == [0, 2, 1, 2]
    assert digest(site) == wrong_digest


def test_an_interrupted_backfill_has_no_effect_until_it_is_run_again(site, monkeypatch):
    def append_all_but_one(deployment, commands):
        append(deployment, commands[:-1])
        raise OSError("cut off")

    before, append, file = digest(begin(site)), send.append, results_file(site, TRUTH)
    with monkeypatch.context() as patch:
        patch.setattr(send, "append", append_all_but_one)
        assert "cut off" in site.error("backfill", "arena", file, "--reason=Audit")
    site.run("run", "--until-idle")
    assert (end(site), digest(site)) == (7, before)
    assert backfill(site, file) == [1, 1, 0, 2]
    assert scores(site, MARCH) == {"bob": 6, "cy": 3, "ann": 0}


def test_a_dry_run_shows_the_blast_radius_and_writes_nothing(site):
    begin(site).run("adjust", MARCH, "bob", "--by=1", "--reason=Goodwill")
    file, before = results_file(site, {"1": TRUTH["1"]}), (end(site), site.log.bounds(COMMANDS))
    impact = site.json("backfill", "arena", file, "--reason=r", "--dry-run")["impact"]
    assert (end(site), site.log.bounds(COMMANDS)) == before
    assert [impact[name] for name in ("matches", "scores_moved", "ratings_moved")] == [1, 4, 4]
    bob = next(
        one for one in impact["movers"] if one["player_id"] == "bob" and "table" in one["board"]
    )
    assert (bob["board"], bob["score_before"], bob["score_after"]) == (f"{MARCH}:table", 4, 7)
    assert [one["reason"] for one in impact["adjustments"]] == ["Goodwill"]
    assert impact["top_before"] == site.json("top", impact["board"])["entries"]
    assert "Goodwill" in site.run("backfill", "arena", file, "--reason=r", "--dry-run")
    backfill(site, file)
    assert impact["top_after"] == site.json("top", impact["board"])["entries"]


def test_a_dry_run_of_a_new_game_makes_no_topic(site):
    site.rules(RULES)
    assert backfill(site, results_file(site), "--dry-run") == [4, 0, 0, 0]
    assert site.log.describe(COMMANDS) is site.log.describe(ledger("arena")) is None


def test_void_missing_keeps_to_the_files_span_modes_and_regions(embedded):
    begin(
        embedded,
        rules=RULES.replace('"rating"', '"score"') + "modes.blitz = {}",
        changes=dict.fromkeys("1234"),
    )
    where = [
        ("duel", None, 1),
        ("duel", None, 2),
        ("duel", "eu", 2),
        ("blitz", None, 2),
        ("duel", None, 3),
        ("duel", None, 4),
    ]
    matches = [
        duel(str(at), ms(f"2026-03-0{day}"), f"p{at}", "z", mode=mode, region=region)
        for at, (mode, region, day) in enumerate(where)
    ]
    embedded.report("arena", matches)
    file = embedded.write("t.csv", f"{HEADER}\n0,2026-03-01,p0,z,1,0\n4,2026-03-03,p4,z,1,0")
    assert backfill(embedded, file, "--set=mode=duel", "--void-missing", "--yes") == [0, 0, 1, 2]
    assert scores(embedded, MARCH).keys() == {"p0", "p2", "p3", "p4", "p5", "z"}


def test_a_file_without_regions_leaves_each_match_in_its_own(embedded):
    embedded.rules(RULES)
    embedded.run("import", "arena", results_file(embedded), "--set=region=eu")
    assert backfill(embedded, results_file(embedded, {"1": TRUTH["1"]})) == [0, 1, 0, 3]
    assert scores(embedded, "arena:2026-03:eu")["bob"] == 6


def test_a_patch_changes_only_what_it_gives_and_the_outcome_follows(embedded, new_site):
    patch = begin(embedded).write("p.csv", "match_id,player_id,score\n1,bob,5\n2,cy,\n")
    assert backfill(embedded, patch, "--patch") == [0, 1, 0, 1]
    assert scores(embedded, MARCH) == {"bob": 6, "ann": 0, "cy": 0}
    assert digest(embedded) == digest(begin(new_site(), {"1": "2026-03-01,ann,bob,2,5"}))


def test_a_patch_of_a_teams_score_reaches_the_whole_team(embedded):
    embedded.rules(RULES)
    doubles = embedded.write(
        "d.csv", "match_id,ended_at,a,b,c,d,score_a,score_b\n1,2026-03-01,a,b,c,d,1,2"
    )
    embedded.run("import", "arena", doubles, "--map=player_a=a+b", "--map=player_b=c+d")
    backfill(embedded, embedded.write("p.csv", "match_id,player_id,score\n1,a,3"), "--patch")
    assert scores(embedded, MARCH) == {"a": 3, "b": 3, "c": 0, "d": 0}


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (
            f"{HEADER}\n1,2026-03-01,ann,bob,2,0\n4,2026-04-02,di,ann,3,1",
            ["--void-missing"],
            "void 2 of the 4",
        ),
        (f"{HEADER}\n1,2026-03-01,ann,eve,2,0", [], "drop players from 1 match(es), such as 'bob'"),
        (f"{HEADER}\n1,2026-03-01,ann,bob,2,0\n1,2026-03-01,ann,bob,2,1", [], "given twice"),
        (
            f"{HEADER}\n1,2026-03-01,ann,bob,x,0",
            ["--void-missing", "--skip-bad", "--yes"],
            "would be voided",
        ),
        ("match_id,ended_at,winner,loser\n1,2026-03-01,ann,bob", [], "erase the scores of 1 match"),
        ("match_id,player_id,place\n1,bob,2", ["--patch"], "not decided by places, so give one"),
        ("match_id,player_id,outcome\n1,bob,win", ["--patch"], "'ann' has none"),
        ("match_id,player_id,score\n1,bob,2", [], "use `backfill --patch`"),
        ("", ["--void-missing", "--yes"], "is empty"),
        (
            "match_id,player_id,score\n9,ann,1",
            ["--patch"],
            "line 2, column match_id: match '9' is not in",
        ),
        ("match_id,player_id,score\n1,di,1", ["--patch"], "'di' is not in match '1'"),
        (
            "match_id,player_id,score\n1,ann,1\n1,ann,2",
            ["--patch"],
            "line 3, column score: an earlier",
        ),
        ("match_id,player_id\n1,ann", ["--patch"], "changes nothing"),
        (
            "match_id,player_id,score\n1,ann,1",
            ["--patch", "--void-missing"],
            "cannot go with --patch",
        ),
    ],
)
def test_a_doubtful_or_bad_file_changes_nothing(embedded, text, flags, message):
    file = begin(embedded).write("t.csv", text)
    assert message in embedded.error("backfill", "arena", file, "--reason=r", *flags)
    assert end(embedded) == 6


def test_a_file_without_rows_voids_nothing(embedded):
    file = begin(embedded).write("t.csv", HEADER)
    assert backfill(embedded, file, "--void-missing", "--yes") == [0, 0, 0, 0]


def test_void_takes_one_known_match(embedded, new_site):
    void = "void", "arena", "2", "--reason=Cheating"
    assert [begin(embedded).json(*void)["voided"] for _ in range(2)] == [1, 0]
    assert digest(embedded) == digest(begin(new_site(), {"2": None}))
    assert "no match '9'" in embedded.error("void", "arena", "9", "--reason=r")


def test_another_program_can_correct_a_match_before_its_result_arrives(site):
    begin(site, dict.fromkeys("1234"))
    ended_at = datetime(2026, 3, 1, tzinfo=UTC)
    truths = [duel("m", ended_at, winner, "z") for winner in ("a", "b", "a")]
    site.log.append(
        COMMANDS, [(b"arena", encode_command("arena", "correction", one)) for one in truths]
    )
    site.run("run", "--until-idle")
    site.report("arena", [duel("m", ended_at, "z", "a")])
    site.run("run", "--until-idle")
    assert scores(site, MARCH) == {"a": 3, "z": 0}


def test_a_file_of_adjustments_counts_once(embedded):
    file = begin(embedded).write("a.csv", "player_id;by\nann;-1,5\nbob;2\nbob;2\ncy;0")
    words = "adjust", MARCH, "--file", file, "--reason=Fines"
    first, second = embedded.json(*words), embedded.json(*words)
    assert (first["applied"], second["applied"], second["unchanged"]) == (3, 0, 4)
    assert scores(embedded, MARCH) == {"bob": 7, "ann": 1.5, "cy": 0}
    embedded.run("revert", "arena", "--offset", first["offset"], "--reason=Appeal")
    assert scores(embedded, MARCH) == {"bob": 3, "ann": 3, "cy": 0}
    assert embedded.json(*words)["applied"] == 3


@pytest.mark.parametrize("what", [("ann", "--by=-1.5"), ("--file=a.csv",)])
def test_a_previewed_adjustment_writes_nothing_and_shows_what_it_then_does(embedded, what):
    file = begin(embedded).write("a.csv", "player_id,by\nann,-1.5")
    words = "adjust", MARCH, *(one.replace("a.csv", str(file)) for one in what), "--reason=Fine"
    before = end(embedded)
    impact = embedded.json(*words, "--dry-run")["impact"]
    assert (impact["scores_moved"], impact["offset"], end(embedded)) == (1, before, before)
    assert scores(embedded, MARCH)["ann"] == 3
    embedded.run(*words, f"--expect-offset={before}")
    assert scores(embedded, MARCH)["ann"] == 1.5


def test_a_previewed_adjustment_shows_the_board_where_a_rank_moves_and_earlier_ones(embedded):
    embedded.rules(RULES)
    wins = [("ann", "cy", "eu"), ("bob", "cy", "eu"), *[("ann", "cy", None)] * 2]
    day = ms("2026-03-01")
    embedded.report(
        "arena", [duel(f"m{at}", day + at, a, b, region=its) for at, (a, b, its) in enumerate(wins)]
    )
    embedded.run("run", "--until-idle")
    first = embedded.client.adjust(MARCH, "ann", by=-1, reason="Fine").offset
    board = "arena:2026-03:eu:table"
    impact = embedded.client.adjust(board, "ann", by=-1, reason="Fine", dry_run=True).impact
    assert [(one["board"], one["rank_before"], one["rank_after"]) for one in impact.movers] == [
        (board, 1, 2)
    ]
    assert [one["offset"] for one in impact.adjustments] == [first]


def test_a_file_of_adjustments_warns_of_a_player_who_is_unknown(embedded, caplog):
    file = begin(embedded).write("a.csv", "player_id,by\nann,-1\nanne,-2\nanne,-2")
    embedded.client.adjust_many(MARCH, file, reason="Fines", dry_run=True)
    assert "1 player(s) that the game has never had, such as 'anne'" in caplog.text


def test_seeds_count_from_their_time_whenever_they_come(site):
    many = "".join(f"p{at},1400\n" for at in range(2500))
    file = begin(site).write("s.csv", f"player_id,rating\nann,1900\n{many}")
    seed = "seed", "arena", file, "--mode=duel", "--at=2026-03-01"
    assert [site.json(*seed)["seeded"] for _ in range(2)] == [2501, 0]
    skill = scores(site, f"{MARCH}:skill")
    assert (float(skill["ann"]), skill["p2499"], len(skill)) == (1902.909, 1400, 2503)
    assert len(site.table(MARCH)) == 3
    assert site.json("verify", "arena")["matches_recomputed"] == 4


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("a,1\na,2", [], "line 3, column player_id: 'a' is on line 2 too"),
        ("a,1e12", [], "line 2, column rating: 1e+12 is not between"),
        ("a,1", ["--mode=trio"], "unknown mode 'trio'"),
        ("a,1", ["--at=1772323200"], "--at takes a time"),
    ],
)
def test_a_bad_seed_says_why(embedded, rows, flags, message):
    file = begin(embedded).write("s.csv", f"player_id,rating\n{rows}")
    assert message in embedded.error(
        "seed", "arena", file, "--mode=duel", "--at=2026-01-01", *flags
    )


def test_data_frames_go_in_and_come_out(embedded, new_site):
    embedded.rules(RULES)
    with embedded.api() as api:
        api.import_results("arena", pl.read_csv(results_file(embedded), try_parse_dates=True))
        patch = {"id": [1], "player_id": ["bob"], "score": [5.0]}
        done = api.backfill("arena", patch, reason="r", patch=True, map={"match_id": "id"})
        assert done.corrected == 1
        replay = api.replay("arena", season="2026-03")
        assert replay.standings("table").rows()[0] == (f"{MARCH}:table", 1, "bob", 6)
        assert replay.ratings("duel")["games"].to_list() == [1, 2, 1]
        assert replay.participations()["revision"].to_list() == [2, 2, 1, 1]
        ratings = replay.ratings("duel").select("player_id", rating="value")
        assert api.seed("arena", ratings, mode="duel", at="2026-05-01").seeded == 3
        assert api.adjust_many(MARCH, {"player_id": ["cy"], "by": [1]}, reason="r").applied == 1


def test_a_backfill_says_that_it_makes_a_void_match_count_again(embedded, caplog):
    begin(embedded).run("void", "arena", "2", "--reason=Abandoned")
    embedded.run("backfill", "arena", results_file(embedded), "--reason=r", "--dry-run")
    assert "1 void match(es) count again, such as 2" in caplog.text
