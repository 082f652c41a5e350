"""The whole system on the embedded parts, a step at a time, under faults that follow from a seed.

The steps are those of the dataflows. Before and after each call to the log or the store, the caller
may crash, or freeze while a successor overtakes it, and the store may lose its latest writes.
Operators' commands crash and overtake each other in the same way.
"""

import math
import random
import sqlite3
import time
import tomllib
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial

from ladderlog import Unavailable
from ladderlog.core.address import BoardId
from ladderlog.core.audit.view import View
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.core.ladder.leagues import due_placements
from ladderlog.core.matchmaking.matchmaker import TICK_MS
from ladderlog.core.rules import parse_games
from ladderlog.core.times import DAY_MS
from ladderlog.flows.ladder.fold import Fold
from ladderlog.flows.ladder.source import LedgerBatch, decode
from ladderlog.flows.matchmake import router, ticker
from ladderlog.flows.matchmake.committer import Committer
from ladderlog.flows.matchmake.lookup import StoreLookup
from ladderlog.flows.matchmake.progress import hand_over
from ladderlog.flows.matchmake.ticker import Ticker
from ladderlog.flows.validate.appender import Appender
from ladderlog.flows.validate.checker import Checker, by_game
from ladderlog.flows.validate.days import Days
from ladderlog.flows.validate.decoder import Decoder
from ladderlog.flows.validate.receipts import Acknowledger, by_partition, move_bookmarks
from ladderlog.flows.validate.scorer import CheatScorer
from ladderlog.log.guard import Guard
from ladderlog.log.log import REQUESTS, PartitionRange, Records, ledger, scan
from ladderlog.log.source import Batch
from ladderlog.ops.writing import settle
from ladderlog.ops.writing.prepare import prepare
from ladderlog.ops.writing.settings import record_settings
from ladderlog.runtime.clock import now_ms
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.inputs import inputs
from ladderlog.runtime.ledgers import publisher_for
from ladderlog.runtime.rulebook import Rulebook
from ladderlog.runtime.settings import DEFAULT_CONFIG, Settings
from ladderlog.runtime.worker import Worker
from ladderlog.sinks.compare import compare, compare_archives
from ladderlog.sinks.published import StoreContent
from ladderlog.sinks.reader import BoardReader
from ladderlog.sinks.sent import SentRows
from ladderlog.sinks.store import archived_spans
from support.arena import FORMULA_BOARDS, LIVES, RULES, TABLE, ZONES, Arena, records
from support.build import ms
from support.mirror import mirrored
from support.operators import Operators

ROUNDS = 8
WRITES = {"append", "commit", "write", "fill", "claim", "switch", "sweep", "drop"}


class Crash(BaseException):
    pass


class Clock:
    """A millisecond passes at each look."""

    def __init__(self, patch):
        self.ms = ms("2026-06-01T12:00")
        patch.setattr(time, "time_ns", lambda: self._look() * 10**6)
        patch.setattr(time, "monotonic", lambda: self._look() / 1000)
        patch.setattr(time, "sleep", self._sleep)

    def _sleep(self, seconds):
        self.ms += round(1000 * seconds)

    def _look(self):
        self.ms += 1
        return self.ms


