"""A backup, restored anywhere, is the same ledger."""

import json
import shutil

import pytest

from ladderlog.log.log import RESULTS, ledger
from ladderlog.sinks.backups import Backups
from support.build import duel, ms
from support.deployment import eventually, first_few
from support.history import History, audit
from support.season import MARCH, RULES, begin, digest, scores

SERVERS = ("kafka", "redis")


class Killed(BaseException):
    pass


def files_in(folder):
    return {one: one.read_bytes() for one in folder.rglob("*") if one.is_file()}


@pytest.mark.parametrize(
    ("seed", "source", "target"),
    first_few(
        1,
        [
            (seed, *[((), SERVERS), (SERVERS, ()), (SERVERS, SERVERS), ((), ())][seed % 4])
            for seed in range(12)
        ],
    ),
)
def test_a_restored_season_has_the_same_digest_cases_and_audit_trail(
    new_site, tmp_path, seed, source, target
):
    site, clone = new_site(*source), new_site(*target, config=None)
    history = History(site, seed)
    for step in range(3):
        history.act(4)
        site.client.mark("arena", f"step {step}")
        site.run("backup", tmp_path / "backups")
    clone.run("restore", tmp_path / "backups")
    assert audit(clone) == audit(site)
    assert clone.read(ledger("arena")) == site.read(ledger("arena"))
    clone.run("verify", "arena")


def test_a_restored_deployment_has_the_profiles_and_goes_on(new_site, tmp_path):
    site, clone = begin(new_site()), new_site(config=None)
    site.client.set_profiles("arena", {"ann": {"name": "Ann", "friends": ["bob"]}})
    site.run("backup", tmp_path / "b")
    clone.run("restore", tmp_path / "b")
    for one in (site, clone):
        one.report("arena", [duel("9", ms("2026-03-09"), "bob", "ann")])
        one.run("run", "--until-idle")
    assert scores(clone, f"{MARCH}:table") == {"bob": 6, "ann": 3, "cy": 0}
    assert clone.json("friends", f"{MARCH}:table", "ann") == site.json(
        "friends", f"{MARCH}:table", "ann"
    )


def test_a_second_backup_copies_only_what_is_new(embedded, tmp_path):
    site, folder = begin(embedded), tmp_path / "b"
    (first,) = site.json("backup", folder)["games"]
    before = files_in(folder / "ledgers")
    site.run("void", "arena", "1", "--reason=r")
    (second,) = site.json("backup", folder)["games"]
    assert (first["entries"], second["entries"]) == (first["offset"], 1)
    assert before.items() < files_in(folder / "ledgers").items()
    assert site.json("backup", folder)["games"][0]["entries"] == 0


def test_a_restore_as_of_a_mark_leaves_out_what_came_later_but_no_erasure(new_site, tmp_path):
    site, clone = begin(new_site()), new_site(config=None)
    site.run("mark", "arena", "paid")
    site.run("void", "arena", "1", "--reason=r")
    site.run("erase", "arena", "cy", "--reason=r")
    site.run("backup", tmp_path / "b")
    assert "has no mark 'payd'" in clone.error("restore", tmp_path / "b", "--as-of=payd")
    clone.run("restore", tmp_path / "b", "--as-of=paid")
    assert scores(clone, f"{MARCH}:table") == {"ann": 3, "bob": 3}
    assert digest(clone) == digest(site, "--to-offset=paid")


@pytest.mark.parametrize("folder", ["ledgers", "profiles", "manifests"])
@pytest.mark.parametrize("damage", first_few(1, ["flipped", "cut short", "missing"]))
def test_a_damaged_backup_is_refused_before_anything_is_written(new_site, tmp_path, folder, damage):
    site, clone = begin(new_site()), new_site(config=None)
    site.client.set_profiles("arena", {"ann": {"name": "Ann"}})
    site.run("backup", tmp_path / "b")
    path, content = max(files_in(tmp_path / "b" / folder).items())
    path.unlink()
    if damage != "missing":
        at = len(content) // 2
        path.write_bytes(
            content[:at] + (bytes([content[at] ^ 1]) + content[at + 1 :]) * (damage == "flipped")
        )
    problem = "no finished backup" if (folder, damage) == ("manifests", "missing") else "is damaged"
    assert problem in clone.error("restore", tmp_path / "b")
    assert not clone.log.describe(ledger("arena"))


def test_neither_command_writes_over_another_history(new_site, tmp_path):
    site, other = begin(new_site()), begin(new_site(), {"1": None})
    site.run("backup", tmp_path / "b")
    before = files_in(tmp_path / "b"), digest(other)
    assert "another history of arena" in other.error("backup", tmp_path / "b")
    assert "has arena already" in other.error("restore", tmp_path / "b")
    assert (files_in(tmp_path / "b"), digest(other)) == before


