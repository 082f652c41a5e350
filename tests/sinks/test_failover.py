"""Redis Sentinel and Redis Cluster, on real servers."""

import subprocess

import pytest

from support.deployment import eventually
from support.duels import BOARD, RULES, await_ladder_of, duels
from support.servers import sentinel_group, unused_port


def outlast(site, primaries, is_replicated):
    """Reads go on at once, and writes after the failover."""
    site.rules(f"[games.arena]\nshards = 8\n{RULES}")
    matches = duels(600)
    who = matches[0]["participants"][0]["player_id"]
    site.start("run")
    site.report("arena", matches[:300])
    await_ladder_of(site, matches[:300])
    site.client.set_profiles("arena", {who: {"name": "One"}})
    before = site.client.rank(BOARD, who)
    eventually(is_replicated)
    primaries[0].kill()
    assert site.client.rank(BOARD, who) == before and before.about == {"name": "One"}
    site.report("arena", matches[300:])
    await_ladder_of(site, matches)
    assert site.json("rebuild")["games"] and site.json("verify", "arena")["ok"]
    assert site.json("doctor")["ok"]


def in_step(primary, replicas):
    offset = primary.client.info()["master_repl_offset"]
    return all(
        eventually(lambda one=one: one.client.info()["slave_repl_offset"] >= offset > 0)
        for one in replicas
    )


@pytest.mark.long
def test_sentinel(new_site, new_redis):
    servers, _, url = sentinel_group(new_redis)
    outlast(new_site(redis=url), servers, lambda: in_step(servers[0], servers[1:]))


@pytest.mark.long
def test_cluster(new_site, new_redis):
    flags = ["--cluster-enabled", "yes", "--cluster-node-timeout", 2000]
    nodes = [new_redis(*flags, "--cluster-port", unused_port()) for _ in range(6)]
    addresses = [f"127.0.0.1:{one.port}" for one in nodes]
    create = ["redis-cli", "--cluster", "create", *addresses]
    create += ["--cluster-replicas", "1", "--cluster-yes"]
    subprocess.run(create, check=True, capture_output=True)

    def is_up(node):
        return node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok"

    eventually(lambda: all(map(is_up, nodes)))

    def is_replicated():
        assert all(one.client.dbsize() for one in nodes[:3])
        replicas = [one for one in nodes[3:] if one.client.info()["master_port"] == nodes[0].port]
        maps = (one.client.execute_command("CLUSTER SLOTS") for one in nodes)
        is_known = all(str(replicas[0].port) in str(one) for one in maps)
        return is_known and in_step(nodes[0], replicas)

    outlast(new_site(redis=f"redis+cluster://{','.join(addresses)}"), nodes, is_replicated)
