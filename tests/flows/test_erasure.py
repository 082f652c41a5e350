"""What is erased or removed stays nowhere that it should not."""

import json
from zlib import crc32

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from ladderlog import encode_command
from ladderlog.flows.validate.memberships import Memberships
from ladderlog.log.log import COMMANDS, PROFILES, REQUESTS, scan
from ladderlog.runtime.profiles import copy_to_store
from ladderlog.sinks.store import PROFILE_ROWS, Write
from support.build import duel, ms, result, rules
from support.deployment import eventually, server
from support.season import MARCH, RULES, begin, scores


def stored(site):
    return sorted(site.store.dump(site.store.profiles, 0, PROFILE_ROWS)[1])


def keys_in_topic(site):
    runs = scan(site.log, PROFILES, 0, *site.log.bounds(PROFILES))
    return {key for run in runs for key in run.keys}


def clans(memberships):
    memberships.refresh(float("inf"))
    entry = memberships.stamped("arena", result(duel("m", 1, "ann", "bob"), rules()))
    return [one["clan"] for one in entry.body["participants"]]


def test_a_profile_goes_though_its_tombstone_was_compacted_away_unread(new_site, kafka_admin):
    def is_compacted():
        site.log.append(PROFILES, [(b"arena:cy", b"{}")])  # which closes the segment before it
        return b"arena:ann" not in keys_in_topic(site)

    site = new_site("kafka", "redis")
    eager = {"delete.retention.ms": 0, "segment.ms": 1, "min.cleanable.dirty.ratio": 0}
    config = {name: str(value) for name, value in eager.items()} | {"cleanup.policy": "compact"}
    topic = NewTopic(f"{site.given['prefix']}.profiles", 1, 1, config=config)
    kafka_admin.create_topics([topic])[topic.topic].result()
    begin(site).client.set_profiles("arena", {"ann": {"clan": "Owls"}, "bob": {"clan": "Bats"}})
    memberships = Memberships(site.log, site.deployment.framing)
    assert (stored(site), clans(memberships)) == ([b"arena:ann", b"arena:bob"], ["Owls", "Bats"])

    site.log.append(COMMANDS, [(None, encode_command("arena", "erasure", {"player_id": "ann"}))])
    site.run("run", "validate", "--until-idle")
    eventually(is_compacted)
    site.run("run", "--until-idle")
    assert (stored(site), clans(memberships)) == ([b"arena:bob", b"arena:cy"], [None, "Bats"])


def test_the_gaps_that_transactions_leave_start_no_comparison(new_site, monkeypatch):
    site = new_site("kafka")
    site.rules(RULES)
    site.client.set_profiles("arena", {"ann": {}})
    name = f"{site.given['prefix']}.profiles"
    producer = Producer({"bootstrap.servers": server("kafka"), "transactional.id": name})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(name, b"{}", b"arena:bob")
    producer.commit_transaction()
    eventually(lambda: site.log.bounds(PROFILES)[1] == 3)
    with monkeypatch.context() as patch:
        patch.setattr(site.store, "dump", lambda *_: pytest.fail("it read the whole store"))
        copy_to_store(site.deployment.log, site.deployment.framing, site.deployment.store)
    assert stored(site) == [b"arena:ann", b"arena:bob"]


def test_a_removed_profile_that_an_earlier_release_left_in_the_store_goes(site):
    site.rules(RULES)
    site.client.set_profiles("arena", {"ann": {}})
    (version,) = site.store.versions(site.store.profiles)
    as_released = f"1+{crc32(site.log.describe(PROFILES).id.encode())}"
    left = PROFILE_ROWS, [b"arena:gone"], [b"{}"]
    assert site.store.write(site.store.profiles, [Write(0, version, as_released, [left])])
    site.run("run", "--until-idle")
    assert stored(site) == [b"arena:ann"]


def test_an_erasure_takes_effect_whatever_id_it_has(site):
    bonus = {"season": "2026-03", "region": "global", "board": "table", "by": 1}
    commands = [
        ("adjustment", bonus | {"player_id": "cy", "at": ms("2026-03-05")}),
        ("erasure", {"player_id": "ann"}),
        ("erasure", {"player_id": "bob"}),
    ]
    values = [encode_command("arena", *one, id="request 88") for one in commands]
    begin(site).log.append(COMMANDS, [(None, value) for value in values])
    site.run("run", "--until-idle")
    assert scores(site, MARCH) == {"cy": 1}


@pytest.mark.parametrize("who", ["Leader", 'a "Leader\'s" \\'])
def test_the_flows_messages_name_no_player_since_one_may_be_erased_later(embedded, caplog, who):
    embedded.rules(RULES + "modes.duel.teams = 2")
    embedded.report("arena", [duel("m", 1, who, who)])
    by_id = {who: {}}  # a mistake in any record
    request = {"game": "arena", "body": {"Heartbeat": {"player_ids": []} | by_id}}
    embedded.log.ensure(PROFILES, REQUESTS)
    for topic, record in {PROFILES: by_id, REQUESTS: request}.items():
        embedded.log.append(topic, [(b"arena", json.dumps(record).encode())])
    embedded.run("run", "--until-idle")
    for message in ("of results went to rejects", "of requests went to", "profiles is not used"):
        assert message in caplog.text
    assert "is in the match twice" in caplog.text and "Leader" not in caplog.text
    assert ["Leader" in one["reason"] for one in embedded.rejects()] == [True, True]
