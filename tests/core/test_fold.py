"""The fold against the slow reference."""

import random

import pytest

from ladderlog.core.ladder.history import Limits
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.sinks.checkpoints import Checkpoints
from ladderlog.sinks.segment_store import ParquetSegmentStore
from support.build import MemorySegmentStore, command, feed, first_entry, ranked, result, tables
from support.deployment import first_few
from support.reference import reference_ladder
from support.worlds import PLAYERS, random_ledger, random_match, random_rules, random_runs

RATED = ("duel", "brawl")


def assert_equals_reference(ladder, entries):
    expected_tables, expected_ratings = reference_ladder(entries)
    assert tables(ladder) == expected_tables
    frames = {str(one): ladder.boards.table(one).rows() for one in ladder.boards.ids()}
    assert frames == expected_tables
    for mode in {*ladder.rated_modes, *(mode for mode, rows in expected_ratings.items() if rows)}:
        rows = {player_id: row for player_id, *row in ladder.ratings(mode).rows()}
        assert rows.keys() == expected_ratings[mode].keys()
        for player_id, row in rows.items():
            assert row == pytest.approx(expected_ratings[mode][player_id], rel=0, abs=1e-6)


def mirror_changes(mirror, ladder):
    """Do what a store does."""
    boards = ladder.boards
    if boards.is_reshaped:
        mirror.clear()
    everything = (part for board in boards.ids() for part in boards.standings(board))
    changes = (part for listing in boards.touched() for part in listing.changes())
    for board, players, keys in everything if boards.is_reshaped else changes:
        entries = mirror.get(str(board), {}) | dict(zip(players, keys, strict=True))
        mirror[str(board)] = {player_id: key for player_id, key in entries.items() if key}
    boards.forget_changes()
    return {board: ranked(keys) for board, keys in mirror.items() if keys}


@pytest.mark.parametrize("seed", first_few(3, range(60)))
def test_any_ledger_with_any_runs_and_restarts_always_equals_the_reference(seed, tmp_path):
    """Late results, corrections, voids, seeds, reverts, rules, holds, reviews, bans."""
    rng = random.Random(seed)
    entries = random_ledger(rng, random_rules(rng), size=70)
    limits = Limits(rng.choice([8, 30, 1000]), rng.choice([0, 10_000, 10**9]))
    restarts, checkpoints = seed % 4 == 0, Checkpoints(tmp_path / "checkpoints", str)
    ladder = Ladder(
        ParquetSegmentStore(tmp_path / "segments") if restarts else MemorySegmentStore(), limits
    )
    mirror = {}
    for run in random_runs(rng, entries):
        feed(ladder, run)
        if restarts and rng.random() < 0.2:
            checkpoints.save(ladder)
            ladder = checkpoints.load(ParquetSegmentStore(tmp_path / "segments"), ladder.offset)
        if rng.random() < 0.1 or ladder.offset == len(entries):
            assert mirror_changes(mirror, ladder) == tables(ladder)
            assert_equals_reference(ladder, entries[: ladder.offset])
            ladder.boards.forget_changes()
            for span in [span for span in sorted(ladder.boards.open) if rng.random() < 0.5]:
                ladder.boards.close(span)


@pytest.mark.parametrize("seed", first_few(2, range(20)))
def test_shuffled_and_repeated_results_give_the_same_bits(seed):
    rng = random.Random(seed)
    rules = random_rules(rng)
    results = [result(random_match(rng, rules, f"m{at}"), rules) for at in range(60)]
    on_time = sorted(results, key=lambda entry: (entry.body["ended_at"], entry.body["match_id"]))
    orderly = feed(Ladder(MemorySegmentStore()), [first_entry(rules), *on_time])
    assert_equals_reference(orderly, [first_entry(rules), *results])

    results += rng.choices(results, k=20)
    rng.shuffle(results)
    shuffled = Ladder(MemorySegmentStore(), Limits(segment_rows=16))
    for run in random_runs(rng, [first_entry(rules), *results]):
        feed(shuffled, run)
    assert tables(shuffled) == tables(orderly)
    for mode in RATED:
        assert shuffled.ratings(mode).equals(orderly.ratings(mode))
    assert shuffled.moderation.conflicts == {}


@pytest.mark.parametrize("seed", first_few(2, range(40)))
def test_merges_and_limited_reverts_give_the_same_ladder_whenever_they_are_folded(seed):
    rng = random.Random(seed)
    entries = random_ledger(rng, random_rules(rng), size=70)
    for own_id in "abcd":
        old, new = rng.sample(PLAYERS, 2)
        limits = {"mode": rng.choice([None, "duel"]), "region": rng.choice(["eu", "na"])}
        start = rng.randrange(len(entries))
        for one in (
            command("merge", {"player_id": old, "into": new}, own_id),
            command("revert", {"start": start, "end": start + 15, **limits}, 2 * own_id),
        ):
            entries.insert(rng.randrange(1, len(entries)), one)
    live, mirror = Ladder(MemorySegmentStore(), Limits(rng.choice([8, 1000]), 10_000)), {}
    for run in random_runs(rng, entries):
        mirror_changes(mirror, feed(live, run))
    whole = feed(Ladder(MemorySegmentStore()), entries)
    assert mirror_changes(mirror, live) == tables(live) == tables(whole)
    for mode in whole.rated_modes:
        assert sorted(live.ratings(mode).rows()) == sorted(whole.ratings(mode).rows())
