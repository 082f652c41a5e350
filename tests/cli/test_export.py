"""What a warehouse has after each export is what a replay gives."""

from contextlib import suppress

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyiceberg.catalog import load_catalog
from pyiceberg.utils.config import Config

from ladderlog import Invalid
from ladderlog.flows.ladder import emitter
from ladderlog.log.bookmarks import Bookmarks, Emitted
from ladderlog.log.framing import Framing
from ladderlog.log.log import BOOKMARKS, RATINGS, ledger, scan
from ladderlog.schemas.records import RATING
from support import build, duels
from support.deployment import eventually, first_few
from support.history import PLAYERS, History
from support.season import MARCH, begin, results_file
from support.servers import iceberg_catalog

KEYS = {
    "participations": "match_id, player_id, part",
    "standings": 'board, "group", player_id, part',
}


def merged(folder, table):
    """The last word on each key, as the docs have a warehouse find it."""
    return duckdb.sql(f"""
        select * exclude (op, as_of) from (
          select * from '{folder}/{table}/*.parquet'
          qualify row_number() over (partition by {KEYS[table]} order by as_of desc) = 1
        ) where op = 'upsert'
    """).pl()


def assert_same(rows, other):
    plain = (one.drop("stats", "tags", "match_tags", strict=False) for one in (rows, other))
    assert_frame_equal(
        *plain,
        check_row_order=False,
        check_column_order=False,
        check_dtypes=False,
        check_exact=True,
    )


@pytest.mark.parametrize("seed", first_few(1, range(20)))
def test_increments_merged_in_order_equal_a_full_export(embedded, tmp_path, seed):
    history, steps = History(embedded, seed), tmp_path / "steps"
    done = embedded.client.export("arena", steps)
    for _ in range(8):
        history.act(history.rng.choice([1, 1, 3]))
        done = embedded.client.export("arena", steps, since=done.offset)
        embedded.client.export("arena", tmp_path / "full")
        for table in KEYS:
            assert_same(merged(steps, table), merged(tmp_path / "full", table))


def test_an_increment_holds_only_what_has_changed(embedded, tmp_path):
    site = begin(embedded)
    site.run("mark", "arena", "loaded")
    site.run("void", "arena", "4", "--reason=r")
    done = site.json("export", "arena", "--out", tmp_path / "out", "--since=loaded")
    rows = pl.read_parquet(tmp_path / "out/participations/*.parquet")
    assert sorted(rows["match_id", "player_id", "op", "as_of"].rows()) == [
        ("4", who, "delete", done["offset"]) for who in ("ann", "di")
    ]
    boards = pl.read_parquet(tmp_path / "out/standings/*.parquet")["board"]
    assert boards.str.starts_with("arena:2026-04:").all()
    assert (
        site.json("export", "arena", "--out", tmp_path / "out", "--since", done["offset"])["rows"]
        == 0
    )


def test_no_increment_spans_an_erasure_that_has_been_purged(embedded, tmp_path):
    site = begin(embedded)
    done = site.client.export("arena", tmp_path / "out")
    site.run("erase", "arena", "ann", "--reason=r")
    site.run("purge", "arena")
    assert "Export in full" in site.error(
        "export", "arena", "--out", tmp_path / "out", "--since", done.offset
    )
    site.client.export("arena", tmp_path / "out")
    assert "ann" not in pl.read_parquet(tmp_path / "out/participations/*.parquet")["player_id"]


@pytest.fixture
def catalog(tmp_path, monkeypatch):
    settings = {
        "type": "sql",
        "uri": f"sqlite:///{tmp_path}/catalog.db",
        "warehouse": f"file://{tmp_path}",
    }
    return catalog_with(settings, monkeypatch)


def catalog_with(settings, monkeypatch):
    """PyIceberg reads its settings once, as it is imported."""
    for name, value in settings.items():
        monkeypatch.setenv(f"PYICEBERG_CATALOG__DEFAULT__{name.upper()}", value)
    monkeypatch.setattr("pyiceberg.catalog._ENV_CONFIG", Config())
    return load_catalog()


def assert_tables_equal_a_replay(site, catalog):
    plays, standings = (
        pl.DataFrame(catalog.load_table(f"lake.{one}").scan().to_arrow()) for one in KEYS
    )
    replay = site.client.replay("arena")
    assert_same(plays.drop("part"), replay.participations())
    expected = replay.standings()
    assert len(standings) and sorted(standings["player_id", "rank", "score"].rows()) == sorted(
        expected["player_id", "rank", "score"].rows()
    )


@pytest.mark.parametrize("seed", first_few(1, range(8)))
def test_iceberg_tables_equal_a_replay_through_corrections_and_erasures(embedded, catalog, seed):
    change_and_export(embedded, catalog, seed)


@pytest.mark.long
def test_so_they_do_in_a_rest_catalog(embedded, tmp_path, monkeypatch):
    with iceberg_catalog(tmp_path) as url:
        change_and_export(embedded, catalog_with({"uri": url}, monkeypatch), seed=0)


