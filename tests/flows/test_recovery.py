"""Running flows, under SIGKILL and a failing Redis."""

import os
import signal

import pytest

from ladderlog.log.log import ledger
from ladderlog.runtime.lease import LEASE_S
from ladderlog.supervision.runner import is_running
from support.build import duel
from support.deployment import eventually
from support.duels import BOARD, RULES, await_ladder_of, duels


@pytest.mark.long
def test_killed_flows_come_back_to_the_same_ladder(site):
    site.rules(f"[games.arena]\n{RULES}")
    matches, supervisor = duels(8000), site.start("run")
    site.report("arena", matches[:100])
    await_ladder_of(site, matches[:100])

    def kill_at_work(kill, backlog):
        before = site.log.bounds(ledger("arena"))[1]
        site.report("arena", backlog)
        eventually(lambda: site.log.bounds(ledger("arena"))[1] > before)
        kill()

    def kill_the_flows():
        for pid in site.pids().values():
            os.kill(pid, signal.SIGKILL)

    kill_at_work(kill_the_flows, matches[100:4000])
    await_ladder_of(site, matches[:4000])
    kill_at_work(lambda: os.killpg(supervisor.pid, signal.SIGKILL), matches[4000:])
    site.run("run", "--until-idle")
    await_ladder_of(site, matches)


@pytest.mark.long
@pytest.mark.parametrize("log", ["kafka", ""], ids=["kafka", "embedded log"])
def test_a_flushed_or_restarted_redis_is_refilled(new_site, own_redis, log):
    site, matches = new_site(*log.split(), redis=own_redis.url), duels(300)
    site.rules(f"[games.arena]\n{RULES}")
    site.start("run")
    site.report("arena", matches[:200])
    await_ladder_of(site, matches[:200])
    own_redis.client.flushall()
    await_ladder_of(site, matches[:200])
    own_redis.kill()
    site.report("arena", matches[200:])
    eventually(lambda: "ladder will start again: cannot reach Redis" in site.messages)
    own_redis.start()
    await_ladder_of(site, matches)


def test_a_deleted_embedded_store_is_refilled(embedded):
    embedded.rules(f"[games.arena]\n{RULES}")
    embedded.report("arena", duels(50))
    embedded.run("run", "--until-idle")
    for file in embedded.given["data"].glob("store.sqlite*"):
        file.unlink()
    embedded.run("run", "--until-idle")
    await_ladder_of(embedded, duels(50))


def test_a_command_waits_for_the_running_flows_which_stop_cleanly(site):
    site.rules(f"[games.arena]\n{RULES}")
    supervisor = site.start("run")
    site.report("arena", [duel("m", 1, "a", "b")])
    await_ladder_of(site, [duel("m", 1, "a", "b")])
    site.run("adjust", BOARD, "b", "--by=100", "--reason=test")
    assert site.table(BOARD) == [(1, "b", 1584), (2, "a", 1516)]
    supervisor.terminate()
    assert supervisor.wait(30) == 0
    assert "Traceback" not in site.messages and "panic" not in site.messages
    assert not is_running(site.deployment, "ladder")


@pytest.mark.long
def test_a_command_on_the_wrong_log_does_not_wait_for_the_flows_of_the_right_one(new_site):
    right = new_site("kafka", "redis")
    wrong = new_site("redis", prefix=right.given["prefix"])
    for site in (right, wrong):
        site.rules(f"[games.arena]\n{RULES}")
    right.start("run")
    right.report("arena", duels(1))
    await_ladder_of(right, duels(1))
    assert "Check that --kafka" in wrong.error("adjust", BOARD, "a", "--by=1", "--reason=test")


@pytest.mark.long
def test_a_restarted_flow_does_not_wait_for_the_lease_of_the_one_that_died(new_site, own_redis):
    site, client = new_site(redis=own_redis.url), own_redis.client
    site.rules(f"[games.arena]\n{RULES}")
    site.start("run", "ladder")
    (lease,) = eventually(lambda: client.keys("*lease.ladder*"))
    pid = eventually(site.pids)["ladder"]
    os.kill(pid, signal.SIGKILL)
    client.expire(lease, 3600)
    eventually(lambda: site.pids()["ladder"] != pid and client.ttl(lease) <= LEASE_S)
