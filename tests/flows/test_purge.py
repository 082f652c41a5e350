"""After a purge no byte of the log, the data folder or the archive spells an erased id."""

import itertools
import time
from dataclasses import replace

import polars as pl
import pytest

from ladderlog.log.log import ledger, purged_copy
from ladderlog.ops.monitoring.probe import Probe
from ladderlog.runtime.ledgers import Ledgers
from support.build import duel, ms
from support.deployment import eventually
from support.season import APRIL, MARCH, RULES, begin, results_file, scores

WHO, DEVICE = "forget-me-7391", "device-of-7391"
THEIRS = {"5": f"2026-03-03,{WHO},ann,1,0", "6": f"2026-04-04,bob,{WHO},0,0"}
BOARDS = [f"{span}:{name}" for span in (MARCH, APRIL) for name in ("table", "skill")]


class Killed(BaseException):
    pass


def lived_in(site):
    """Puts the id everywhere that it can get."""
    begin(site, THEIRS, RULES + "seasons.grace_days = 0\nmodes.duel.integrity.highest_score = 100")
    site.client.set_profiles("arena", {WHO: {"name": "Me"}, "ann": {"friends": [WHO, "bob"]}})
    live = duel("7", ms("2026-03-05"), WHO, "cy")
    live["participants"][0]["device"] = DEVICE
    held = duel("8", ms("2026-03-06"), WHO, "cy")
    held["participants"][0]["score"] = 101
    site.report("arena", [live, held, duel("bad", ms("2026-03-06"), WHO, WHO)])
    site.run("run", "--until-idle")
    site.run("adjust", f"{MARCH}:table", WHO, "--by=1", f"--reason=a bonus for {WHO}", "--id=x")
    site.run(
        "seed",
        "arena",
        site.write("s.csv", f"player_id,rating\n{WHO},1700"),
        "--mode=duel",
        "--at=2026-02-01",
    )
    site.run("ban", "arena", WHO, "--reason=r", "--id=y")
    site.run("unban", "arena", WHO, "--reason=r")
    site.run("close", "arena")
    site.run("erase", "arena", WHO, f"--reason={WHO} has asked")
    return site


def content(path):
    """The columns of a Parquet or an Arrow file may be compressed."""
    raw = path.read_bytes()
    read = {b"PAR1": pl.read_parquet, b"ARRO": pl.read_ipc}.get(raw[:4])
    return raw + (repr(read(raw).rows()).encode() if read else b"")


def traces(site, *folders):
    files = (one for folder in (site.given["data"], *folders) for one in folder.rglob("*"))
    places = {one: content(one) for one in files if one.is_file()}
    places["ledger"] = b"".join(site.read(ledger("arena")))
    assert not site.log.describe(purged_copy("arena"))
    return [name for name, its in places.items() if WHO.encode() in its or DEVICE.encode() in its]


def standings(site):
    return [site.table(one) for one in BOARDS], site.client.replay("arena").standings().rows()


def test_a_purge_leaves_no_trace_and_changes_no_ones_standing(new_site, site, tmp_path):
    before, end = standings(lived_in(site)), site.deployment.ledgers.end("arena")
    site.run("backup", tmp_path / "b")
    assert "ledger" in traces(site) and len(traces(site, tmp_path / "b")) > len(traces(site))
    assert site.json("purge", "arena") == {"game": "arena", "purged": 1, "offset": end}
    site.run("backup", tmp_path / "b")
    assert traces(site, tmp_path / "b") == []
    assert standings(site) == before
    site.run("verify", "arena")
    assert site.json("purge", "arena")["purged"] == 0

    clone = new_site(config=None)
    clone.run("restore", tmp_path / "b")
    for one in (site, clone):
        one.report("arena", [duel("9", ms("2026-04-09"), WHO, "di")])
        one.run("run", "--until-idle")
        assert WHO not in scores(one, f"{APRIL}:table")
        assert "ledger" not in traces(one)
    assert standings(clone) == standings(site) != before


def test_a_file_that_still_has_the_id_changes_nothing(embedded):
    site = begin(embedded, THEIRS)
    site.run("erase", "arena", WHO, "--reason=r")
    site.run("purge", "arena")
    file, end = results_file(site, THEIRS), site.deployment.ledgers.end("arena")
    assert site.json("import", "arena", file)["unchanged"] == 6
    assert site.json("backfill", "arena", file, "--reason=r")["corrected"] == 0
    assert site.deployment.ledgers.end("arena") == end


def die_at(patch, step, log_kind):
    """Has a purge die right after its nth change to the log."""

    def dying(method):
        def call(*arguments, **options):
            answer = method(*arguments, **options)
            if next(changes) == step:
                raise Killed
            return answer

        return call

    changes = itertools.count()
    for name in ("append", "append_copies", "delete", "rewrite", "vacuum"):
        if hasattr(log_kind, name):
            patch.setattr(log_kind, name, dying(getattr(log_kind, name)))


