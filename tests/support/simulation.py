"""The whole system on the embedded parts, a step at a time, under faults that follow from a seed.

The steps are those of the dataflows. Before and after each call to the log or the store, the caller
may crash, or freeze while a successor overtakes it, and the store may lose its latest writes.
Operators' commands crash and overtake each other in the same way.
"""

import random
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import replace

from ladderlog import Unavailable
from ladderlog.core.address import BoardId
from ladderlog.core.audit.view import View
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.core.times import DAY_MS
from ladderlog.flows.ladder.live import LiveLadder
from ladderlog.flows.matchmake.operator import Operator
from ladderlog.flows.validate.appender import Appender
from ladderlog.flows.validate.validator import Validator
from ladderlog.log.log import REQUESTS, Records, ledger, scan
from ladderlog.log.source import Batch, PartitionRange
from ladderlog.ops.writing import settle
from ladderlog.ops.writing.prepare import prepare
from ladderlog.runtime.deployment import DEFAULT_CONFIG, Deployment, Settings, now_ms
from ladderlog.runtime.fold import advance, new_segment_store
from ladderlog.runtime.inputs import inputs
from ladderlog.runtime.rulebook import Rulebook
from ladderlog.schemas.columnar import decode_entries
from ladderlog.sinks.compare import compare, compare_archives
from ladderlog.sinks.published import Published
from ladderlog.sinks.reader import BoardReader
from ladderlog.sinks.sent import SentRows
from ladderlog.sinks.store import archived_spans
from support.arena import RULES, TABLE, Arena, records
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
        patch.setattr(time, "sleep", lambda _: None)

    def _look(self):
        self.ms += 1
        return self.ms


class Faulty:
    """A log, a writer or a store that lets `mishap` strike around each of its writes."""

    def __init__(self, real, mishap):
        self._real, self._mishap = real, mishap

    def __getattr__(self, name):
        found = getattr(self._real, name)
        if name == "sole_writer":
            return lambda topic: Faulty(found(topic), self._mishap)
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


def run_of(log, topic, start, most):
    end = log.bounds(topic)[1]
    runs = scan(log, topic, 0, start, min(end, start + most), most)
    run = next(runs, None) or Records([], [], [], start)
    return run, run.end >= end


def validate(deployment, rng):
    rulebook, partitions = Rulebook(deployment.log), inputs(deployment)
    infos = {one.topic: one.info for one in partitions}
    validator = Validator(
        deployment, rulebook, {topic.name: info.id for topic, info in infos.items()}
    )
    appender = Appender(deployment, rulebook, infos)
    positions = {one.topic: one.position(rulebook.bookmarks) for one in partitions}
    while True:
        ends, judged = [], []
        for topic in rng.sample(list(positions), len(positions)):
            run, is_caught_up = run_of(deployment.log, topic, positions[topic], rng.choice([2, 99]))
            judged.append(
                validator.validate(
                    Batch(PartitionRange(topic, 0, None), run, bool(run.offsets), is_caught_up, 0)
                )
            )
            positions[topic] = run.end
            ends.append(is_caught_up)
        appender.append(judged)
        yield all(ends)


def ladder(deployment, rng):
    live = LiveLadder(deployment, "arena", Rulebook(deployment.log).ledger_id("arena"))
    while True:
        run, is_caught_up = run_of(
            deployment.log, ledger("arena"), live.ladder.offset, rng.choice([5, 999, 999])
        )
        live.ladder.apply(decode_entries(run.offsets, run.values, run.end))
        if is_caught_up:
            live.publish(0)
        yield is_caught_up


def matchmake(deployment, rng):
    operator = Operator(deployment)
    while True:
        operator.receive(run_of(deployment.log, REQUESTS, operator.read, 9999)[0])
        operator.write(operator.tick(now_ms()))
        yield True


FLOWS = matchmake, validate, ladder


class Simulation:
    def __init__(self, seed, folder, patch):
        self.rng = rng = random.Random(seed)
        self.clock, self.arena = Clock(patch), Arena(rng, players=6, seats=rng.choice([4, 8]))
        system = rng.choice(["elo", "glicko2", "trueskill", "openskill"])
        (folder / "rules.toml").write_text(RULES.format(shards=rng.choice([1, 3]), system=system))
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
            self.is_stormy = True
            self.arena.act()
            self.operators.act()
            for flow in FLOWS:
                self.deliver(share=0.8)
                self.step(flow)
                self.look()
        self.is_stormy = False
        for pause_ms in (0, 60_000, 0):  # in which the last tickets expire
            self.clock.ms += pause_ms
            self.settle(FLOWS[:1])
        self.settle(FLOWS[1:])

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
        replay, end = Ladder(new_segment_store(real)), real.log.bounds(ledger("arena"))[1]
        self.look()
        assert end in self.seen
        for offset, entries in sorted(self.seen.items()):
            table = View(advance(real, "arena", replay, offset)).table(
                BoardId("all/all", "global", "table")
            )
            assert table.rows() == entries, offset
        copy = Ladder(new_segment_store(real))
        copy.apply(mirrored(self.rng, [value for *_, value in records(real.log, ledger("arena"))]))
        assert View(copy).digest() == View(replay).digest()
        catalog = real.store.catalog("arena")
        archived = archived_spans(real.store, catalog)
        assert not [
            *compare(
                real.store,
                catalog.layout,
                Published(replay, catalog.rated_modes, archived, SentRows()),
            )
        ]
        assert not [*compare_archives("arena", archived, replay)]
        arena.assert_boards_are_true(real.games["arena"], self.reader)  # 3 and 6, and each change
        arena.assert_decisions_stand(real.log)  # 4 and 5
        arena.assert_nothing_was_dropped(real.log)  # 5

    def close(self):
        for one in (self.real, self._store, self._replica, self._empty):
            one.close()


def simulate(seed, folder, patch):
    folder.mkdir()
    with closing(Simulation(seed, folder, patch)) as simulation:
        simulation.run()
        simulation.assert_the_promises()