def change_and_export(embedded, catalog, seed):
    history = History(embedded, seed)
    steps = [
        history.correct,
        history.erase,
        lambda: history.act(4),
        lambda: embedded.client.purge("arena"),
    ]
    for step in [lambda: None, *history.rng.sample(steps, len(steps))]:
        step()
        embedded.run("export", "arena", "--iceberg=lake")
        assert_tables_equal_a_replay(embedded, catalog)


@pytest.mark.long
def test_a_follower_that_is_killed_goes_on_from_the_tables_own_offset(new_site, catalog):
    def has_caught_up():
        tables = [f"lake.{one}" for one in KEYS]
        offsets = {
            catalog.table_exists(one) and catalog.load_table(one).properties.get("ladderlog.offset")
            for one in tables
        }
        return offsets == {str(site.deployment.ledgers.end("arena"))}

    site = begin(new_site("kafka", "redis"))
    for score in range(3):
        follower = site.start("export", "arena", "--iceberg=lake", "--follow", "--every-s=0.1")
        eventually(has_caught_up)
        site.run(
            "backfill",
            "arena",
            results_file(site, {"1": f"2026-03-01,ann,bob,{score},1"}),
            "--reason=r",
        )
        eventually(has_caught_up)
        assert_tables_equal_a_replay(site, catalog)
        follower.kill()
        site.run("void", "arena", 4 - score, "--reason=r")


def test_tables_of_another_ledger_are_left_alone(new_site, catalog):
    site, other = begin(new_site()), begin(new_site(), {"1": None})
    site.run("export", "arena", "--iceberg=lake")
    assert "not of this game's ledger" in other.error("export", "arena", "--iceberg=lake")
    assert_tables_equal_a_replay(site, catalog)


def compacted_ratings(site):
    runs = scan(site.log, RATINGS, 0, *site.log.bounds(RATINGS))
    last = {key: value for run in runs for key, value in zip(run.keys, run.values, strict=True)}
    return {
        one["player_id"]: one["rating"] for one in map(RATING.decode, filter(None, last.values()))
    }


@pytest.mark.parametrize("seed", first_few(1, range(6)))
def test_the_ratings_topic_has_each_players_current_rating(new_site, seed):
    site = new_site("kafka", "redis")
    history = History(site, seed)
    for step in (history.correct, history.erase, history.merge, lambda: history.act(3)):
        with suppress(Invalid):
            step()
        site.client.run_until_idle()
        ratings = (
            site.client.replay("arena").ratings("duel").filter(pl.col("player_id").is_in(PLAYERS))
        )
        assert compacted_ratings(site) == pytest.approx(
            dict(ratings["player_id", "value"].rows()), abs=1e-3
        )
    assert site.log.facts(RATINGS).config["cleanup.policy"] == "compact"


def test_players_who_change_often_keep_no_others_rating_waiting(embedded, monkeypatch):
    for name, value in {"RUN_RATINGS": 2, "BUSY_RATINGS": 2, "PAUSE_S": 0, "SHARE": 1e9}.items():
        monkeypatch.setattr(emitter, name, value)
    its, log = build.rules(duels.RULES), embedded.log
    firsts = [build.duel(f"m{at}", at, f"p{2 * at}", f"p{2 * at + 1}") for at in range(5)]
    ladder = build.ladder_of(its, *firsts)
    log.ensure(BOOKMARKS)
    sender = emitter.RatingsEmitter(log, Framing(None, "", {}), Bookmarks(log), "arena")
    for at in range(5):
        build.feed(ladder, [build.result(build.duel(f"n{at}", 10 + at, "p0", "p1"), its)])
        sender.emit(ladder, is_last=False)
    assert len(compacted_ratings(embedded)) == 10


def test_a_rating_that_was_sent_and_undone_before_a_restart_is_put_right(new_site):
    site = new_site("kafka", "redis")
    client = begin(site).client
    client.run_until_idle()
    before, start = compacted_ratings(site), site.log.bounds(ledger("arena"))[1]
    match_id = client.replay("arena").participations()["match_id"][0]
    offset = client.void("arena", match_id, reason="r").offset
    client.run_until_idle()
    assert compacted_ratings(site) != before
    with pytest.MonkeyPatch.context() as patch:  # it is killed before it sends more
        patch.setattr(emitter.RatingsEmitter, "emit", lambda *_, **__: None)
        client.revert("arena", offset=offset, reason="r")
    end = site.log.bounds(ledger("arena"))[1]
    Bookmarks(site.log).emitted.put("arena", value=Emitted(start, end))
    site.deployment.ledgers.checkpoints("arena").clear()
    client.adjust(MARCH, "bob", by=1, reason="r")
    client.run_until_idle()
    assert compacted_ratings(site) == before


def test_an_increment_that_would_leave_a_gap_is_refused(embedded, tmp_path):
    client = begin(embedded).client
    offset = client.export("arena", tmp_path / "lake").offset
    client.adjust(MARCH, "bob", by=1, reason="r")
    with pytest.raises(Invalid, match=f"gap. Give --since {offset}"):
        client.export("arena", tmp_path / "lake", since=offset + 1)
    assert client.export("arena", tmp_path / "other", since=offset + 1).rows == 0
