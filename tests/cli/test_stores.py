"""`verify`, `rebuild` and `status`."""

import json
import threading

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions

from ladderlog.core.address import BoardId
from ladderlog.core.audit import reference
from ladderlog.sinks.store import Write
from support.build import duel, ms
from support.deployment import eventually
from support.season import APRIL, MARCH, RULES, begin, results_file

TABLE = BoardId("2026-03", "global", "table")


def differences(site):
    ran = site.attempt("verify", "arena", "--format=json")
    found = json.loads(ran.out)
    assert (ran.code, found["ok"]) == ((1, False) if found["differences"] else (0, True))
    return [tuple(one.values()) for one in found["differences"]]


def test_verify_names_each_difference_and_repair_mends_them(site):
    table, layout = begin(site).table(MARCH), site.store.catalog("arena").layout
    (key,) = site.store.keys(layout, TABLE, [b"ann"])
    changes = [
        (TABLE, [b"ann", b"bob", b"cy"], [b"", key, key]),
        (TABLE._replace(span="1999-01"), [b"eve"], [key]),
    ]
    assert site.store.write(layout, [Write(0, "6", "6", changes)])
    assert differences(site) == [
        ("arena:1999-01:global:table", "eve", "the store has 3, and the log gives no entry"),
        (f"{MARCH}:table", "ann", "the store has no entry, and the log gives 3"),
        (f"{MARCH}:table", "bob", "3 is right, but the tie order is not"),
        (f"{MARCH}:table", "cy", "the store has 3, and the log gives 0"),
    ]
    assert len(site.json("verify", "arena", "--repair")["repaired"]) == 4
    assert (differences(site), site.table(MARCH)) == ([], table)


@pytest.mark.parametrize(
    "damage",
    [
        lambda redis, key: redis.zadd(key, {"junk": 0}),
        lambda redis, key: redis.zincrby(key, 5, redis.zrange(key, 0, 0)[0]),
        lambda redis, key: redis.zremrangebyrank(key, 0, 0),
        lambda redis, key: redis.hdel(key.replace(b"members", b"keys0"), "ann"),
        lambda redis, key: redis.delete(key),
        lambda redis, key: redis.delete(*redis.keys("*version")),
        lambda redis, key: redis.flushall(),
    ],
)
def test_verify_sees_redis_edited_by_hand(new_site, own_redis, damage):
    site = begin(new_site(redis=own_redis.url))
    damage(own_redis.client, *own_redis.client.keys(f"*{TABLE}:members"))
    assert differences(site)
    assert site.json("verify", "arena", "--repair")["ok"]


def test_verify_sees_a_store_that_is_behind(embedded):
    begin(embedded).run("void", "arena", "1", "--reason=r", "--no-wait")
    embedded.run("run", "validate", "--until-idle")
    assert differences(embedded)[0] == (None, None, "the store is at offset 6, and the ledger at 7")


@pytest.mark.parametrize("system", ["glicko2", "trueskill", "openskill"])
def test_verify_holds_ratings_against_their_package(embedded, system, monkeypatch):
    begin(embedded, rules=RULES.replace("elo", system))
    assert embedded.json("verify", "arena")["matches_recomputed"] == 4
    shown = reference.shown
    monkeypatch.setattr(reference, "shown", lambda *given: shown(*given) + 0.01)
    assert f"and {system} gives" in differences(embedded)[0][2]


@pytest.mark.long
def test_verify_passes_while_results_keep_coming(site):
    def report():
        with site.api() as api:
            for at in range(10**6):
                api.report("arena", [duel(f"m{at}", ms("2026-03-05") + at, f"p{at % 7}", "ann")])
                if stop.wait(0.005):
                    return

    begin(site).start("run")
    stop, reporter = threading.Event(), threading.Thread(target=report)
    reporter.start()
    try:
        eventually(lambda: len(site.table(MARCH)) == 10)
        assert [differences(site) for _ in range(3)] == [[]] * 3
    finally:
        stop.set()
        reporter.join()


@pytest.mark.long
def test_rebuild_fills_another_redis_from_the_log_alone_and_follows_it(site, new_site, own_redis):
    begin(site).given["config"].write_text("not even TOML")
    copy = new_site(redis=own_redis.url, prefix="copy")
    target = "--to-redis", own_redis.url, "--to-prefix=copy"
    assert site.json("rebuild", *target)["games"] == [{"game": "arena", "offset": 6}]
    assert copy.table(f"{APRIL}:skill") == site.table(f"{APRIL}:skill")
    site.start("rebuild", *target, "--follow")
    eventually(lambda: "ladder started" in site.messages)
    site.rules(RULES)
    site.run("void", "arena", "1", "--reason=r")
    eventually(lambda: copy.table(MARCH) == site.table(MARCH))


def test_status_and_kafkas_consumer_groups_show_how_far_the_flows_are(site, kafka_admin):
    def flows():
        rows = [one for one in site.json("status")["flows"] if one["topic"] != "results"]
        assert all(0 <= one["last_record_age_s"] < 600 and not one["running"] for one in rows)
        return [(one["flow"], one["topic"], one["offset"], one["lag"]) for one in rows]

    site.rules("[games.arena]")
    assert "nothing under the prefix" in site.error("status")
    begin(site).run("import", "arena", results_file(site, {"5": "2026-05-01,a,b,1,0"}), "--no-wait")
    assert flows() == [("validate", "commands", 5, 2), ("ladder", "ledger.arena", 6, 0)]
    site.run("run", "validate", "--until-idle")
    assert flows() == [("validate", "commands", 7, 0), ("ladder", "ledger.arena", 6, 2)]
    if "kafka" not in site.given:
        return
    for flow, offset in {"validate": 7, "ladder": 6}.items():
        group = ConsumerGroupTopicPartitions(f"{site.given['prefix']}.{flow}")
        listed = kafka_admin.list_consumer_group_offsets([group])[group.group_id].result()
        assert max(one.offset for one in listed.topic_partitions) == offset
