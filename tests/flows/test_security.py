"""SASL/SCRAM over TLS with the documented ACLs, and Redis with TLS and a password."""

import subprocess

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
)

from ladderlog.log.log import RESULTS
from support.deployment import eventually
from support.duels import RULES, await_ladder_of, duels
from support.servers import unused_port

PASSWORD, WRONG_PASSWORD = "hush-hush-right", "hush-hush-wrong"
OF_THE_FLOWS = {
    ResourceType.TOPIC: ["READ", "WRITE", "CREATE", "DESCRIBE_CONFIGS"],
    ResourceType.GROUP: ["READ"],
    ResourceType.TRANSACTIONAL_ID: ["WRITE"],
}


@pytest.mark.long
def test_tls_and_passwords_reach_every_client_and_never_print(
    tmp_path, new_kafka, new_redis, new_site
):
    key, certificate, both = (
        tmp_path / name for name in ("key.pem", "certificate.pem", "both.pem")
    )
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test "
    make += f"-addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {certificate}"
    subprocess.run(make.split(), check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    kafka = new_kafka(
        *("--add-scram", f"SCRAM-SHA-512=[name=app,password={PASSWORD}]"),
        protocol="SASL_SSL",
        settings=f"""ssl.keystore.type=PEM
ssl.keystore.location={both}
sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.outer.scram-sha-512.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS""",
    )
    port = unused_port()
    new_redis(
        "--tls-port",
        port,
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        key,
        "--tls-auth-clients",
        "no",
        "--requirepass",
        PASSWORD,
    )
    properties = f"""# for the tests
security.protocol=SASL_SSL
ssl.ca.location={certificate}
sasl.mechanism=SCRAM-SHA-512
sasl.username=app
sasl.password = {PASSWORD}
"""
    (file := tmp_path / "client.properties").write_text(properties)
    url = f"rediss://:{PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={certificate}"
    site = new_site(kafka=kafka.address, kafka_config=file, redis=url)
    site.rules(f"[games.arena]\n{RULES}\nmodes.duel.teams = 2")
    printed = [site.error("run", "--until-idle")]
    assert "refused" in printed[0]

    admin, prefix = AdminClient({"bootstrap.servers": kafka.inner}), site.given["prefix"] + "."
    acls = [
        AclBinding(
            kind,
            prefix,
            ResourcePatternType.PREFIXED,
            "User:app",
            "*",
            AclOperation[one],
            AclPermissionType.ALLOW,
        )
        for kind, operations in OF_THE_FLOWS.items()
        for one in operations
    ]
    for made in admin.create_acls(acls).values():
        made.result()
    eventually(lambda: site.log.describe(RESULTS) is None)  # it is let in
    site.run("run", "--until-idle")
    site.start("run")
    site.report("arena", duels(20))
    await_ladder_of(site, duels(20))
    site.client.request("arena", "ticket", {"ticket_id": "t", "members": []})
    eventually(lambda: list(site.client.decisions()))
    printed += [
        site.run("doctor"),
        site.run("status"),
        site.messages,
        repr(site.deployment.settings),
    ]
    printed += [
        site.run("import", "arena", site.write("r.csv", "ended_at,winner,loser\n2026-01-01,a,b"))
    ]

    wrong_url = url.replace(f":{PASSWORD}@", f":{WRONG_PASSWORD}@")
    printed.append(site.error("top", "arena:all:global", f"--redis={wrong_url}"))
    assert "refused" in printed[-1]
    for change, message in [
        ((PASSWORD, WRONG_PASSWORD), "Authentication failed"),
        (("# for the tests", "acks=1"), "acks cannot be changed"),
        (("sasl.password =", "sasl.password"), "line 6"),
        (("sasl.password", "sasl.pasword"), "sasl.pasword"),
    ]:
        printed.append(
            site.error(
                "status", f"--kafka-config={site.write('wrong', properties.replace(*change))}"
            )
        )
        assert message in printed[-1]
    assert not any("hush" in text for text in printed)
