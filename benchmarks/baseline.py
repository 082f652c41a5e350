"""The ladder that a team would write for itself: one consumer, fastavro, `trueskill`, ZINCRBY."""

import io
from collections import defaultdict

import fastavro
import redis
import trueskill
from confluent_kafka import Consumer, TopicPartition

from ladderlog.flows.deployment import Settings
from ladderlog.schemas.records import ENTRY


def key(settings: Settings) -> str:
    return f"{settings.prefix}:baseline"


def fold(settings: Settings, game: str, matches: int) -> None:
    schema, env = fastavro.parse_schema(ENTRY.plain_schema), trueskill.TrueSkill()
    ratings = defaultdict(env.create_rating)
    pipeline = redis.from_url(settings.redis).pipeline(transaction=False)
    consumer = Consumer(
        {"bootstrap.servers": settings.kafka, "group.id": "baseline", "enable.auto.commit": False}
    )
    consumer.assign([TopicPartition(f"{settings.prefix}.ledger.{game}", 0, 1)])  # after the rules
    while matches:
        messages = consumer.consume(min(1000, matches), 1)
        for message in messages:
            match = fastavro.schemaless_reader(io.BytesIO(message.value()[10:]), schema)["body"]
            players = [one["player_id"] for one in match["participants"]]
            ranks = [-one["score"] for one in match["participants"]]
            rated = env.rate([(ratings[player],) for player in players], ranks)
            for player, (new,) in zip(players, rated, strict=True):
                pipeline.zincrby(
                    key(settings), env.expose(new) - env.expose(ratings[player]), player
                )
                ratings[player] = new
        pipeline.execute()
        matches -= len(messages)
    consumer.close()
