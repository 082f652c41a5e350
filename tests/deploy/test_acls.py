"""Each documented ACL lets its part work, on a real broker and a real Redis Cluster."""

import re

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AdminClient

from ladderlog import LadderlogError
from ladderlog.log.log import MATCHES, PROFILES, REQUESTS, RESULTS
from support.clusters import RedisCluster
from support.deployment import ROOT, eventually
from support.duels import BOARD, RULES, await_ladder_of, duels
from support.http import ok, serve

pytestmark = pytest.mark.long
DOCS = (ROOT / "docs/operators/security.md").read_text()
ARENA = f"[games.arena]\n{RULES}\nmodes.duel.teams = 2"
PARTS = ("flows", "purge", "audit", "server", "gateway")  # in the order of the docs' table


def documented_acls():
    """Yields a binding for each `Operation` on `name` in each row of the table."""
    rows = re.findall(r"^\| .* \|$", DOCS.partition("## ACLs")[2].partition("### Redis")[0], re.M)[
        1:
    ]
    for user, row in zip(PARTS, rows, strict=True):
        for kind, cell in zip(
            ("topic", "group", "transactional_id"), row.split("|")[2:], strict=False
        ):
            for operations, names in re.findall(r"([\w, ]+) on ([^;]+)", cell):
                for operation in re.findall("[A-Z][A-Za-z]+", operations):
                    for name in re.findall("`(.*?)`", names):
                        pattern = "prefixed" if name.endswith("*") else "literal"
                        allowed = AclOperation[re.sub(r"\B([A-Z])", r"_\1", operation).upper()]
                        resource = kind.upper(), f"it.{name.removesuffix('*')}", pattern.upper()
                        yield AclBinding(*resource, f"User:{user}", "*", allowed, "ALLOW")


def test_kafkas(tmp_path, new_kafka, new_site, own_redis):
    users = " ".join(f'user_{one}="secret"' for one in PARTS)
    settings = f"""sasl.enabled.mechanisms=PLAIN
listener.name.outer.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required {users};
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS"""
    kafka = new_kafka(protocol="SASL_PLAINTEXT", settings=settings)
    admin = AdminClient({"bootstrap.servers": kafka.inner})
    for made in admin.create_acls(list(documented_acls())).values():
        made.result()

    def site_of(user):
        lines = "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.password=secret"
        (file := tmp_path / user).write_text("\n".join([*lines, f"sasl.username={user}"]))
        shared = {"prefix": "it", "redis": own_redis.url, "archive": str(tmp_path / "archive")}
        return new_site(kafka=kafka.address, kafka_config=file, **shared)

    flows, purge, audit, server, gateway = map(site_of, PARTS)
    for site in (flows, purge, audit):
        site.rules(ARENA)
    eventually(lambda: flows.attempt("run", "--until-idle").code == 0)
    flows.client.set_profiles("arena", {"ann": {}})
    server.client.report("arena", matches := duels(20))
    server.client.request("arena", "lease", {"server_id": "s", "capacity": 2})
    tickets = [{"ticket_id": one, "members": [{"player_id": one}]} for one in "ab"]
    gateway.client.request("arena", "ticket", *tickets)
    gateway.log.append(PROFILES, [(b"arena:ann", None)])
    flows.run("run", "--until-idle")
    await_ladder_of(flows, matches)
    for site in (server, gateway):
        assert "matched" in [one.kind for _, one in site.client.decisions()]
    ok(serve(flows).post(f"/v1/matches/{matches[0]['match_id']}/void", json={"reason": "r"}))
    for words in (
        ["replay", "arena"],
        ["verify", "arena"],
        ["status"],
        ["doctor"],
        ["backup", "copy"],
        ["export", "arena", "--out=rows"],
    ):
        audit.run(*words)
    flows.run("erase", "arena", matches[1]["participants"][0]["player_id"], "--reason=r")
    assert purge.json("purge", "arena")["purged"] == 1
    for site, topic in ((audit, REQUESTS), (server, MATCHES), (gateway, RESULTS)):
        with pytest.raises(LadderlogError, match="refused"):
            site.log.append(topic, [(None, b"not theirs to write")])


@pytest.mark.parametrize("is_cluster", [False, True], ids=["one server", "cluster"])
def test_redis(new_site, new_redis, is_cluster):
    nodes = RedisCluster(new_redis).nodes if is_cluster else [new_redis()]
    for line in re.findall(r"^ACL SETUSER .*", DOCS, re.M):
        for node in nodes:
            node.client.execute_command(*line.replace("ladderlog:", "it:").split())
    addresses = ",".join(f"{one.host}:{one.port}" for one in nodes)
    urls = (
        f"redis{'+cluster' * is_cluster}://{user}:PASSWORD@{addresses}"
        for user in ("flows", "reader")
    )
    flows, reader = (new_site(prefix="it", redis=url) for url in urls)
    flows.rules(ARENA)
    flows.report("arena", matches := duels(20))
    for words in (["run", "--until-idle"], ["rebuild"], ["verify", "arena"], ["doctor"]):
        flows.run(*words)
    who = matches[0]["participants"][0]["player_id"]
    assert ok(serve(flows).get(f"/v1/leaderboards/{BOARD}/rank?player_id={who}"))
    assert reader.client.neighbors(BOARD, who).entries and reader.client.rank(BOARD, who)
    with pytest.raises(LadderlogError, match="refused"):
        reader.store.record_freshness("arena", 0)