class Faulty:
    """A log, a writer or a store that lets `mishap` strike around each of its writes."""

    def __init__(self, real, mishap):
        self._real, self._mishap = real, mishap

    def __getattr__(self, name):
        found = getattr(self._real, name)
        if name == "fenced_writer":
            return lambda *arguments: Faulty(found(*arguments), self._mishap)
        return self._exposed(name, found) if name in WRITES else found

    def _exposed(self, name, write):
        def call(*arguments):
            self._mishap()
            if name == "append":  # of which a crash may leave the first part
                topic, records = arguments[0], list(arguments[1])
                write(topic, records[: len(records) // 2])
                self._mishap()
                arguments = topic, records[len(records) // 2 :]
            answer = write(*arguments)
            self._mishap()
            return answer

        return call


def batches(log, topic, start, most):
    """Yields a batch at each call, with a watermark if it reaches the end."""
    what = PartitionRange(topic, 0, start)
    while True:
        end, size = log.bounds(topic)[1], most()
        records = next(scan(log, topic, 0, start, min(end, start + size), size), None)
        records = records or Records([], [], [], start)
        yield Batch(what, start, records, math.inf, now_ms() / 1000 if records.end >= end else None)
        start = records.end


class Keys(dict):
    """Stands in for a keyed step. Its keys take their turns in any order."""

    def __init__(self, operator_for, rng):
        self._operator_for, self._rng = operator_for, rng

    def process(self, items):
        keys = sorted({one.key for one in items})
        for key in self._rng.sample(keys, len(keys)):
            self[key] = self.get(key) or self._operator_for(key)
            yield from self[key].process([one.value for one in items if one.key == key])


def validate(deployment, rng):
    worker, log = Worker(deployment, Guard()), deployment.log
    bookmarks, days = worker.rulebook.bookmarks, Days(Rulebook(log), worker.games.inputs)
    decoder, checker, appender = Decoder(worker), Checker(worker), Appender(worker)
    scorers, acknowledgers = Keys(partial(CheatScorer, worker), rng), Keys(Acknowledger, rng)
    sources = [
        batches(log, one.topic, one.position(bookmarks), lambda: rng.choice([2, 99]))
        for one in inputs(log, worker.games.inputs)
    ]
    while True:
        read = [next(one) for one in rng.sample(sources, len(sources))]
        checked = [checker.check(part) for one in read for part in decoder.decode(one)]
        scored = scorers.process([part for one in checked for part in by_game(worker, one)])
        writes = [partial(appender.reject, one) for one in checked]
        writes += [partial(appender.append, one) for one in scored]
        for write in rng.sample(writes, len(writes)):
            move_bookmarks(bookmarks, list(acknowledgers.process(by_partition(write()))))
        days.poll()
        yield all(one.watermark_s for one in read)


def ladder(deployment, rng):
    worker = Worker(deployment, Guard())
    fold = Fold(worker, "arena")
    fold.isolated = nullcontext  # a failure is a crash here
    start = publisher_for(worker.rulebook, deployment.store, "arena").stored_offset() or 0
    for batch in batches(worker.log, ledger("arena"), start, lambda: rng.choice([5, 999, 999])):
        for _ in fold.process([decode(LedgerBatch("arena", batch))]):
            fold.live.await_archive()  # so that no thread runs beside the seeded steps
            for step in ("place", "archive", "publish", "announce", "close", "checkpoint"):
                getattr(fold.live, step)()
        yield bool(batch.watermark_s)


def matchmake(deployment, rng):
    worker = Worker(deployment, Guard())
    log, zoning = worker.log, worker.games.zoning
    start = min(one.read[0] for one in hand_over(log, worker.rulebook.bookmarks, zoning).values())
    committer, lookup = Committer(worker), StoreLookup(deployment, worker.rulebook, worker.games)
    tickers = Keys(lambda zone_id: Ticker(worker, zone_id, lookup), rng)
    for batch in batches(log, REQUESTS, start, lambda: 9999):
        time.sleep(TICK_MS / 1000)
        requests = router.decode(deployment.framing, batch._replace(watermark_s=now_ms() / 1000))
        for commit in tickers.process(list(router.by_zone(zoning, requests))):
            committer.write([commit])
        yield True


FLOWS = matchmake, validate, ladder


class Simulation:
    def __init__(self, seed, folder, patch):
        self.rng = rng = random.Random(seed)
        self.clock, self.arena = (
            Clock(patch),
            Arena(rng, 8, rng.choice([4, 8]), is_eventful=seed % 3 < 2),
        )
        system = rng.choice(["elo", "glicko2", "trueskill", "openskill"])
        more = FORMULA_BOARDS * (seed % 4 == 1)
        life = rng.choice(LIVES) if self.arena.lives.is_eventful else ", seat_timeout_s = 40"
        self.rules = partial(
            RULES.format, shards=rng.choice([1, 3]), system=system, more=more, life=life
        )
        (folder / "rules.toml").write_text(self.rules(zones=rng.choice(ZONES)))
        patch.setattr(ticker, "collect_young", lambda: None)
        self.real = Deployment(Settings(folder / "rules.toml", data=folder, secret="simulated"))
        prepare(self.real, ["arena"])
        self.operators = Operators(self.arena, self.command)
        patch.setattr(settle, "try_run", self.run_in_a_command)
        self.reader, self.seen = BoardReader(self.real.store), {}
        self.processes = {flow: [] for flow in FLOWS}  # the latest last; those before it are stale
        self.is_stormy, self._store = False, sqlite3.connect(folder / "store.sqlite")
        self._replica, self._empty = sqlite3.connect(":memory:"), sqlite3.connect(":memory:")
        for copy in (self._replica, self._empty):
            self._store.backup(copy)

    def run(self):
        midnight = self.rng.randrange(4 * ROUNDS)
        for number in range(ROUNDS):
            self.clock.ms += DAY_MS if number == midnight else 1000
            if self.rng.random() < 0.15:
                self.rezone()
            self.is_stormy = True
            self.arena.act()
            self.operators.act()
            for flow in FLOWS:
                self.deliver(share=0.8)
                self.step(flow)
                if flow is matchmake and self.arena.lives.is_eventful:  # for the answers
                    self.deliver(share=0.8)
                    self.step(flow)
                self.look()
        self.is_stormy = False
        for pause_ms in (0, 60_000, 4000, 4000, 60_000, 0):  # in which all that is open ends
            self.clock.ms += pause_ms
            self.settle(FLOWS[:1])
        self.settle(FLOWS[1:])

    def rezone(self):
        """Records other zones. The matchmakers that run do not know, and go on until fenced."""
        (rules,) = parse_games(tomllib.loads(self.rules(zones=self.rng.choice(ZONES)))).values()
        record_settings(self.real.settings, Rulebook(self.real.log), "arena", rules)
        self.start(matchmake)

    def deliver(self, share):
        self.arena.hear(self.real.log)
        waiting, self.arena.outbox = self.arena.outbox, []
        for topic, value in waiting:
            if self.rng.random() < share:
                self.real.log.append(topic, [(None, value)] * self.rng.choice([1, 1, 1, 2]))
            else:
                self.arena.outbox.append((topic, value))

    def settle(self, flows):
        for flow in flows:
            self.deliver(share=1)
            while not self.step(flow, is_latest=True):
                pass

    def host(self, mishap, has_file):
        """A deployment of its own, on the one log and store."""
        config = self.real.settings.config if has_file else DEFAULT_CONFIG
        deployment = Deployment(replace(self.real.settings, config=config))
        parts = {name: Faulty(getattr(self.real, name), mishap) for name in ("log", "store")}
        vars(deployment).update(parts)
        return deployment

    def start(self, flow):
        deployment = self.host(lambda: self.mishap(flow), has_file=self.rng.random() < 0.5)
        self.processes[flow].append(flow(deployment, self.rng))

    def command(self, call):
        """An operator runs it, with no rules file, until it answers."""
        while True:
            with suppress(Crash, Unavailable):
                return call(self.host(self.operators_mishap, has_file=False))

    def run_in_a_command(self, deployment, name, **_):
        return any(globals()[name](deployment, self.rng))

    def operators_mishap(self):
        roll = self.rng.random() if self.is_stormy else 1
        if roll < 0.02:
            raise Crash
        if roll < 0.12:
            self.operators.interject()

    def step(self, flow, is_latest=False):
        processes = self.processes[flow]
        if not processes or processes[-1].gi_running:
            self.start(flow)
        process = processes[-1] if is_latest else self.rng.choice(processes)
        try:
            return next(process)
        except (Crash, Unavailable):
            processes.remove(process)
            return False

    def mishap(self, flow):
        roll = self.rng.random() if self.is_stormy else 1
        if roll < 0.02:
            raise Crash
        if roll < 0.035:  # it freezes, and wakes when a successor has got further
            self.is_stormy = False
            self.arena.act()
            self.settle(FLOWS[: FLOWS.index(flow) + 1])
            self.is_stormy = True
        elif roll < 0.065 and flow is ladder:  # a failover to a replica that is behind, or a flush
            self.rng.choice([self._replica] * 3 + [self._empty]).backup(self._store)
        elif roll < 0.2 and flow is ladder:
            self._store.backup(self._replica)

    def look(self):
        """A reader notes the table whenever all shards show one offset."""
        catalog = self.real.store.catalog("arena")
        versions = set(self.real.store.versions(catalog.layout)) if catalog else {None}
        if len(versions) == 1 and (versions.pop() or "").isdigit():
            page = self.reader.top(TABLE, None)
            assert self.seen.setdefault(page.offset, page.entries) == page.entries

    def assert_the_promises(self):
        real, arena = self.real, self.arena
        # 1 and 2. All that was ever read is what a replay, in other batches, gives at its offset.
        replay, end = Ladder(real.ledgers.new_segment_store()), real.log.bounds(ledger("arena"))[1]
        self.look()
        assert end in self.seen
        for offset, entries in sorted(self.seen.items()):
            table = View(real.ledgers.advance("arena", replay, offset)).table(
                BoardId("all/all", "global", "table")
            )
            assert table.rows() == entries, offset
        copy = Ladder(real.ledgers.new_segment_store())
        copy.apply(mirrored(self.rng, [value for *_, value in records(real.log, ledger("arena"))]))
        assert View(copy).digest() == View(replay).digest()
        assert not due_placements(replay.boards)
        assert all(max(one.sizes.values()) <= 3 for one in replay.boards.cohorts.values())
        catalog = real.store.catalog("arena")
        archived = archived_spans(real.store, catalog)
        assert not [
            *compare(
                real.store,
                catalog.layout,
                StoreContent(replay, catalog.rated_modes, archived, SentRows()),
            )
        ]
        assert not [*compare_archives("arena", archived, replay)]
        rules = real.games().rules["arena"]
        arena.assert_boards_are_true(rules, self.reader)  # 3 and 6, and each change
        arena.assert_decisions_stand(real.log)  # 4 and 5
        arena.lives.assert_all_ended(real.log)
        arena.assert_nothing_was_dropped(real.log)  # 5

    def close(self):
        for one in (self.real, self._store, self._replica, self._empty):
            one.close()


def simulate(seed, folder, patch):
    folder.mkdir()
    with closing(Simulation(seed, folder, patch)) as simulation:
        simulation.run()
        simulation.assert_the_promises()