@pytest.mark.long
@pytest.mark.parametrize("servers", [(), ("kafka", "redis")], ids=["embedded", "servers"])
def test_a_purge_that_dies_at_any_step_loses_nothing_and_is_finished_by_the_next(new_site, servers):
    late = [duel("9", ms("2026-04-09"), "cy", "di")]
    plain = lived_in(new_site())
    plain.report("arena", late)
    plain.run("run", "--until-idle")
    for step in itertools.count():
        site = lived_in(new_site(*servers))
        with pytest.MonkeyPatch.context() as patch, site.api() as api:
            die_at(patch, step, type(site.log))
            try:
                api.purge("arena")
                break
            except Killed:
                pass
        site.report("arena", late)
        site.run("run", "--until-idle")
        assert standings(site) == standings(plain), step
        site.run("purge", "arena")
        assert (traces(site), standings(site)) == ([], standings(plain)), step
    assert step > 10


@pytest.mark.long
def test_a_purge_beside_running_flows_loses_no_result_that_arrives_meanwhile(site):
    lived_in(site).start("run")
    purging, sent = site.start("purge", "arena"), 0
    while purging.poll() is None or sent < 100:
        site.report("arena", [duel(f"n{sent}", ms("2026-04-09") + sent * 10**5, "eve", f"p{sent}")])
        sent += 1
        time.sleep(0.02)
    assert purging.returncode == 0, site.messages
    eventually(lambda: site.client.rank(f"{APRIL}:table", "eve").score == 3 * sent)
    assert traces(site) == []
    site.run("verify", "arena")


@pytest.mark.long
def test_erase_takes_a_file_and_all_games_and_says_what_remains(site):
    begin(site, THEIRS, RULES + RULES.replace("arena", "other"))
    site.run("import", "other", results_file(site))
    wrong, file = (
        site.write(f"{at}.csv", f"player_id\n{WHO}\n{one}")
        for at, one in enumerate(["bobb", "bob"])
    )
    assert "'bobb' has not played" in site.error(
        "erase", "--all-games", "--file", wrong, "--reason=r"
    )
    done = site.json("erase", "--all-games", "--file", file, "--reason=r")
    assert (done["players"], done["games"]) == (2, ["arena", "other"])
    assert "`ladderlog purge other`" in done["remains"][0]["until"]
    for game in done["games"]:
        assert scores(site, f"{game}:2026-03:global:table").keys() == {"ann", "cy"}


def test_an_erasure_is_measured_until_it_is_purged(embedded):
    def waited_s():
        (gauge,) = (one for one in Probe(embedded.deployment).collect() if "unpurged" in one.name)
        return gauge.samples[0].value

    begin(embedded).run("erase", "arena", "ann", "--reason=r")
    assert waited_s() > 0
    embedded.run("purge", "arena")
    assert waited_s() == 0


def test_nothing_that_comes_after_a_purge_brings_the_id_back(embedded, tmp_path):
    site, ban = begin(embedded, THEIRS), ["ban", "arena", WHO, "--reason=r", "--id=b"]
    first = site.json(*ban)
    site.run("erase", "arena", WHO, f"--reason=Asked for by {WHO}.")
    assert WHO not in site.run("changes", "arena")
    site.run("purge", "arena")
    assert site.json(*ban)["offset"] == first["offset"]
    site.run("void", "arena", "1", f"--reason=Since '{WHO}' cheated")
    site.run("adjust", f"{MARCH}:table", WHO, "--by=1", "--reason=r", "--id=a")
    site.attempt("ban", "arena", WHO, "--void-matches", "--reason=r", "--id=c")
    site.report("arena", [duel("9", ms("2026-04-09"), WHO, "di", mode="unknown")])
    site.run("run", "--until-idle")
    site.run("purge", "arena")
    site.run("backup", tmp_path / "b")
    assert traces(site, tmp_path / "b") == []


def test_purging_all_games_takes_in_one_that_has_left_the_rules_file(embedded):
    embedded.rules("[games.kept]\n[games.retired]")
    file = embedded.write("a.csv", "date,winner,loser\n2026-03-01,ann,bob\n")
    for game in ("kept", "retired"):
        embedded.run("import", game, file, "--map=ended_at=date")
    embedded.run("erase", "--all-games", "ann", "--reason=r")
    embedded.rules("[games.kept]")
    purged = embedded.json("purge", "--all-games")["games"]
    assert {one["game"]: one["purged"] for one in purged} == {"kept": 1, "retired": 1}


def test_a_host_that_only_runs_commands_drops_its_caches_too(embedded, tmp_path):
    site = begin(embedded, THEIRS)
    site.run("erase", "arena", WHO, "--reason=r")
    elsewhere = Ledgers(site.log, replace(site.deployment.settings, data=tmp_path / "elsewhere"))
    elsewhere.checkpoints("arena").save(elsewhere.current("arena"))
    assert list(tmp_path.glob("elsewhere/checkpoints/*/*"))
    site.run("purge", "arena")
    elsewhere.current("arena")
    assert not list(tmp_path.glob("elsewhere/checkpoints/*/*"))
