"""What a scheduler needs in order to retry a step safely."""

import json
from importlib.metadata import version

import pytest

from ladderlog import Outdated
from support.build import duel, ms
from support.deployment import first_few, run_command
from support.season import MARCH, RULES, begin, digest, results_file, scores

CHANGED = {"1": "2026-03-01,ann,bob,0,2", "7": "2026-03-07,ann,cy,0,2"}
WRITES = {
    "import": lambda site: ["import", "arena", results_file(site, {"7": CHANGED["7"]})],
    "backfill": lambda site: ["backfill", "arena", results_file(site, CHANGED), "--reason=r"],
    "seed": lambda site: [
        "seed",
        "arena",
        site.write("s.csv", "player_id,rating\nann,1700"),
        "--mode=duel",
        "--at=2026-02-01",
    ],
    "void": lambda _: ["void", "arena", "1", "--reason=r"],
    "adjust": lambda _: ["adjust", f"{MARCH}:table", "ann", "--by=2", "--reason=r"],
    "revert": lambda _: ["revert", "arena", "--from-offset=1", "--reason=r", "--yes"],
    "ban": lambda _: ["ban", "arena", "ann", "--reason=r"],
    "merge": lambda _: ["merge", "arena", "ann", "cy", "--reason=r"],
    "mark": lambda _: ["mark", "arena", "paid"],
    "rules": lambda site: (
        site.rules(RULES + "modes.duel.rating.k = 9")
        or ["rules", "apply", "arena", "--from=start", "--reason=r"]
    ),
}


def failure(ran):
    return ran.code, json.loads(ran.out)["error"]["code"]


@pytest.mark.parametrize("name", first_few(3, WRITES))
def test_a_retry_gets_the_first_answer_and_changes_nothing(embedded, name):
    site = begin(embedded)
    words = [*WRITES[name](site), "--id=run-7"]
    first = site.json(*words)
    if name != "mark":  # someone undoes it before the retry comes
        site.run("revert", "arena", "--offset", first["offset"], "--reason=r", "--yes")
    site.run("ban", "arena", "di", "--reason=r")
    end = site.deployment.ledgers.end("arena")
    assert site.json(*words) | {"impact": None} == first | {"impact": None}
    assert site.deployment.ledgers.end("arena") == end


def test_an_id_is_for_one_change(site):
    begin(site).run("void", "arena", "1", "--reason=r", "--id=a")
    assert "used for another change" in site.error("void", "arena", "2", "--reason=r", "--id=a")


@pytest.mark.parametrize("name", first_few(1, ["backfill", "void", "rules", "merge", "ban"]))
def test_an_apply_is_tied_to_its_preview(embedded, name):
    site = begin(embedded)
    words = WRITES[name](site)
    seen = site.json(*words, "--dry-run")["impact"]["offset"]
    site.run("ban", "arena", "di", "--reason=r")
    before = digest(site)
    assert failure(site.attempt(*words, "--expect-offset", seen, "--format=json")) == (
        1,
        "outdated",
    )
    assert digest(site) == before
    site.run(*words, "--expect-offset", site.json(*words, "--dry-run")["impact"]["offset"])


def test_the_client_has_both(embedded):
    client = begin(embedded).client
    once = client.for_one_write(id="a")
    assert once.void("arena", "1", reason="r").offset == once.void("arena", "1", reason="r").offset
    with pytest.raises(Outdated):
        client.for_one_write(expect_offset=1).void("arena", "2", reason="r")
    client.void("arena", "2", reason="r")


def test_each_failure_is_json_and_only_an_outage_asks_for_a_retry(new_site, free_port):
    site, cut_off = begin(new_site()), new_site(redis=f"redis://127.0.0.1:{free_port}")
    assert failure(site.attempt("void", "arena", "x", "--reason=r", "--format", "json")) == (
        1,
        "not_found",
    )
    assert failure(site.attempt("void", "arena", "--format=json")) == (2, "usage")
    assert failure(cut_off.attempt("top", f"{MARCH}:table", "--format=json")) == (75, "unavailable")


def test_an_import_of_nothing_but_conflicts_fails(embedded):
    file = results_file(begin(embedded), {"1": CHANGED["1"], "2": None, "3": None, "4": None})
    assert "nothing was imported" in embedded.error("import", "arena", file)


def test_a_revert_can_be_limited_to_a_region_or_a_mode(embedded):
    embedded.rules("""
        [games.arena]
        tokens = false
        regions = ["eu", "na"]
        modes = { duel = {}, blitz = {} }
        boards.table.by = "points"
    """)
    places = [(mode, region) for mode in ("duel", "blitz") for region in ("eu", "na")]
    embedded.report(
        "arena",
        [
            duel(name := f"{mode}-{region}", ms("2026-03-01"), name, "x", mode=mode, region=region)
            for mode, region in places
        ],
    )
    embedded.run("run", "--until-idle")
    revert, board = (
        ["revert", "arena", "--from-offset=1", "--reason=r", "--yes"],
        "arena:all:global:table",
    )
    assert "mars" in embedded.error(*revert, "--region=mars")
    first = embedded.json(*revert, "--region=eu", "--mode=duel")
    assert scores(embedded, board).keys() == {"duel-na", "blitz-eu", "blitz-na", "x"}
    embedded.run(*revert, "--mode=blitz")
    assert scores(embedded, board).keys() == {"duel-na", "x"}
    embedded.run("revert", "arena", "--offset", first["offset"], "--reason=r")
    assert scores(embedded, board).keys() == {"duel-na", "duel-eu", "x"}


def test_the_version():
    assert run_command("--version").out == f"ladderlog {version('ladderlog')}\n"


@pytest.mark.parametrize(
    ("name", "remedy"), [("store.sqlite", "delete that file"), ("log.sqlite", "ladderlog restore")]
)
def test_a_damaged_file_is_no_cause_to_try_again_and_names_its_remedy(embedded, name, remedy):
    table, file = begin(embedded).json("top", MARCH)["entries"], embedded.given["data"] / name
    file.write_bytes(b"not a database" * 100)
    ran = embedded.attempt("verify", "arena")
    assert (ran.code, f"{name} is damaged" in ran.err, remedy in ran.err) == (1, True, True)
    if name == "store.sqlite":
        file.unlink()
        embedded.run("run", "--until-idle")
        assert embedded.json("top", MARCH)["entries"] == table
