import os
import pickle
import shutil
import threading

import pytest

from ladderlog.runtime import ledgers
from ladderlog.sinks import checkpoints
from support.build import duel, ms
from support.season import MARCH, RULES, begin


def folder(site):
    return max(site.given["data"].glob("checkpoints/*/*"))


def restored_offset(site):
    return site.deployment.ledgers.restored(
        site.deployment.ledgers.checkpoints("arena"), 10**9
    ).offset


def offsets_decoded_from_now(monkeypatch):
    def decode(offsets, *more):
        read.extend(offsets)
        return real(offsets, *more)

    read, real = [], ledgers.decode_entries
    for module in ("runtime.ledgers", "flows.ladder.source"):
        monkeypatch.setattr(f"ladderlog.{module}.decode_entries", decode)
    return read


def test_a_restart_reads_only_what_came_after_its_checkpoint(site, monkeypatch):
    begin(site)
    read = offsets_decoded_from_now(monkeypatch)
    site.run("void", "arena", "1", "--reason=r")
    assert read == [6]
    site.run("void", "arena", "2", "--reason=r")
    assert [int(one.name) for one in sorted(folder(site).parent.iterdir())] == [7, 8]
    assert site.json("verify", "arena")["ok"]


@pytest.mark.parametrize(
    ("servers", "more_rules"),
    [(["kafka"], ""), ([], "boards.table.milestones = [1]")],
    ids=["after ratings", "after milestones"],
)
def test_a_lost_store_is_filled_with_one_reading_of_the_ledger(
    new_site, monkeypatch, servers, more_rules
):
    first = begin(new_site(*servers, "redis"), rules=RULES + more_rules)
    shutil.rmtree(folder(first))
    without_redis = {name: it for name, it in first.given.items() if name != "redis"}
    second, read = new_site(**without_redis), offsets_decoded_from_now(monkeypatch)
    second.run("run", "ladder", "--until-idle")
    assert read == list(range(6))
    assert second.table(MARCH) == first.table(MARCH)


def overwrite(path):
    stat = path.stat()
    path.write_bytes(bytes(stat.st_size))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        lambda folder: (folder / "manifest.json").unlink(),
        lambda folder: (folder / "manifest.json").write_text("{"),
        lambda folder: (folder / "ladder.pickle").write_bytes(b""),
        lambda folder: min(folder.glob("*.parquet")).unlink(),
        lambda folder: os.truncate(min(folder.glob("*.parquet")), 20),
        lambda folder: overwrite(min(folder.glob("*.parquet"))),
    ],
)
def test_a_missing_or_torn_checkpoint_is_ignored_and_rebuilt(embedded, damage):
    damage(folder(begin(embedded)))
    assert restored_offset(embedded) == 0
    embedded.run("run", "--until-idle")
    assert restored_offset(embedded) == 6
    assert embedded.json("verify", "arena")["ok"]


def test_a_checkpoint_of_other_code_is_ignored(embedded, monkeypatch):
    assert restored_offset(begin(embedded)) == 6
    monkeypatch.setattr(ledgers, "code_stamp", lambda: "other")
    assert restored_offset(embedded) == 0


def test_a_checkpoint_of_another_log_is_ignored(embedded, new_site):
    other = begin(new_site(prefix=embedded.given["prefix"]))
    shutil.copytree(folder(other), folder(begin(embedded)), dirs_exist_ok=True)
    assert restored_offset(embedded) == 0


def test_a_checkpoint_cannot_run_code(embedded):
    (folder(begin(embedded)) / "ladder.pickle").write_bytes(b"cos\nmkdir\n(Vran\ntR.")
    with (
        (folder(embedded) / "ladder.pickle").open("rb") as file,
        pytest.raises(pickle.UnpicklingError),
    ):
        checkpoints._Unpacker(file, None, None).load()


@pytest.mark.long
@pytest.mark.parametrize("shards", [4, 1])
def test_a_reader_sees_whole_boards_through_large_repairs_and_restarts(site, shards):
    def poll():
        with site.api() as api:
            while not stop.wait(0.002):
                try:
                    page = api.top(f"{MARCH}:skill", 5)
                    seen.append((page.offset, page.size, len(page.entries)))
                except Exception as error:
                    seen.append((-1, error, 0))

    count, seen, stop = 12_000, [], threading.Event()
    begin(site, dict.fromkeys("1234"), RULES + f"shards = {shards}")
    chain = [duel(f"m{at}", ms("2026-03-01") + at, f"p{at}", f"p{at + 1}") for at in range(count)]
    site.report("arena", chain)
    site.run("run", "--until-idle")
    poller = threading.Thread(target=poll)
    poller.start()
    try:
        seeds = site.write(
            "seeds.csv", "player_id,rating\n" + "".join(f"p{at},{at}\n" for at in range(count))
        )
        offset = site.json("seed", "arena", seeds, "--mode=duel", "--at=2026-03-01")["offset"]
        site.run("revert", "arena", "--offset", offset, "--reason=r")
        shutil.rmtree(site.given["data"] / "checkpoints")
        site.run("run", "--until-idle")
        site.run("rebuild")
    finally:
        stop.set()
        poller.join()
    offsets = [offset for offset, *_ in seen]
    assert {tuple(rest) for _, *rest in seen} == {(count + 1, 5)}
    assert offsets == sorted(offsets) and len(set(offsets)) == 3
