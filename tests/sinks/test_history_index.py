"""The history index against the ladder that it is made from."""

import json
import random
import shutil
import threading

import pytest

from ladderlog import NotFound
from ladderlog.core.audit.cases import cases
from ladderlog.core.audit.changes import changes
from ladderlog.core.ladder.history import Limits
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.flows.ladder import indexer
from ladderlog.flows.ladder.indexer import Indexer
from ladderlog.ops.audits import history
from ladderlog.ops.audits.explain import player_story
from ladderlog.sinks.checkpoints import Checkpoints
from ladderlog.sinks.index import files, parts
from ladderlog.sinks.index.files import IndexFiles
from ladderlog.sinks.index.reader import IndexReader
from ladderlog.sinks.segment_store import ParquetSegmentStore
from support.build import MemorySegmentStore, command, duel, feed, first_entry, result, rules
from support.deployment import eventually, first_few
from support.worlds import PLAYERS, random_ledger, random_rules, random_runs

ELO = rules('modes.duel.rating.system = "elo"\nboards.skill.by = "rating"')


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 24)
    monkeypatch.setattr(files, "BLOCK_ROWS", 5)
    monkeypatch.setattr(indexer, "STEP_S", 0.005)
    return IndexFiles(str(tmp_path / "index"), "a stamp")


def opened(folder):
    (index := IndexReader(folder)).refresh()
    return index


def without(names, rows):
    return [{name: one for name, one in row.items() if name not in names} for row in rows]


def assert_tells_the_same(index, ladder):
    assert index.manifest.offset == ladder.offset
    assert {*index.files.names("")} == {files.MANIFEST, *index.manifest.names()}
    listed = history.cases(index, "all", None, 0, 1000)["cases"][::-1]
    assert listed == json.loads(json.dumps([one._asdict() for one in cases(ladder)]))
    assert history.changes(index, 0, 1000)["changes"][::-1] == changes(ladder)
    for player_id in PLAYERS:
        if player_id in ladder.moderation.erased:
            with pytest.raises(NotFound):
                history.story(index, player_id, 1000)
        elif player_id in ladder.player_ids():
            ours, theirs = (
                history.story(index, player_id, 1000),
                player_story("", ladder, player_id),
            )
            numbers = ("rating_before", "rating_after")
            for match in theirs.matches:
                match |= {name: float(match[name]) for name in numbers if match[name] is not None}
            for pair in zip(without(["opponents"], ours["matches"]), theirs.matches, strict=True):
                assert pair[0] == pair[1]
            assert without(["rating"], ours["ratings"]) == theirs.ratings
            assert (ours["banned"], ours["adjustments"]) == (theirs.banned, theirs.adjustments)
            page = history.history(index, player_id, "duel", 2, 3)["matches"]
            assert page == [one for one in ours["matches"][::-1] if one["mode"] == "duel"][2:5]


def eventful_ledger(rng):
    entries = random_ledger(rng, random_rules(rng), size=70)
    merge = dict(zip(("player_id", "into"), rng.sample(PLAYERS, 2), strict=True))
    for extra in (command("merge", merge, "a"), command("erasure", {"player_id": PLAYERS[0]}, "b")):
        entries.insert(rng.randrange(20, len(entries)), extra)
    return entries


@pytest.mark.parametrize("seed", first_few(1, range(40)))
def test_it_tells_what_the_ladder_does_after_any_changes_and_restarts(seed, folder, tmp_path):
    entries = eventful_ledger(rng := random.Random(seed))
    saved, segments = Checkpoints(tmp_path / "saved", str), ParquetSegmentStore(tmp_path / "rows")
    ladder, writer = Ladder(segments, Limits(rng.choice([8, 1000]))), Indexer(folder, "it", True)
    for run in random_runs(rng, entries):
        feed(ladder, run)
        if rng.random() < 0.2:
            saved.save(ladder)
        if rng.random() < 0.2 and (earlier := saved.load(segments, ladder.offset)):
            ladder = feed(earlier, entries[earlier.offset : ladder.offset])
            writer = Indexer(folder, "it", True)
        if rng.random() < 0.6 or ladder.offset == len(entries):
            writer.update(ladder, 0)
            if rng.random() < 0.15 or ladder.offset == len(entries):
                assert_tells_the_same(opened(folder), ladder)


@pytest.mark.parametrize("seed", first_few(1, range(20)))
def test_a_ladder_moves_on_while_its_parts_are_made(seed, folder, monkeypatch):
    entries, renew_next = eventful_ledger(random.Random(seed)), parts.Parts.renew_next
    has_begun, may_go_on = threading.Event(), threading.Event()

    def held_up(*given):
        has_begun.set()
        assert may_go_on.wait(30)
        return renew_next(*given)

    def is_written(offset):
        names = {files.MANIFEST, *(manifest := opened(folder).manifest).names()}
        return manifest.offset >= offset and {*folder.names("")} == names

    monkeypatch.setattr(parts.Parts, "renew_next", held_up)
    monkeypatch.setattr(indexer, "STEP_S", 60)
    ladder, earlier = (feed(Ladder(MemorySegmentStore(), Limits(8)), entries[:40]) for _ in "ab")
    writer = Indexer(folder, "it", until_idle=False)
    eventually(lambda: writer.update(ladder, 0) or has_begun.is_set())
    writer.update(feed(ladder, entries[40:]), 0)
    assert ladder.history.first_pending() is None
    may_go_on.set()
    eventually(lambda: is_written(earlier.offset))
    assert_tells_the_same(opened(folder), earlier)
    eventually(lambda: writer.update(ladder, 0) or is_written(ladder.offset))
    assert_tells_the_same(opened(folder), ladder)


def season(folder, count=120):
    """Ann plays only the first match, and the others all the rest."""
    pairs = [("ann", "bob"), *((f"p{at % 7}", "bob") for at in range(1, count))]
    results = [result(duel(f"m{at}", at, *pair), ELO) for at, pair in enumerate(pairs)]
    ladder = feed(Ladder(MemorySegmentStore()), [first_entry(ELO), *results])
    (writer := Indexer(folder, "it", True)).update(ladder, 0)
    return ladder, writer


def test_a_history_reads_only_the_blocks_of_its_player(folder, monkeypatch):
    season(folder)
    read, block = [], IndexFiles.block
    monkeypatch.setattr(IndexFiles, "block", lambda *given: read.append(given) or block(*given))
    (match,) = history.history(opened(folder), "ann", None, 0, 100)["matches"]
    assert (match["match_id"], match["opponents"], len(set(read))) == ("m0", ["bob"], 2)


def test_an_old_void_rewrites_later_ratings_but_not_their_facts(folder):
    ladder, writer = season(folder)
    before = opened(folder).manifest.parts
    writer.update(feed(ladder, [command("void", {"match_id": "m0"}, "v")]), 0)
    pairs = list(zip(before, opened(folder).manifest.parts, strict=False))[1:-1]
    assert len(pairs) > 5
    assert all(old.facts == new.facts and old.ratings != new.ratings for old, new in pairs)


@pytest.mark.parametrize("lost", ["all", "a file"])
def test_it_is_written_again_once_it_is_lost(folder, lost):
    ladder, writer = season(folder, 30)
    if lost == "all":
        shutil.rmtree(folder.where)
        writer.update(feed(ladder, [command("void", {"match_id": "m3"}, "v")]), 0)
    else:
        folder.delete([opened(folder).manifest.parts[0].facts])
        writer = Indexer(folder, "it", True)
    writer.update(ladder, 0)
    assert history.history(opened(folder), "ann", None, 0, 5)["total"] == 1
