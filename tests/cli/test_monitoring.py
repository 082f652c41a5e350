"""Metrics, health, logs, scheduled `verify`, `doctor`, and the files in deploy/."""

import json
import re
import subprocess

import httpx2
import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from prometheus_client.parser import text_string_to_metric_families

from ladderlog.log.log import RESULTS
from ladderlog.ops.monitoring.probe import MEANINGS
from ladderlog.runtime import metrics
from support.build import duel, match, player
from support.deployment import ROOT, eventually
from support.season import RULES, begin

DEPLOY = ROOT / "deploy"


@pytest.mark.long
def test_the_flows_tell_how_they_are(new_site, new_redis, free_port, monkeypatch):
    monkeypatch.setenv("LADDERLOG_LOG_FORMAT", "json")
    primary = new_redis()
    new_redis("--replicaof", "127.0.0.1", primary.port)
    site = begin(
        new_site(redis=primary.url),
        rules=RULES + "modes.duel.teams = 2\nmodes.duel.integrity.highest_score = 9",
    )
    site.start("run", f"--metrics={free_port}", "--verify-every=0.0005")

    def get(path):
        try:
            return httpx2.get(f"http://127.0.0.1:{free_port}/{path}", timeout=60, trust_env=False)
        except httpx2.ConnectError:
            return httpx2.Response(503)

    def shows(**expected):
        found = {}
        for family in text_string_to_metric_families(get("metrics").text):
            for name, labels, value, *_ in family.samples:
                found["_".join([name.removeprefix("ladderlog_"), *labels.values()])] = value
        shows.found = found
        return all(found.get(name) == value for name, value in expected.items())

    eventually(lambda: get("readyz").status_code == 200)
    site.client.request("arena", "lease", {"server_id": "s", "capacity": 2})
    site.client.request(
        "arena", "ticket", *({"ticket_id": who, "members": [{"player_id": who}]} for who in "xyz")
    )
    site.report("arena", [duel("late", 1, "bob", "ann"), match("odd", 2, player("q", 99))])
    site.log.append(RESULTS, [(None, b"garbage")])
    eventually(
        lambda: shows(
            entries_total_arena_held=1,
            rejects_total_results=1,
            repairs_total_arena=1,
            tickets_total_matched=2,
            wait_seconds_count_arena_duel=2,
            window_count_arena_duel=2,
            waiting_players_arena_duel_global=1,
            verify_ok_arena=1,
            running_ladder=1,
            lag_validate_0_results=0,
            up_store=1,
        )
    )
    assert shows.found["age_seconds_arena"] < 30
    assert all(
        any(name.startswith(start) for name in shows.found)
        for start in ("redis_memory_bytes", "redis_replica_lag")
    )

    primary.client.zpopmin(next(primary.client.scan_iter("*2026-03:global:table:members")))
    eventually(lambda: shows(verify_ok_arena=0))
    primary.kill()
    assert (get("healthz").status_code, get("readyz").status_code) == (200, 503)
    assert shows(up_store=0, up_log=1)
    lines = [json.loads(line) for line in site.messages.splitlines()]
    assert any(
        one["level"] == "error" and "differs from its log" in one["message"] for one in lines
    )


def test_doctor_says_how_to_mend_each_fault(new_site, own_redis, kafka_admin):
    site = begin(new_site("kafka", redis=own_redis.url))
    sound = site.json("doctor")
    assert sound["ok"] and any("1 replica" in one["found"] for one in sound["checks"])
    own_redis.client.config_set("maxmemory-policy", "allkeys-lru")
    short = ConfigEntry("retention.ms", "3600000", incremental_operation=AlterConfigOpType.SET)
    names = [f"{site.given['prefix']}.{name}" for name in ("ledger.arena", "results")]
    changes = [ConfigResource("topic", name, incremental_configs=[short]) for name in names]
    for done in kafka_admin.incremental_alter_configs(changes).values():
        done.result()

    def mends():
        ran = site.attempt("doctor", "--format=json")
        assert ran.code == 1
        return {(one["state"], one["mend"]) for one in json.loads(ran.out)["checks"]}

    expected = {
        ("fail", f"kafka-configs --alter --topic {names[0]} --add-config retention.ms=-1"),
        ("warn", f"kafka-configs --alter --topic {names[1]} --add-config retention.ms=604800000"),
    }
    eventually(lambda: mends() >= expected)
    assert "CONFIG SET maxmemory-policy noeviction" in site.attempt("doctor").out


@pytest.mark.long
def test_a_missing_secret_is_named_at_the_start(new_site, monkeypatch):
    monkeypatch.delenv("LADDERLOG_SECRET")
    on_kafka, embedded = new_site("kafka"), new_site()
    for site in (on_kafka, embedded):
        site.rules("[games.arena]\nmodes.duel.teams = 2")
    for words in (["run"], ["serve", "--port=0"]):
        assert on_kafka.start(*words).wait(60) == 1
    assert on_kafka.messages.count("need LADDERLOG_SECRET") == 2
    assert "need LADDERLOG_SECRET" in on_kafka.attempt("doctor").out
    assert embedded.json("doctor")["ok"]
    assert not (embedded.given["data"] / "secret").exists()


@pytest.mark.parametrize("words", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts_the_alerts(words):
    ran = subprocess.run(
        ["promtool", *words.split()], cwd=DEPLOY / "prometheus", capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize(
    "file",
    [
        "deploy/prometheus/alerts.yml",
        "deploy/grafana/dashboard.json",
        "docs/operators/monitoring.md",
    ],
)
def test_only_real_metrics_are_named(file):
    counted = [one for one in vars(metrics).values() if hasattr(one, "_name")]
    known = {f"ladderlog_{name}" for name in MEANINGS} | {one._name for one in counted}
    named = set(re.findall(r"ladderlog_\w+?(?=(?:_total|_bucket)?\b)", (ROOT / file).read_text()))
    assert named and named <= known
    assert named == known or not file.startswith("docs")
