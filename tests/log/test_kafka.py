"""What only Kafka can get wrong."""

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType

from ladderlog import LadderlogError, Unsafe, encode_result
from ladderlog.log.log import RESULTS, ledger
from support.build import duel
from support.deployment import eventually, server

RULES = "[games.arena]\ntokens = false"


@pytest.fixture
def site(new_site):
    site = new_site("kafka")
    site.rules(RULES)
    return site


def name(site, topic):
    return f"{site.given['prefix']}.{topic}"


def create(admin, site, topic, partitions, **config):
    wanted = NewTopic(name(site, topic), partitions, 1, config=config)
    admin.create_topics([wanted])[wanted.topic].result()
    eventually(lambda: wanted.topic in admin.list_topics().topics)


def test_topics_are_created_with_the_right_settings(site, kafka_admin):
    def setting(topic, key):
        resource = ConfigResource(ResourceType.TOPIC, name(site, topic))
        return kafka_admin.describe_configs([resource])[resource].result()[key].value

    site.run("run", "--until-idle")
    assert setting("ledger.arena", "retention.ms") == "-1"
    assert setting("ledger.arena", "retention.bytes") == "-1"
    assert setting("ledger.arena", "cleanup.policy") == "delete"
    assert setting("bookmarks", "cleanup.policy") == "compact"
    assert setting("results", "retention.ms") == str(28 * 86_400_000)


@pytest.mark.parametrize(
    ("partitions", "config", "message"),
    [
        (1, {}, "retention.ms is 604800000"),
        (1, {"retention.ms": "-1", "retention.bytes": "1000000"}, "retention.bytes is 1000000"),
        (1, {"retention.ms": "-1", "cleanup.policy": "compact"}, "cleanup.policy is compact"),
        (2, {"retention.ms": "-1"}, "has 2 partitions"),
    ],
)
def test_a_ledger_that_can_lose_entries_is_refused(site, kafka_admin, partitions, config, message):
    create(kafka_admin, site, "ledger.arena", partitions, **config)
    assert message in site.error("run", "--until-idle")


def test_a_record_that_the_broker_refuses_is_an_error(site, kafka_admin):
    create(kafka_admin, site, "results", 1)
    with pytest.raises(LadderlogError, match="too large"):
        site.log.append(RESULTS, [(None, bytes(2_000_000))])


def test_keys_go_where_javas_client_puts_them(site):
    site.log.ensure(RESULTS)
    site.log.append(RESULTS, [(b"foobar", b"")])  # murmur2 gives -790332482: partition 2 of 4
    assert [site.log.bounds(RESULTS, at)[1] for at in range(4)] == [0, 0, 1, 0]


def test_transactions_leave_gaps_and_aborted_results_do_not_count(site, kafka_admin):
    create(kafka_admin, site, "results", 1)
    settings = {"bootstrap.servers": server("kafka"), "transactional.id": name(site, "test")}
    producer = Producer(settings)
    producer.init_transactions()
    for winner, end in [("a", producer.commit_transaction), ("b", producer.abort_transaction)]:
        producer.begin_transaction()
        value = encode_result("arena", duel(winner, 1, winner, "z"))
        producer.produce(name(site, "results"), value)
        producer.flush()
        end()
    eventually(lambda: site.log.bounds(RESULTS)[1] == 4)
    site.run("run", "--until-idle")
    assert site.table("arena:all:global") == [(1, "a", 3), (2, "z", 0)]


def test_results_that_expired_unread_stop_the_flow_until_the_loss_is_accepted(site, kafka_admin):
    create(kafka_admin, site, "results", 1)
    site.report("arena", [duel("1", 1, "a", "z")])
    site.run("run", "--until-idle")
    site.report("arena", [duel("2", 2, "b", "z"), duel("3", 3, "c", "z")])
    (deleted,) = kafka_admin.delete_records([TopicPartition(name(site, "results"), 0, 2)]).values()
    deleted.result()
    assert "offsets 1 to 1 of results, partition 0, expired" in site.error("run", "--until-idle")
    site.run("run", "--until-idle", "--accept-loss")
    assert site.table("arena:all:global") == [(1, "a", 3), (2, "c", 3), (3, "z", 0)]


@pytest.mark.parametrize("topic", [RESULTS, ledger("arena")], ids=lambda topic: topic.name)
def test_a_topic_that_was_made_anew_is_noticed(site, kafka_admin, topic):
    site.report("arena", [duel("1", 1, "a", "z")])
    site.run("run", "--until-idle")
    kafka_admin.delete_topics([name(site, topic.name)])[name(site, topic.name)].result()
    eventually(lambda: site.log.describe(topic) is None)
    site.log.ensure(topic)
    with site.api() as api, pytest.raises(Unsafe, match="deleted or made anew"):
        api.run_until_idle()
