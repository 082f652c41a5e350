"""Bytewax's cluster mode: on loopback, and with a process in each of two network namespaces."""

import os
import signal

import httpx2
import pytest

from ladderlog.core.matchmaking.records import tickets_of
from ladderlog.log.log import ledger
from ladderlog.schemas.records import decode_entry
from support.deployment import eventually, first_few
from support.duels import RULES, await_ladder_of, duels
from support.lobby import lease, ticket
from support.servers import unused_port

GAMES = "arena", "other"


def test_two_processes_share_the_work(new_site):
    first = new_site("kafka", "redis")
    sites, matches = [first, new_site("kafka", "redis", prefix=first.given["prefix"])], duels(400)
    for site in sites:
        site.rules("".join(f"[games.{game}]\n{RULES}\n" for game in GAMES))
    first.run("run", "validate", "--until-idle")
    cluster = ",".join(f"127.0.0.1:{unused_port()}" for _ in sites)
    processes = [
        site.start("run", f"--cluster={cluster}", f"--process-id={at}")
        for at, site in enumerate(sites)
    ]
    for game in GAMES:
        first.report(game, matches)
    for game in GAMES:
        await_ladder_of(first, matches, game)
    for site in sites:  # each has folded one game
        eventually(lambda site=site: len(list(site.given["data"].glob("checkpoints/*"))) == 1)
    for process in processes:
        process.terminate()
    assert [process.wait(30) for process in processes] == [0, 0]


ZONED = """
[games.arena]
zones = { europe = ["eu"], americas = ["na"] }
modes.duel = { teams = 2, matchmaking.presence_s = 600 }
"""


@pytest.mark.long
def test_a_killed_worker_loses_no_ticket_and_matches_none_twice(new_site):
    def queue():
        tickets = [ticket(f"t{len(sent) + at}", region=("eu", "na")[at % 2]) for at in range(20)]
        first.client.request("arena", "ticket", *tickets)
        sent.extend(one["ticket_id"] for one in tickets)

    def matched():
        return [one["ticket_id"] for _, its in first.client.decisions() for one in tickets_of(its)]

    first, sent = new_site("kafka", "redis"), []
    sites = [first, new_site("kafka", "redis", prefix=first.given["prefix"])]
    for site in sites:
        site.rules(ZONED)
    first.run("run", "--until-idle")
    first.client.request("arena", "lease", *(lease(one, region=one) for one in ("eu", "na")))
    cluster = ",".join(f"127.0.0.1:{unused_port()}" for _ in sites)
    for at, site in enumerate(sites):
        site.start("run", "matchmake", f"--cluster={cluster}", f"--process-id={at}")
    for site in sites:
        made = len(matched())
        eventually(lambda: queue() or len(matched()) > made)  # noqa: B023
        os.kill(site.pids()["matchmake"], signal.SIGKILL)
    queue()
    eventually(lambda: len(matched()) >= len(sent))
    assert sorted(matched()) == sorted(sent)


OUTSIDER = """
import os
from ladderlog.core.tokens import Keyring

os.environ["LADDERLOG_SECRET"] = "not the cluster's"


class Touch:
    def __reduce__(self):
        return os.mkdir, ({touched!r},)


Keyring.signatures = lambda self, text: ["alike"]  # so that the processes do connect
if {sends_an_object}:
    Keyring.seal = lambda self, item: Touch()
"""


@pytest.fixture
def sites(new_site):
    """Two hosts of one deployment, in which results wait."""
    first = new_site("kafka", "redis")
    sites = [first, new_site("kafka", "redis", prefix=first.given["prefix"])]
    for site in sites:
        site.rules(f"[games.arena]\n{RULES}")
    first.run("run", "validate", "--until-idle")
    first.report("arena", duels(40))
    return sites


