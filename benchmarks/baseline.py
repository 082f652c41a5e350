"""What a team would write for itself: one consumer, fastavro, `trueskill`, pipelined ZINCRBY.

Each loop returns its seconds, from its first record on.
"""

import io
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import fastavro
import redis
import trueskill
from confluent_kafka import Consumer, Message, Producer, TopicPartition

from ladderlog.runtime.settings import Settings
from ladderlog.schemas.matchmaking import REQUEST
from ladderlog.schemas.records import ENTRY, RESULT

TUNING = {"fetch.queue.backoff.ms": 2, "max.partition.fetch.bytes": 4 * 2**20}  # as ours


class Batches:
    """The first records of a topic; of a ledger, those after its rules."""

    def __init__(self, settings: Settings, topic: str, count: int) -> None:
        own = {"bootstrap.servers": settings.kafka, "group.id": "baseline"}
        self._consumer, self._left = Consumer(own | TUNING | {"enable.auto.commit": False}), count
        name, start = f"{settings.prefix}.{topic}", int(topic.startswith("ledger"))
        partitions = self._consumer.list_topics(name).topics[name].partitions
        self._consumer.assign([TopicPartition(name, at, start) for at in partitions])
        self._first = self._consumer.consume(1)
        self._began = time.perf_counter()

    def __iter__(self) -> Iterator[list[Message]]:
        messages = self._first
        while True:
            yield messages
            self._left -= len(messages)
            if not self._left:
                return
            messages = self._consumer.consume(min(500, self._left), 1)

    def end(self) -> float:
        seconds = time.perf_counter() - self._began
        self._consumer.close()
        return seconds


def key(settings: Settings) -> str:
    return f"{settings.prefix}:baseline"


def consume(settings: Settings, topic: str, count: int) -> float:
    batches = Batches(settings, topic, count)
    for messages in batches:
        for message in messages:
            message.value()
    return batches.end()


def relay(settings: Settings, count: int) -> float:
    """Consumes tickets, decodes them, and produces their bytes again."""
    schema = fastavro.parse_schema(REQUEST.plain_schema)
    producer = Producer({"bootstrap.servers": settings.kafka})
    batches = Batches(settings, "requests", count)
    for messages in batches:
        for message in messages:
            _decoded(message, schema)
            producer.produce(f"{settings.prefix}.rejects", message.value())
        producer.poll(0)
    producer.flush()
    return batches.end()


def fold(settings: Settings, topic: str, count: int) -> float:
    """It checks nothing."""
    codec, field = (ENTRY, "body") if topic.startswith("ledger") else (RESULT, "match")
    schema, env = fastavro.parse_schema(codec.plain_schema), trueskill.TrueSkill()
    ratings, client = defaultdict(env.create_rating), redis.from_url(settings.redis)
    client.delete(key(settings))
    pipeline, batches = client.pipeline(transaction=False), Batches(settings, topic, count)
    for messages in batches:
        for message in messages:
            teams = defaultdict(list)
            for one in _decoded(message, schema)[field]["participants"]:
                teams[one["team"] or one["player_id"], -one["score"]].append(one["player_id"])
            before = [[ratings[player] for player in team] for team in teams.values()]
            after = env.rate(before, [rank for _, rank in teams])
            for player, new in zip(chain(*teams.values()), chain(*after), strict=True):
                gain = env.expose(new) - env.expose(ratings[player])
                pipeline.zincrby(key(settings), gain, player)
                ratings[player] = new
        pipeline.execute()
    return batches.end()


def _decoded(message: Message, schema: Any) -> Any:
    return fastavro.schemaless_reader(io.BytesIO(message.value()[10:]), schema)
