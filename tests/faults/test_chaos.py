"""Faults on real servers, under load. It needs root, for its network and its small disks."""

import os
import random
import signal
import subprocess
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import groupby

import pytest

from ladderlog import LadderlogError
from ladderlog.log.log import ledger
from ladderlog.sinks.reader import BoardReader
from ladderlog.supervision.runner import FLOWS
from support.arena import RULES, TABLE, ZONES, Arena
from support.deployment import eventually
from support.servers import sentinel_group

FAULTS = int(os.environ.get("FAULTS", 104))
pytestmark = pytest.mark.chaos


class Load:
    """Sends what the arena has, again and again until it is acknowledged."""

    def __init__(self, site):
        self.arena = Arena(random.Random(0), players=60, seats=60)
        self._log = site.log
        self.is_on = True
        self._unsent = deque()

    def run(self):
        while self.is_on:
            self.step(self.arena.act)

    def step(self, act=lambda: None):
        with suppress(LadderlogError):
            self.arena.hear(self._log)
            if not self._unsent:
                act()
            self._unsent += self.arena.outbox
            self.arena.outbox = []
            for topic, run in [
                (topic, list(run)) for topic, run in groupby(self._unsent, lambda one: one[0])
            ]:
                self._log.append(topic, [(None, value) for _, value in run])
                for _ in run:
                    self._unsent.popleft()
        time.sleep(0.3)
        return not (self._unsent or self.arena.waiting)


class Faults:
    """Each public method is one, and mends what only an operator could."""

    def __init__(self, sites, hosts, kafka, servers, progress):
        self._sites, self._hosts, self._kafka, self._servers = sites, hosts, kafka, servers
        self._progress, self._rng = progress, random.Random(1)

    def kill_matchmake(self):
        self._signal("matchmake", signal.SIGKILL)

    def kill_validate(self):
        self._signal("validate", signal.SIGKILL)

    def kill_ladder(self):
        self._signal("ladder", signal.SIGKILL)

    def kill_the_broker(self):
        self._kafka.kill()
        self._kafka.start()

    def freeze_ladder(self):
        self._freeze("ladder")

    def freeze_matchmake(self):
        self._freeze("matchmake")

    def fail_redis_over(self):
        old = self._primary()
        eventually(lambda: old.client.info().get("slave1", {}).get("state") == "online")
        old.kill()
        new = self._primary([one for one in self._servers if one is not old])
        old.arguments = "--replicaof", new.host, new.port
        old.start()

    def flush_redis(self):
        self._primary().client.flushall()

    def fill_redis(self):
        client = self._primary().client
        client.config_set("maxmemory", 1)
        time.sleep(2)
        client.config_set("maxmemory", 0)

    def fill_the_disks(self):
        """And kill the ladder, so that it has to start without room."""
        fillers = [site.given["data"] / "filler" for site in self._sites]
        for filler in fillers:
            with pytest.raises(OSError, match="No space"):
                filler.write_bytes(bytes(DISK_BYTES))
        self.kill_ladder()
        time.sleep(7)
        for filler in fillers:
            filler.unlink()

    def cut_the_network(self):
        host = self._hosts[self._active(self._rng.choice(FLOWS))[0]]
        host.plug(False)
        time.sleep(self._rng.choice([2, 8]))
        host.plug(True)

    def _freeze(self, flow):
        """Until its successor has done some work."""
        pid = self._signal(flow, signal.SIGSTOP)
        eventually(lambda: self._active(flow)[1] != pid)
        self._progress()
        os.kill(pid, signal.SIGCONT)

    def _signal(self, flow, number):
        os.kill(pid := self._active(flow)[1], number)
        return pid

    def _active(self, flow):
        """The site whose supervisor has a flow's lease, and its process for that flow."""

        def find():
            client = self._primary().client
            holders = [client.get(key) or b"" for key in client.scan_iter(f"*:lease.{flow}.*")]
            for at, site in enumerate(self._sites):
                holds_it = any(one.startswith(b"%d." % site.processes[0].pid) for one in holders)
                if holds_it and is_alive(pid := site.pids().get(flow)):
                    return at, pid
            return None

        return eventually(find)

    def _primary(self, servers=None):
        def find():
            primaries = [
                one for one in servers or self._servers if one.client.info()["role"] == "master"
            ]
            return len(primaries) == 1 and primaries[0]

        return eventually(find)