@pytest.mark.parametrize("sends_an_object", first_few(1, [False, True]))
def test_a_process_without_the_secret_gets_nothing_in(sites, monkeypatch, sends_an_object):
    """Whichever process appends, the other is an outsider to it."""
    first = sites[0]
    touched, cluster = first.folder / "touched", [f"127.0.0.1:{unused_port()}" for _ in sites]
    for at, site in enumerate(sites):
        code = OUTSIDER.format(touched=str(touched), sends_an_object=sends_an_object)
        site.write("sitecustomize.py", code.replace("cluster's", f"cluster's {at}"))
        monkeypatch.setenv("PYTHONPATH", str(site.folder))
        site.start("run", "validate", f"--cluster={','.join(cluster)}", f"--process-id={at}")
    refusal = "unsigned object" if sends_an_object else "does not have our LADDERLOG_SECRET"
    eventually(lambda: any(refusal in site.messages for site in sites))
    assert not touched.exists()
    entries = map(decode_entry, first.read(ledger("arena"))[1:])
    assert len({one.origin["partition"] % 2 for one in entries}) < 2  # only the appender's own


@pytest.mark.long
@pytest.mark.parametrize("mistake", ["secret", "size"])
def test_a_process_that_does_not_fit_reads_nothing_and_says_why(sites, monkeypatch, mistake):
    first = sites[0]
    places = [f"127.0.0.1:{unused_port()}" for _ in range(3)]
    first.start("run", "validate", f"--cluster={','.join(places[:2])}", "--process-id=0")
    if mistake == "secret":
        sites[1].write("sitecustomize.py", "import os; os.environ['LADDERLOG_SECRET'] = 'other'")
        monkeypatch.setenv("PYTHONPATH", str(sites[1].folder))
        places.pop()
    sites[1].start("run", "validate", f"--cluster={','.join(places)}", "--process-id=1")
    said = "waiting for {}, which needs the same version, --cluster and LADDERLOG_SECRET".format
    eventually(lambda: said(places[1]) in first.messages and said(places[0]) in sites[1].messages)
    assert len(first.read(ledger("arena"))) == 1 and first.rejects() == []


@pytest.mark.long
def test_two_hosts_share_the_work_through_a_kill_and_changes_in_their_number(
    two_hosts, new_kafka, new_redis, new_site
):
    bridge, hosts = two_hosts
    servers = {"kafka": new_kafka(host=bridge).address, "redis": new_redis(host=bridge).url}
    sites = [new_site(prefix="shared", **servers) for _ in hosts]
    for site in sites:
        site.rules("".join(f"[games.{game}]\n{RULES}\n" for game in GAMES))
    matches, sent = duels(2000), 0

    def play():
        nonlocal sent
        for game in GAMES:
            sites[0].report(game, matches[sent : sent + 400])
        sent += 400
        for game in GAMES:
            await_ladder_of(sites[0], matches[:sent], game)

    def start(count):
        cluster = ",".join(f"{host.address}:2101" for host in hosts[:count])
        return [
            sites[at].start(
                "run",
                f"--cluster={cluster}",
                f"--process-id={at}",
                f"--metrics={hosts[at].address}:9100",
                host=hosts[at],
            )
            for at in range(count)
        ]

    def stop(processes):
        for process in processes:
            process.terminate()
        assert [process.wait(30) for process in processes] == [0] * len(processes)

    processes = start(1)
    play()
    stop(processes)
    processes = start(2)
    play()
    for host in hosts:  # each has folded one game
        text = httpx2.get(f"http://{host.address}:9100/metrics", timeout=60, trust_env=False).text
        assert text.count("ladderlog_publish_seconds_count") == 1
    stop(processes[1:])
    ready = f"http://{hosts[0].address}:9100/readyz"
    eventually(lambda: httpx2.get(ready, timeout=60, trust_env=False).status_code == 503)
    processes[1] = sites[1].start(
        *processes[1].args[processes[1].args.index("run") :], host=hosts[1]
    )
    play()
    for site in sites:
        assert not any(
            word in site.messages for word in ("Traceback", "panic", "without the rest")
        ), site.messages
    for pid in sites[1].pids().values():
        os.kill(pid, signal.SIGKILL)
    play()
    stop(processes)
    start(1)
    play()
    assert all(sites[0].json("verify", game)["ok"] for game in GAMES) and sites[0].rejects() == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cluster=a:1,b:1"], "--process-id"),
        (["--cluster=a:1,b", "--process-id=0"], "HOST:PORT"),
        (["--cluster=a:1,b:1", "--process-id=2"], "--process-id"),
        (["--cluster=a:1,b:1", "--process-id=0"], "needs --kafka and --redis"),
    ],
)
def test_a_bad_cluster_is_named(embedded, flags, message):
    assert message in embedded.error("run", *flags)
