"""What a team would write for itself: one consumer, fastavro, `trueskill`, pipelined ZINCRBY."""

import io
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import fastavro
import redis
import trueskill
from confluent_kafka import Consumer, Message, Producer, TopicPartition

from ladderlog.flows.deployment import Settings
from ladderlog.schemas.matchmaking import REQUEST
from ladderlog.schemas.records import ENTRY, RESULT


def key(settings: Settings) -> str:
    return f"{settings.prefix}:baseline"


def batches(settings: Settings, topic: str, count: int) -> Iterator[list[Message]]:
    """The first records of a topic; of a ledger, those after its rules."""
    tuning = {"fetch.queue.backoff.ms": 2, "max.partition.fetch.bytes": 4 * 2**20}  # as ours
    consumer = Consumer(
        {
            "bootstrap.servers": settings.kafka,
            "group.id": "baseline",
            "enable.auto.commit": False,
            **tuning,
        }
    )
    name, start = f"{settings.prefix}.{topic}", int(topic.startswith("ledger"))
    consumer.assign(
        [
            TopicPartition(name, at, start)
            for at in consumer.list_topics(name).topics[name].partitions
        ]
    )
    while count:
        yield (messages := consumer.consume(min(500, count), 1))
        count -= len(messages)
    consumer.close()


def consume(settings: Settings, topic: str, count: int) -> None:
    for messages in batches(settings, topic, count):
        for message in messages:
            message.value()


def relay(settings: Settings, count: int) -> None:
    """Consumes tickets, decodes them, and produces their bytes again."""
    schema = fastavro.parse_schema(REQUEST.plain_schema)
    producer = Producer({"bootstrap.servers": settings.kafka})
    for messages in batches(settings, "requests", count):
        for message in messages:
            fastavro.schemaless_reader(io.BytesIO(message.value()[10:]), schema)
            producer.produce(f"{settings.prefix}.rejects", message.value())
        producer.poll(0)
    producer.flush()


def fold(settings: Settings, topic: str, count: int) -> float:
    """It checks nothing. Returns its seconds, from the first record on."""
    codec, field = (ENTRY, "body") if topic.startswith("ledger") else (RESULT, "match")
    schema, env = fastavro.parse_schema(codec.plain_schema), trueskill.TrueSkill()
    ratings, client = defaultdict(env.create_rating), redis.from_url(settings.redis)
    client.delete(key(settings))
    pipeline, start = client.pipeline(transaction=False), None
    for messages in batches(settings, topic, count):
        start = start or time.perf_counter()
        for message in messages:
            teams = defaultdict(list)
            for one in fastavro.schemaless_reader(io.BytesIO(message.value()[10:]), schema)[field][
                "participants"
            ]:
                teams[one["team"] or one["player_id"], -one["score"]].append(one["player_id"])
            rated = env.rate(
                [[ratings[one] for one in team] for team in teams.values()],
                [rank for _, rank in teams],
            )
            for player, new in zip(chain(*teams.values()), chain(*rated), strict=True):
                pipeline.zincrby(
                    key(settings), env.expose(new) - env.expose(ratings[player]), player
                )
                ratings[player] = new
        pipeline.execute()
    return time.perf_counter() - start
