"""Each dataflow, fed by Bytewax's `TestingSource`, on one worker and on two."""

import random
import re
from collections import Counter

import bytewax.operators as op
import pytest
from bytewax.dataflow import Dataflow
from bytewax.testing import TestingSource, cluster_main

from ladderlog import encode_request, encode_result
from ladderlog.core.matchmaking.records import teams_of
from ladderlog.flows.ladder import flow as ladder
from ladderlog.flows.ladder.source import LedgerBatch
from ladderlog.flows.matchmake import flow as matchmake
from ladderlog.flows.matchmake.progress import hand_over
from ladderlog.flows.validate import flow as validate
from ladderlog.flows.validate.receipts import Acknowledger, Receipt, Stream
from ladderlog.log.bookmarks import Bookmarks, Position
from ladderlog.log.guard import Guard
from ladderlog.log.log import REQUESTS, RESULTS, PartitionRange, Records, ledger
from ladderlog.log.source import Batch
from ladderlog.ops.writing.prepare import prepare
from ladderlog.runtime.clock import now_ms
from ladderlog.runtime.garbage import little_collecting
from ladderlog.runtime.worker import Worker, routing_key
from ladderlog.schemas.records import decode_entry
from support import duels
from support.deployment import ROOT
from support.lobby import lease, ticket

GAMES = "arena", "brawl", "chess"
ZONED = """
[games.arena]
zones = { europe = ["eu"], americas = ["na"], asia = ["jp"] }
modes.duel.teams = 2
"""
on_one_and_two = pytest.mark.parametrize("workers", [1, 2])


@pytest.fixture
def site(embedded):
    embedded.rules("".join(f"[games.{game}]\n{duels.RULES}\n" for game in GAMES))
    return embedded


def started(site):
    prepare(site.deployment, list(site.deployment.filed))
    return Worker(site.deployment, Guard(), until_idle=True)


def run(module, worker, items, workers):
    with little_collecting():
        flow = module.dataflow(worker, TestingSource(items))
        cluster_main(flow, [], 0, worker_count_per_proc=workers)
    assert worker.guard.failure is None


def in_batches(topic, values, size):
    """Only the last has a watermark."""
    for start in range(0, len(values), size):
        some, end = values[start : start + size], min(start + size, len(values))
        records = Records(
            [*range(start, end)], [None] * len(some), some, end, [now_ms()] * len(some)
        )
        watermark_s = now_ms() / 1000 + 1 if end == len(values) else None
        yield Batch(PartitionRange(topic, 0, 0), start, records, 0, watermark_s)


@on_one_and_two
def test_validate_appends_each_games_results_and_rejects_the_rest(site, workers):
    matches = duels.duels(60)
    values = [encode_result(game, match) for match in matches for game in GAMES]
    values.insert(100, b"garbage")
    run(validate, started(site), list(in_batches(RESULTS, values, 25)), workers)
    for game in GAMES:
        entries = map(decode_entry, site.read(ledger(game))[1:])
        assert [one.body["match_id"] for one in entries] == [one["match_id"] for one in matches]
    assert [one["origin"]["offset"] for one in site.rejects()] == [100]
    assert Bookmarks(site.log).inputs.get("results/0").offset == len(values)


@on_one_and_two
def test_ladder_publishes_each_game(site, workers):
    matches, items = duels.duels(60), []
    for game in GAMES:
        site.report(game, matches)
    site.run("run", "validate", "--until-idle")
    for game in GAMES:
        batches = in_batches(ledger(game), site.read(ledger(game)), 25)
        items += [LedgerBatch(game, batch) for batch in batches]
    run(ladder, started(site), items, workers)
    for game in GAMES:
        duels.await_ladder_of(site, matches, game)


def test_the_fold_reads_for_itself_what_its_source_skips_and_skips_what_it_repeats(site):
    site.report("arena", matches := duels.duels(60))
    site.run("run", "validate", "--until-idle")
    first, _, last = in_batches(ledger("arena"), site.read(ledger("arena")), 25)
    run(ladder, started(site), [LedgerBatch("arena", one) for one in (first, first, last)], 1)
    duels.await_ladder_of(site, matches)


@on_one_and_two
def test_matchmake_matches_each_zone_apart(embedded, workers):
    embedded.rules(ZONED)
    regions, worker = ["eu", "na", "jp"], started(embedded)
    values = [encode_request("arena", "lease", lease(one, region=one)) for one in regions]
    tickets = [ticket(f"{one}{at}", region=one) for at in range(10) for one in regions]
    values += [encode_request("arena", "ticket", one) for one in tickets]
    hand_over(embedded.log, worker.rulebook.bookmarks, worker.games.zoning)
    run(matchmake, worker, list(in_batches(REQUESTS, values, 7)), workers)
    matches = [one.body for _, one in embedded.client.decisions()]
    assert Counter(one["region"] for one in matches) == dict.fromkeys(regions, 5)
    assert all(who[:2] == one["server_id"] for one in matches for (who,) in teams_of(one))
    assert len({one["match_id"] for one in matches}) == 15


@pytest.mark.parametrize("module", [validate, ladder, matchmake])
def test_the_design_draws_each_step_of_a_dataflow_and_no_other(site, module):
    flow = module.dataflow(started(site), TestingSource([]))
    design = (ROOT / "docs" / "design.md").read_text()
    (diagram,) = re.findall(rf"### `{flow.flow_id}`\n\n```\n(.*?)```", design, re.DOTALL)
    assert set(re.findall(r"\[([\w ]+)\]", diagram)) == {step.step_name for step in flow.substeps}


@pytest.mark.parametrize("workers", [2, 3, 4])
def test_bytewax_sends_a_key_to_the_worker_that_it_was_made_for(workers):
    flow, seen = Dataflow("keys"), []
    wanted = [(routing_key(f"game{at}", at % workers, workers), at % workers) for at in range(12)]
    keyed = op.input("read", flow, TestingSource(wanted))
    kept = op.stateful_map("keep", keyed, lambda state, value: (state, value))
    op.inspect_debug("see", kept, lambda _, item, __, worker: seen.append((item[0], worker)))
    cluster_main(flow, [], 0, worker_count_per_proc=workers)
    assert sorted(seen) == sorted(wanted)


@pytest.mark.parametrize("seed", range(5))
def test_a_bookmark_passes_no_batch_of_which_a_part_is_not_stored(seed):
    rng, stream, pending = random.Random(seed), Stream("results/0", 0, 10), []
    for start in range(10, 90, 10):
        parts = rng.randint(1, 3)
        receipt = Receipt(stream, start, start + 10, {"results/0": Position("id", start + 10)})
        pending += [receipt.split(parts)] * parts
    rng.shuffle(pending)
    acknowledger, bookmark = Acknowledger("results/0"), 10
    while pending:
        for reached in acknowledger.process([pending.pop()]):
            bookmark = reached["results/0"].offset
        assert bookmark == min((one.start for one in pending), default=90)
