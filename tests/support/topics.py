"""A topic that a team already has, and records as its own serializers would write them."""

import io
import json

import fastavro
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient

from support.deployment import server


class TheirTopic:
    def __init__(self, admin, site, name="games.finished", partitions=3):
        self.name = f"{site.given['prefix']}-{name}"
        admin.create_topics([NewTopic(self.name, partitions)])[self.name].result()
        self._producer = Producer(
            {"bootstrap.servers": server("kafka"), "enable.idempotence": True}
        )

    def put(self, value, key=None, **more):
        """Anything but bytes and None goes as JSON. `more` takes `partition` and `timestamp`."""
        plain = (
            one if one is None or isinstance(one, bytes) else json.dumps(one)
            for one in (value, key)
        )
        self._producer.produce(self.name, *plain, **more)

    def send(self, *values, **more):
        for one in values:
            self.put(one, **more)
        assert self._producer.flush(30) == 0

    def source(self, *lines, game="arena", **fields):
        paths = (f'fields."{name}" = "{path}"' for name, path in fields.items())
        return "\n".join(
            [f"\n[[games.{game}.source]]", f'topic = "{self.name}"', *lines, *paths, ""]
        )


def registered(url, subject, text, kind, references):
    """Returns the start of each value. `references` has the text of each other schema by name."""
    with SchemaRegistryClient({"url": url}) as client:
        for name, inner in references.items():
            client.register_schema(f"{subject}-{name}", Schema(inner, kind))
        links = [SchemaReference(name, f"{subject}-{name}", 1) for name in references]
        return b"\0" + client.register_schema(subject, Schema(text, kind, links)).to_bytes(4)


def framed(url, subject, schema, record, references=()):
    named, body = {}, io.BytesIO()
    for one in references:
        fastavro.parse_schema(one, named)
    inner = {one["name"]: json.dumps(one) for one in references}
    whole = (
        [named.get(one, one) if isinstance(one, str) else one for one in schema]
        if isinstance(schema, list)
        else fastavro.parse_schema(schema, named)
    )
    fastavro.schemaless_writer(body, whole, record)
    return registered(url, subject, json.dumps(schema), "AVRO", inner) + body.getvalue()


def record_of(called, **fields):
    fields = [{"name": name, "type": kind} for name, kind in fields.items()]
    return {"type": "record", "name": called, "fields": fields}


def ladder_of(site, game="arena"):
    """Every board's entries, and each counted match as it stands."""
    ladder = site.deployment.ledgers.current(game)
    heads = (one.frame(["match_id", "counts"]).filter("counts") for one in ladder.history.segments)
    matches = ladder.standing_matches(
        [name for rows in heads for name in rows["match_id"].unique()]
    )
    return site.json("replay", game)["digest"], matches