def test_an_interrupted_backup_leaves_the_last_one_whole(new_site, tmp_path, monkeypatch):
    def kill(*_):
        raise Killed

    site, clone = begin(new_site()), new_site(config=None)
    site.run("backup", tmp_path / "b")
    before = digest(site)
    site.run("void", "arena", "1", "--reason=r")
    monkeypatch.setattr(Backups, "commit", kill)
    with pytest.raises(Killed):
        site.client.backup(tmp_path / "b")
    clone.run("restore", tmp_path / "b")
    assert digest(clone) == before


def test_an_interrupted_restore_serves_nothing_and_then_goes_on(site, new_site, tmp_path):
    def read_one(backups, part):
        if part.start:
            raise Killed
        return read(backups, part)

    site.rules(RULES)
    source, read = begin(new_site()), Backups.read
    source.run("backup", tmp_path / "b")
    source.run("void", "arena", "1", "--reason=r")
    source.run("backup", tmp_path / "b")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Backups, "read", read_one)
        site.client.restore(tmp_path / "b")
    assert "restore" in site.error("run", "--until-idle")
    site.run("restore", tmp_path / "b")
    assert site.read(ledger("arena")) == source.read(ledger("arena"))


@pytest.mark.long
def test_a_restore_beside_the_same_inputs_reads_on_from_where_the_backup_was(
    new_site, tmp_path, kafka_admin
):
    site = begin(new_site(*SERVERS))
    site.log.append(RESULTS, [(None, b"rubbish")])
    site.run("run", "--until-idle")
    site.run("backup", tmp_path / "b")
    site.report("arena", [duel("9", ms("2026-03-09"), "bob", "ann")])
    site.run("run", "--until-idle")
    lost = [f"{site.given['prefix']}.{name}" for name in ("ledger.arena", "bookmarks")]
    for deleted in kafka_admin.delete_topics(lost).values():
        deleted.result()
    eventually(lambda: not {*lost} & kafka_admin.list_topics().topics.keys())
    again = new_site("kafka", config=None, prefix=site.given["prefix"])
    again.run("restore", tmp_path / "b")
    again.run("run", "--until-idle")
    assert scores(again, f"{MARCH}:table") == {"bob": 6, "ann": 3, "cy": 0}
    assert len(again.rejects()) == 1


@pytest.mark.long
def test_a_backup_of_running_flows_is_a_prefix_of_their_ledger(new_site, tmp_path):
    site, clone = begin(new_site(*SERVERS)), new_site(config=None)
    site.start("run")
    for step in range(6):
        site.report(
            "arena",
            [
                duel(f"{step}-{at}", ms("2026-03-09") + at, f"a{at}", f"b{step}")
                for at in range(500)
            ],
        )
        site.run("backup", tmp_path / "b")
    clone.run("restore", tmp_path / "b")
    restored = clone.read(ledger("arena"))
    assert restored == site.read(ledger("arena"))[: len(restored)]


@pytest.mark.long
def test_an_object_store_holds_backups_and_exports(new_site, s3):
    site, clone = begin(new_site()), new_site(config=None)
    site.run("backup", f"{s3}/backups")
    site.run("void", "arena", "1", "--reason=r")
    site.run("backup", f"{s3}/backups")
    clone.run("restore", f"{s3}/backups")
    assert digest(clone) == digest(site)
    assert site.json("export", "arena", "--out", f"{s3}/out")["rows"] == 6


def test_a_backup_of_a_later_release_is_refused(new_site, tmp_path):
    begin(new_site()).run("backup", tmp_path / "b")
    (path,) = (tmp_path / "b" / "manifests").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    assert "a later release" in new_site().error("restore", tmp_path / "b")


@pytest.mark.long
def test_a_restore_builds_on_no_archive_or_export_of_the_lost_log(new_site, tmp_path):
    site = begin(
        new_site(archive=str(tmp_path / "archive")), rules=RULES + "seasons.grace_days = 0"
    )
    site.run("close", "arena")
    site.run("backup", tmp_path / "b")
    offset = site.client.export("arena", tmp_path / "lake").offset
    again = new_site(config=None, **{name: site.given[name] for name in ("prefix", "archive")})
    assert "another log's archive" in again.error("restore", tmp_path / "b")
    shutil.rmtree(tmp_path / "archive")
    first = again.json("restore", tmp_path / "b", "--id=r")
    assert again.json("restore", tmp_path / "b", "--id=r") == first
    again.run("doctor")
    assert "before a restore" in again.error(
        "export", "arena", "--out", tmp_path / "lake", "--since", offset
    )
