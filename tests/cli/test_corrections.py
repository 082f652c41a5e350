"""An acknowledged change takes effect or is refused aloud, whatever other operators do."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from ladderlog import Invalid, encode_command
from ladderlog.log.log import COMMANDS, ledger
from ladderlog.ops.writing import send
from support.build import duel, match, ms, player
from support.deployment import first_few
from support.season import HEADER, MARCH, RULES, begin, digest, results_file, scores

TOTALS = RULES + 'boards.total.by = "score"\nmodes.duel.integrity.highest_score = 1000\n'
TOTAL = f"{MARCH}:total"
DRAWN = {"1": "2026-03-01,ann,bob,1,1", "2": None}


def patch(api, player_id, score, match_id="1", **options):
    rows = {"match_id": [match_id], "player_id": [player_id], "score": [score]}
    return api.backfill("arena", rows, patch=True, reason="Recount", **options)


@pytest.fixture
def meanwhile(monkeypatch):
    """Has another operator act after the next command has made its plan, and before it is sent."""
    append = send.append

    def arrange(act):
        def overtaken(deployment, commands):
            monkeypatch.setattr(send, "append", append)
            act()
            append(deployment, commands)

        monkeypatch.setattr(send, "append", overtaken)

    return arrange


def test_patches_that_do_not_wait_build_on_each_other(site):
    begin(site, DRAWN, TOTALS)
    patch(site.client, "ann", 50, wait=False)
    patch(site.client, "bob", 70, wait=False)
    assert site.log.bounds(ledger("arena"))[1] == 5
    site.run("run", "--until-idle")
    assert scores(site, TOTAL) == {"bob": 70, "ann": 50}


@pytest.mark.parametrize("wait", first_few(1, [True, False]))
def test_a_patch_that_is_overtaken_is_made_again(site, meanwhile, wait):
    begin(site, DRAWN, TOTALS)
    with site.api() as other:
        meanwhile(lambda: patch(other, "ann", 50, wait=wait))
        assert patch(site.client, "bob", 70, wait=wait).corrected == 1
    site.run("run", "--until-idle")
    assert scores(site, TOTAL) == {"bob": 70, "ann": 50}
    assert ["refused" in one.what for one in site.client.changes("arena")[2:]] == [0, 1, 0]


@pytest.mark.long
def test_operators_who_all_patch_one_match_at_once_lose_nothing(site):
    site.rules(TOTALS)
    names = [f"p{at}" for at in range(4)]
    site.report("arena", [match("1", ms("2026-03-01"), *(player(who, 0) for who in names))])
    site.run("run", "--until-idle")

    def recount(at):
        with site.api() as api:
            patch(api, names[at], at + 1, wait=False)

    with ThreadPoolExecutor(4) as operators:
        list(operators.map(recount, range(4)))
    site.run("run", "--until-idle")
    assert scores(site, TOTAL) == {"p0": 1, "p1": 2, "p2": 3, "p3": 4}


def test_a_patch_does_not_bring_back_a_match_that_was_voided_meanwhile(embedded, meanwhile):
    begin(embedded, rules=TOTALS)
    meanwhile(lambda: embedded.client.void("arena", "1", reason="Abandoned"))
    with pytest.raises(Invalid, match="is void"):
        patch(embedded.client, "bob", 70)
    assert scores(embedded, TOTAL) == {"bob": 1, "cy": 0}


def test_of_two_operators_who_disagree_at_once_the_second_is_told(embedded, meanwhile):
    api = begin(embedded, {"5": "2026-03-09,ann,cy,9999,0"}, TOTALS).client
    (case,) = api.cases("arena")
    meanwhile(lambda: api.review("arena", "approve", case.case, reason="It happened"))
    with pytest.raises(Invalid, match="approved already"):
        api.review("arena", "reject", case.case, reason="It did not")
    meanwhile(lambda: api.adjust(TOTAL, "bob", by=5, id="case-1", reason="Five"))
    with pytest.raises(Invalid, match="was used for another"):
        api.adjust(TOTAL, "bob", by=50, id="case-1", reason="Fifty")
    won, lost = (f"{HEADER}\n6,2026-03-10,eve,fay,{score},1" for score in (2, 0))
    meanwhile(lambda: api.import_results("arena", embedded.write("won.csv", won)))
    second = api.import_results("arena", embedded.write("lost.csv", lost))
    assert (second.added, len(second.conflicts)) == (0, 1)
    assert scores(embedded, TOTAL) == {"ann": 10001, "bob": 6, "eve": 2, "fay": 1, "cy": 0}


def test_the_last_of_three_backfills_that_do_not_wait_stands(site):
    begin(site, DRAWN, TOTALS)
    for score in (5, 9, 5):
        truth = results_file(site, DRAWN | {"1": f"2026-03-01,ann,bob,{score},1"})
        site.run("backfill", "arena", truth, "--reason=Audit", "--no-wait")
    site.run("run", "--until-idle")
    assert scores(site, TOTAL) == {"ann": 5, "bob": 1}


def test_a_program_can_base_its_correction_on_a_revision(embedded):
    begin(embedded, DRAWN, TOTALS)
    base = embedded.client.explain_match("arena", "1").revisions[-1].id
    for name, winner, loser in [("first", "ann", "bob"), ("second", "bob", "ann")]:
        truth = duel("1", ms("2026-03-01"), winner, loser)
        values = [
            encode_command("arena", "correction", truth, batch=name, based_on=base),
            encode_command("arena", "commit", {"entries": 1}, batch=name),
        ]
        embedded.log.append(COMMANDS, [(b"arena", value) for value in values])
    embedded.run("run", "--until-idle")
    assert scores(embedded, TOTAL) == {"ann": 1, "bob": 0}
    assert "refused" in embedded.client.changes("arena")[-1].what


def test_a_revert_that_a_later_patch_would_hide_asks_first(embedded):
    api = begin(embedded, DRAWN, TOTALS).client
    first, second = patch(api, "ann", 50).offset, patch(api, "bob", 70).offset
    with pytest.raises(Invalid, match=f"would keep a value.* at offset {second}"):
        api.revert("arena", offset=first, reason="Wrong player")
    undone, _ = (api.revert("arena", offset=at, reason="r").offset for at in (second, first))
    with pytest.raises(Invalid, match=f"would keep a value.* at offset {second}"):
        api.revert("arena", offset=undone, reason="That one was right")
    assert scores(embedded, TOTAL) == {"ann": 1, "bob": 1}


@pytest.mark.parametrize("wait", [True, False])
def test_a_revert_that_such_a_patch_overtakes_says_so(embedded, meanwhile, wait):
    api = begin(embedded, DRAWN | {"2": "2026-03-02,bob,cy,1,0"}, TOTALS).client
    first = patch(api, "ann", 50).offset
    meanwhile(lambda: patch(api, "bob", 70))
    with pytest.raises(Invalid, match=f"revert was made.*keep a value.* at offset {first + 2}"):
        api.revert("arena", offset=first, reason="Wrong player", wait=wait)
    meanwhile(lambda: patch(api, "cy", 9, match_id="2"))
    api.revert("arena", offset=first + 2, reason="It has the wrong score too")
    assert scores(embedded, TOTAL) == {"cy": 9, "bob": 2, "ann": 1}


def test_undoing_the_revert_of_an_adjustment_that_was_made_again_asks_first(embedded):
    api = begin(embedded, DRAWN, TOTALS).client
    bonus = {"by": 5, "id": "case-1", "reason": "Bonus"}
    undone = api.revert("arena", offset=api.adjust(TOTAL, "bob", **bonus).offset, reason="r").offset
    again = api.adjust(TOTAL, "bob", **bonus).offset
    with pytest.raises(Invalid, match=f"would count twice.* at offset {again}"):
        api.revert("arena", offset=undone, reason="It was right")
    for offset in (again, undone):
        api.revert("arena", offset=offset, reason="r")
    assert scores(embedded, TOTAL) == {"bob": 6, "ann": 1}


@pytest.mark.parametrize(
    ("is_sent", "message"), [(False, "Nothing was changed"), (True, "The change was sent")]
)
def test_an_interrupted_backfill_says_what_became_of_it(
    embedded, monkeypatch, caplog, is_sent, message
):
    def interrupt(*_):
        raise KeyboardInterrupt

    begin(embedded, DRAWN, TOTALS)
    truth = results_file(embedded, DRAWN | {"1": "2026-03-01,ann,bob,5,1"})
    append = send.append

    def append_and_go_deaf(deployment, commands):
        append(deployment, commands)
        if commands[-1].kind == "commit":
            patched.setattr("ladderlog.ops.writing.settle.try_run", lambda *_, **__: interrupt())

    with monkeypatch.context() as patched:
        patched.setattr(send, "append", append_and_go_deaf if is_sent else interrupt)
        ran = embedded.attempt("backfill", "arena", truth, "--reason=Audit")
    assert ran.code == 130 and message in ran.err
    embedded.run("run", "--until-idle")
    assert scores(embedded, TOTAL)["ann"] == (5 if is_sent else 1)
    embedded.run("backfill", "arena", truth, "--reason=Audit")
    assert scores(embedded, TOTAL)["ann"] == 5
    assert ("revert arena --offset 6" in caplog.text) == is_sent


def test_a_backfill_that_is_run_again_points_to_its_own_earlier_run(embedded, caplog):
    api = begin(embedded).client
    first = patch(api, "ann", 5).offset
    patch(api, "cy", 5, match_id="2")
    assert patch(api, "ann", 5).offset is None
    assert f"revert arena --offset {first} " in caplog.text


def test_a_row_without_an_id_that_could_mean_two_matches_asks_first(embedded):
    header = HEADER.removeprefix("match_id,")
    embedded.rules(RULES)
    both = embedded.write("both.csv", f"{header}\n2026-03-01,ann,bob,3,0\n2026-03-01,ann,bob,0,1")
    embedded.run("import", "arena", both)
    one = embedded.write("one.csv", f"{header}\n2026-03-01,ann,bob,0,2")
    assert "though it may mean" in embedded.error("backfill", "arena", one, "--reason=r")


def copy_with_a_repeat(site, copy):
    """Copies the ledger alone, with one early record written twice."""
    values = site.read(ledger("arena"))
    copy.log.ensure(ledger("arena"))
    copy.log.append(ledger("arena"), [(None, value) for value in [*values[:2], *values[1:]]])
    copy.rules((site.folder / "ladderlog.toml").read_text())
    copy.run("run", "--until-idle")


@pytest.mark.parametrize("by_a_program", first_few(1, [False, True]))
def test_a_copy_of_a_ledger_with_a_repeat_gives_the_same_ladder(site, new_site, by_a_program):
    held = {"5": "2026-03-09,eve,fay,2000,0", "6": "2026-03-10,gus,hal,3000,0"}
    api = begin(site, held, TOTALS).client
    api.adjust(TOTAL, "ann", by=100, reason="Bonus")
    wrong, case = api.adjust(TOTAL, "cy", by=5000, reason="Typo").offset, api.cases("arena")[1].case
    if by_a_program:
        values = [
            encode_command("arena", "revert", {"start": wrong, "end": wrong + 1}),
            encode_command("arena", "review", {"case": case, "decision": "approve"}),
        ]
        site.log.append(COMMANDS, [(b"arena", value) for value in values])
    else:
        api.revert("arena", offset=wrong, reason="Typo")
        api.review("arena", "approve", case, reason="It happened")
    site.rules(TOTALS + "boards.table.points.win = 2\n")
    api.apply_rules("arena", since="start", reason="Two for a win")
    copy_with_a_repeat(site, copy := new_site())
    assert scores(copy, TOTAL) == {"gus": 3000, "ann": 102, "bob": 1, "cy": 0, "hal": 0}
    assert copy.json("verify", "arena")["digest"] == digest(site)


def test_a_backfill_of_known_matches_under_new_ids_asks_first(embedded):
    before = digest(begin(embedded))
    text = (embedded.folder / "first.csv").read_text().replace("\n", "\nM-")
    file = embedded.write("renamed.csv", text)
    message = embedded.error("backfill", "arena", file, "--reason=r")
    assert "add 4 match(es)" in message and "M-1 (" in message and "looks like 1." in message
    assert "known under other ids" in embedded.error("import", "arena", file)
    assert digest(embedded) == before
    embedded.run("backfill", "arena", file, "--reason=r", "--void-missing", "--yes")
    assert digest(embedded) == before


def exported(site, name):
    site.run("replay", "arena", "--rows=participations", "--out", site.folder / name)
    return site.folder / name


def edited(path, match_id, player_id, **values):
    is_csv = path.suffix == ".csv"
    rows = pl.read_csv(path, infer_schema=False) if is_csv else pl.read_parquet(path)
    is_it = (pl.col("match_id") == match_id) & (pl.col("player_id") == player_id)
    for name, value in values.items():
        new = pl.lit(value).cast(rows.schema[name])
        rows = rows.with_columns(pl.when(is_it).then(new).otherwise(name).alias(name))
    path = path.with_stem("edited")
    rows.write_csv(path) if is_csv else rows.write_parquet(path)
    return path


def mixed_season(site, bobs_score=0, outcomes=("win", "loss")):
    """Seeds, a marked id, team scores, places, a DNF, outcomes, a leaver, and a tie in time."""
    day = ms("2026-03-05")
    begin(site, {"1": f"2026-03-01,ann,bob,1,{bobs_score}", "x": "2026-03-01,-zed,ann,4,2"}, TOTALS)
    seeds = {"player_id": ["ann"], "rating": [1700]}
    site.client.seed("arena", seeds, mode="duel", at="2026-02-01")
    pairs = [player(who, 3 + at // 2, team="ps"[at // 2]) for at, who in enumerate("pqrs")]
    race = player("p", 9, place=1), player("q", 8, place=4), player("r", 1, outcome="loss")
    stated = (player(who, outcome=outcome) for who, outcome in zip("pq", outcomes, strict=True))
    others = [
        match("teams", day, *pairs, team_scores=True, region="eu", started_at=day - 5),
        match("race", day + 1, *race),
        match("stated", day + 2, *stated),
        match("left", day + 3, player("p", 0), player("q", 5, left=True)),
    ]
    site.report("arena", others)
    site.run("run", "--until-idle")
    return site


@pytest.mark.parametrize("name", ["plays.csv", "plays.parquet"])
def test_an_export_can_be_edited_and_backfilled(embedded, new_site, name):
    mixed_season(embedded).client.erase("arena", "s", reason="Request")
    file = exported(embedded, name)
    same = embedded.json("backfill", "arena", file, "--reason=r", "--void-missing", "--dry-run")
    assert (same["unchanged"], same["corrected"], same["voided"], same["doubts"]) == (9, 0, 0, [])

    file = edited(edited(file, "1", "bob", score=15), "stated", "p", outcome="loss")
    file = edited(file, "stated", "q", outcome="win")
    assert embedded.json("backfill", "arena", file, "--reason=r")["corrected"] == 2
    assert digest(embedded) == digest(mixed_season(new_site(), 15, ("loss", "win")))
    assert embedded.json("backfill", "arena", file, "--reason=r")["unchanged"] == 9


def test_an_old_export_does_not_undo_a_later_correction_unasked(embedded):
    file = edited(exported(begin(embedded, rules=TOTALS), "plays.csv"), "2", "cy", score=7)
    patch(embedded.client, "ann", 50)
    assert "after this export" in embedded.error("backfill", "arena", file, "--reason=r")
    assert scores(embedded, TOTAL)["ann"] == 50
    file = exported(embedded, "plays.csv")
    embedded.run("import", "arena", results_file(embedded, {"late": "2026-03-09,di,cy,1,0"}))
    preview = embedded.client.backfill("arena", file, reason="r", void_missing=True, dry_run=True)
    assert "after this export, such as late" in preview.doubts[-1]


def test_an_erased_players_row_does_not_become_a_player(embedded):
    begin(embedded).client.erase("arena", "ann", reason="Request")
    rows = pl.read_csv(exported(embedded, "plays.csv"), infer_schema=False)
    renamed = rows.with_columns(match_id="x" + pl.col("match_id"))
    with pytest.raises(Invalid, match=r"\(erased\) is what an export shows"):
        embedded.client.backfill("arena", renamed, reason="r")


def test_places_copied_from_an_export_do_not_outrank_new_scores_unasked(embedded):
    rows = pl.read_csv(edited(exported(begin(embedded), "plays.csv"), "1", "bob", score=15))
    rows = rows.select("match_id", "ended_at", "player_id", "place", "score")
    with pytest.raises(Invalid, match="keep the old winner"):
        embedded.client.backfill("arena", rows, reason="r")
    embedded.client.backfill("arena", rows, reason="r", set={"place": ""})
    assert scores(embedded, MARCH) == {"bob": 6, "ann": 0, "cy": 0}
