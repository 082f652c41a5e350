"""Formula boards, from the ledger through a store to a reader, against DuckDB."""

import random

import pytest

from ladderlog import Invalid
from ladderlog.core.audit.participations import participations
from ladderlog.core.audit.view import View
from ladderlog.core.ladder.history import Limits
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.core.rules import Rules
from ladderlog.sinks.archive import Archive, standings_part
from ladderlog.sinks.checkpoints import Checkpoints
from ladderlog.sinks.compare import compare
from ladderlog.sinks.export import export
from ladderlog.sinks.published import StoreContent
from ladderlog.sinks.publisher import Publisher
from ladderlog.sinks.reader import BoardReader
from ladderlog.sinks.segment_store import ParquetSegmentStore
from ladderlog.sinks.sent import SentRows
from support.build import command, feed, first_entry, ladder_of, match, player, result, rules
from support.deployment import first_few
from support.formulas import Formulas, by_duckdb, participations_in
from support.worlds import random_match, random_runs


def random_season(rng, game, size):
    """Results in any order of time, repeats of them, corrections, voids and reverts."""
    entries = [first_entry(game)]
    for at in range(size):
        kind = rng.choices(["result", "correction", "void", "repeat", "revert"], [20, 4, 3, 1, 1])[
            0
        ]
        known = f"m{rng.randrange(at + 1)}"
        if kind == "result":
            entries.append(result(random_match(rng, game, f"m{at}"), game))
        elif kind == "repeat":
            entries.append(rng.choice(entries))
        else:
            start = rng.randrange(len(entries)) + 1
            bodies = {"void": {"match_id": known}, "revert": {"start": start, "end": start + 2}}
            entries.append(
                command(kind, bodies.get(kind) or random_match(rng, game, known), str(at))
            )
    return entries


def read_all(reader, ladder, name, region):
    """A board as `by_duckdb` has it."""
    rows = []
    for board in ladder.boards.ids():
        if (board.region, board.name) == (region, name):
            is_grouped = ladder.timeline.latest.boards[name].group_by
            for group in reader.groups(board.address("arena"), None) if is_grouped else [""]:
                page = reader.top(board.address("arena", group), None)
                for entry in page.entries:
                    shown = page.about[entry.player_id]["show"].values()
                    rows.append((board.span, group, *entry, *shown))
    return sorted(rows)


def assert_equals_duckdb(store, ladder, path):
    export(participations(View(ladder)), path)
    db, reader = participations_in(path), BoardReader(store)
    entries = 0
    for name, board in ladder.timeline.latest.boards.items():
        for region in ("global", "eu"):
            wanted = by_duckdb(db, board, region)
            assert read_all(reader, ladder, name, region) == wanted, board
            entries += len(wanted)
    content = StoreContent(ladder, None, {}, SentRows())
    assert not list(compare(store, store.catalog("arena").layout, content))
    return entries


@pytest.mark.parametrize("seed", first_few(1, range(60)))
def test_any_formula_on_any_season_equals_duckdb(store, seed, tmp_path):
    rng = random.Random(seed)
    boards = {f"b{at}": Formulas(rng).board() for at in range(6)}
    modes = {"duel": {}, "casual": {"rating": {"system": "none"}}}
    table = {"regions": ["eu", "na"], "seasons": {"every": "year"}, "modes": modes}
    entries = random_season(rng, Rules.model_validate(table | {"boards": boards}), 70)
    limits = Limits(rng.choice([8, 30, 1000]), rng.choice([0, 10**9]))
    ladder = Ladder(ParquetSegmentStore(tmp_path / "segments"), limits)
    checkpoints = Checkpoints(tmp_path / "checkpoints", str)
    writer, compared = Publisher(store, "arena", "ledger", rng.choice([1, 3])), 0
    for run in random_runs(rng, entries):
        writer.publish(feed(ladder, run))
        if rng.random() < 0.03 or ladder.offset == len(entries):
            compared += assert_equals_duckdb(store, ladder, tmp_path / "rows.parquet")
        if rng.random() < 0.2:
            for span in list(ladder.boards.open):
                ladder.boards.close(span)
        elif rng.random() < 0.1:
            checkpoints.save(ladder)
            ladder = checkpoints.load(ParquetSegmentStore(tmp_path / "segments"), ladder.offset)
    assert compared


def laps(ranking, count=150):
    game = rules(
        f'[boards.it]\nby = "best"\nties = []\nranking = "{ranking}"\ngroup_by = "tags.track"\n'
        'show = { replay = "tags.replay" }'
    )
    rng = random.Random(0)
    runs = [
        match(
            f"r{at}",
            at,
            player(f"p{at}", rng.randrange(20)),
            tags={"track": track, "replay": str(at)},
        )
        for at, track in enumerate(rng.choices(["a", "ab", "b"], [1, 4, 1], k=count))
    ]
    return ladder_of(game, *runs)


@pytest.mark.parametrize("ranking", ["standard", "dense"])
@pytest.mark.parametrize(("shards", "is_retired"), [(1, False), (7, False), (1, True)])
def test_every_read_of_a_group_agrees_with_its_table(
    store, ranking, shards, is_retired, tmp_path, monkeypatch
):
    ladder = laps(ranking)
    writer, reader = Publisher(store, "arena", "ledger", shards), BoardReader(store)
    writer.publish(ladder)
    (board,) = ladder.boards.ids()
    if is_retired:
        part = standings_part(board, ladder.boards.members(board))
        Archive(str(tmp_path)).write("standings", part.lazy(), 0)
        writer.retire({"all": str(tmp_path)})
        monkeypatch.setattr("ladderlog.sinks.reader._has_ended", lambda *_: True)
        assert board not in store.boards(store.catalog("arena").layout)
    table, address = (
        ladder.boards.table(board).filter(group="ab").drop("group").rows(),
        "arena:all:global:::ab",
    )
    ranks = sorted({rank for rank, *_ in table})
    assert (ranks == list(range(1, len(ranks) + 1))) == (ranking == "dense")
    assert reader.groups("arena:all:global") == ["a", "ab", "b"]
    assert reader.groups("arena:all:global", 1, "a") == ["ab"]
    for rank in (1, 2, 3, 9, ranks[-1], ranks[-1] + 1, 10**6):
        page = reader.top(address, 12, from_rank=rank)
        assert (page.entries, page.size) == (
            [row for row in table if row[0] >= rank][:12],
            len(table),
        )
    for at in (0, 31, len(table) - 1):
        rank, player_id, score = table[at]
        found = reader.rank(address, player_id)
        assert (found.rank, found.score, found.size, found.group) == (rank, score, len(table), "ab")
        assert found.about["show"] == {"replay": player_id[1:]}
        assert reader.neighbors(address, player_id, 4).entries == table[max(at - 4, 0) : at + 5]
        assert reader.ranks("arena:all:global:::a", [player_id]) == [None]
    cursor = reader.top(address, 50).next_cursor
    assert reader.top(address, None, cursor).entries == table[50:]
    with pytest.raises(Invalid, match="of another group"):
        reader.top("arena:all:global:::b", 5, cursor)
    with pytest.raises(Invalid, match="is in groups, such as 'a', 'ab', 'b'; name a group"):
        reader.top("arena:all:global")