DISK_BYTES = 64 * 2**20
OFTEN = {
    "kill_matchmake": 3,
    "kill_validate": 4,
    "kill_ladder": 4,
    "flush_redis": 4,
    "fill_redis": 3,
    "cut_the_network": 2,
    "freeze_ladder": 2,
}


def is_alive(pid):
    with suppress(OSError), open(f"/proc/{pid}/stat") as status:  # noqa: PTH123
        return status.read().split()[2] != "Z"
    return False


@pytest.fixture
def small_disk():
    with ExitStack() as stack:

        def mount(folder):
            folder.mkdir()
            subprocess.run(
                ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", folder], check=True
            )
            stack.callback(subprocess.run, ["umount", "--lazy", folder])

        yield mount


def test_nothing_is_lost_or_doubled(
    two_hosts, small_disk, new_kafka, new_redis, new_site, tmp_path
):
    bridge, hosts = two_hosts
    kafka, (servers, _, url) = new_kafka(host=bridge), sentinel_group(new_redis, bridge)
    given = {
        "prefix": "chaos",
        "kafka": kafka.address,
        "redis": url,
        "archive": str(tmp_path / "archive"),
    }
    *sites, ours = (new_site(**given) for _ in range(3))
    for site in (*sites, ours):
        site.rules(RULES.format(shards=4, system="elo", zones=ZONES[1], more="", life=""))
    ours.run("run", "--until-idle")
    for site, host in zip(sites, hosts, strict=True):
        small_disk(site.given["data"])
        site.start("run", host=host)
    load, reader = Load(ours), BoardReader(ours.store)

    def progress():
        """A new match has been made, and its result can be read."""
        made = len(load.arena.truth)
        eventually(lambda: len(load.arena.truth) > made, 180)
        end = eventually(lambda: ours.log.bounds(ledger("arena"))[1])
        eventually(lambda: reader.top(TABLE).offset > end, 180)

    faults, rng, done = Faults(sites, hosts, kafka, servers, progress), random.Random(2), Counter()
    kinds = [name for name in vars(Faults) if name[0] != "_" for _ in range(OFTEN.get(name, 1))]
    with ThreadPoolExecutor(1) as thread:
        playing = thread.submit(load.run)
        try:
            while done.total() < FAULTS:
                for name in rng.sample(kinds, len(kinds))[: FAULTS - done.total()]:
                    if (
                        done.total() % 3 == 0
                    ):  # so that most faults strike before the last has healed
                        progress()
                    done[name] += 1
                    print(time.strftime("%X"), done.total(), name, flush=True)
                    getattr(faults, name)()
                    time.sleep(rng.random())
                    assert [site.processes[0].poll() for site in sites] == [None, None], [
                        site.messages[-2000:] for site in sites
                    ]
            progress()
        finally:
            load.is_on = False
    playing.result()
    eventually(load.step, 180)
    ours.run("run", "validate", "ladder", "--until-idle")
    assert ours.json("verify", "arena")["ok"]
    for site in sites:
        site.close()
    arena = load.arena
    arena.hear(ours.log)
    arena.assert_decisions_stand(ours.log)
    arena.assert_nothing_was_dropped(ours.log)
    arena.assert_boards_are_true(ours.deployment.games().rules["arena"], reader)
    print(f"{arena.sent:,} tickets and {len(arena.truth):,} results outlasted {dict(done)}")
