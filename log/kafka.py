"""The log on Apache Kafka."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

from ..core.errors import Invalid, LadderlogError, Unavailable, Unsafe
from .kafka_settings import BY_KEPT, CONSUMER, FIXED, MAX_RECORD_BYTES, PRODUCER, required_settings
from .kafka_streams import DELIVERY_TIMEOUT_S, KafkaReader, KafkaWriter, deliver
from .log import Record, Topic, TopicInfo

TIMEOUT_S = 5
MARKERS_IN_A_ROW = 16  # how far back to look for a record, past those of transactions


# librdkafka reports each failed connection attempt. We raise one error instead.
_client_logger = logging.getLogger("ladderlog.kafka")
_client_logger.setLevel(logging.CRITICAL)


class TopicFacts(NamedTuple):
    name: str
    config: dict[str, str]
    replicas: int  # this and the next, of the partition that has fewest
    in_sync: int


class KafkaLog:
    def __init__(self, servers: str, prefix: str, properties: Mapping[str, str] = {}) -> None:
        """The `properties` reach every client, and outrank our tuning."""
        for name in properties.keys() & FIXED.keys():
            if properties[name].lower() not in FIXED[name]:
                raise Invalid(f"the Kafka property {name} cannot be changed: records could be lost")
        self._properties, self._last_trouble = dict(properties), ""
        self._servers, self._prefix = servers, prefix
        self._offsets_lock = threading.Lock()
        self._settings: dict[str, Any] = {
            "client.id": "ladderlog",
            "allow.auto.create.topics": False,
            "socket.nagle.disable": True,
        }

    def ensure(self, *topics: Topic) -> None:
        with self._errors():
            if missing := [topic for topic in topics if self.describe(topic) is None]:
                self._create(missing)
            for topic in topics:
                if required_settings(topic):
                    self._check(topic)

    def describe(self, topic: Topic) -> TopicInfo | None:
        name = self._name(topic)
        with self._errors():
            asked = self._admin.describe_topics(TopicCollection([name]), request_timeout=TIMEOUT_S)
            if _code(asked[name].exception()) == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            found = asked[name].result()
        return TopicInfo(str(found.topic_id), len(found.partitions))

    def bounds(self, topic: Topic, partition: int = 0) -> tuple[int, int]:
        where = TopicPartition(self._name(topic), partition)

        def ask() -> tuple[int, int]:
            try:
                return self._offsets.get_watermark_offsets(where, timeout=TIMEOUT_S)
            except KafkaException:
                vars(self).pop("_offsets").close()  # it would remember that the topic is unknown
                raise

        with self._errors(), self._offsets_lock:
            return _patiently(ask)

    def offset_at(self, topic: Topic, partition: int, time_ms: int) -> int:
        _, end = self.bounds(topic, partition)
        where = TopicPartition(self._name(topic), partition, max(time_ms, 0))
        with self._errors(), self._offsets_lock:
            (found,) = self._offsets.offsets_for_times([where], timeout=TIMEOUT_S)
        if found.error:
            raise Unavailable(f"cannot look up a time in {where.topic}: {found.error.str()}")
        return end if found.offset < 0 else min(found.offset, end)

    def time_before(self, topic: Topic, partition: int, offset: int) -> int | None:
        start = max(self.bounds(topic, partition)[0], offset - MARKERS_IN_A_ROW)
        time_ms = None
        with self._errors(), closing(self._consumer()) as consumer:
            consumer.assign([TopicPartition(self._name(topic), partition, start)])
            while start < offset and (message := consumer.poll(TIMEOUT_S)) and not message.error():
                start = (message.offset() or 0) + 1
                time_ms = message.timestamp()[1] if start <= offset else time_ms
        return time_ms

    def commit(self, flow: str, offsets: Mapping[tuple[Topic, int], int]) -> None:
        places = [TopicPartition(self._name(t), at, offset) for (t, at), offset in offsets.items()]
        request = ConsumerGroupTopicPartitions(f"{self._prefix}.{flow}", places)
        with self._errors():
            asked = self._admin.alter_consumer_group_offsets([request], request_timeout=TIMEOUT_S)
            asked[request.group_id].result()

    def append(self, topic: Topic, records: Iterable[Record]) -> None:
        with self._errors():
            deliver(self._producer, self._name(topic), records)

    def sole_writer(self, topic: Topic) -> KafkaWriter:
        name = self._name(topic)
        settings = {"transactional.id": name, "transaction.timeout.ms": DELIVERY_TIMEOUT_S * 1000}
        return KafkaWriter(self._new_producer(settings), name, self._errors)

    def reader(self, topic: Topic, partition: int, start: int) -> KafkaReader:
        _, end = self.bounds(topic, partition)
        where = TopicPartition(self._name(topic), partition, start)
        return KafkaReader(self._consumer(), where, end, topic.is_timed)

    def facts(self, topic: Topic) -> TopicFacts:
        """Of a topic that exists."""
        name = self._name(topic)
        with self._errors():
            asked = self._admin.describe_topics(TopicCollection([name]), request_timeout=TIMEOUT_S)
            partitions = asked[name].result().partitions
            replicas, in_sync = (
                min(len(getattr(one, part)) for one in partitions) for part in ("replicas", "isr")
            )
            return TopicFacts(name, self._config(name), replicas, in_sync)

    def close(self) -> None:
        if "_offsets" in vars(self):
            self._offsets.close()
        for client in ("_offsets", "_admin", "_producer"):
            vars(self).pop(client, None)

    @cached_property
    def _admin(self) -> AdminClient:
        return AdminClient(self._configured({}))

    @cached_property
    def _offsets(self) -> Consumer:
        return self._consumer()

    @cached_property
    def _producer(self) -> Producer:
        return self._new_producer({})

    def _new_producer(self, settings: dict[str, Any]) -> Producer:
        return Producer(self._configured(PRODUCER | settings))

    def _consumer(self) -> Consumer:
        return Consumer(self._configured(CONSUMER | {"group.id": f"{self._prefix}.reader"}))

    def _configured(self, own: dict[str, Any]) -> dict[str, Any]:
        ours = {
            "bootstrap.servers": self._servers,
            "logger": _client_logger,
            "error_cb": self._note,
        }
        return self._settings | own | self._properties | ours

    def _note(self, error: KafkaError) -> None:
        """A failed login or handshake would otherwise show only as a time-out."""
        if error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL):
            self._last_trouble = f"; last seen: {error.str()}"

    def _name(self, topic: Topic) -> str:
        return topic.foreign_name or f"{self._prefix}.{topic.name}"

    def _create(self, topics: list[Topic]) -> None:
        replicas = min(
            3, len(self._admin.describe_cluster(request_timeout=TIMEOUT_S).result().nodes)
        )
        shared = {
            "min.insync.replicas": 2 if replicas == 3 else 1,
            "unclean.leader.election.enable": "false",
        }
        requests = []
        for topic in topics:
            config = shared | BY_KEPT[topic.kept]
            if topic.is_timed:
                config["message.timestamp.type"] = "LogAppendTime"
            if topic.name == "rejects":
                config["max.message.bytes"] = MAX_RECORD_BYTES
            config = {key: str(value) for key, value in config.items()}
            requests.append(NewTopic(self._name(topic), topic.partitions, replicas, config=config))
        for made in self._admin.create_topics(requests, request_timeout=2 * TIMEOUT_S).values():
            if _code(made.exception()) != KafkaError.TOPIC_ALREADY_EXISTS:
                made.result()
        for topic in topics:
            self.bounds(topic)  # waits until the brokers know of it

    def _config(self, name: str) -> dict[str, str]:
        topic = ConfigResource(ResourceType.TOPIC, name)
        found = _patiently(
            lambda: self._admin.describe_configs([topic], request_timeout=TIMEOUT_S)[topic].result()
        )
        return {key: entry.value for key, entry in found.items()}

    def _check(self, topic: Topic) -> None:
        config = self._config(name := self._name(topic))
        for key, value in required_settings(topic).items():
            if config[key] != value:
                raise Unsafe(
                    f"the topic {name} can lose records: its {key} is {config[key]}. Mend it "
                    f"with kafka-configs --alter --topic {name} --add-config {key}={value}"
                )
        info = self.describe(topic)
        if info and info.partitions != 1:
            raise Unsafe(f"the topic {name} has {info.partitions} partitions; its order needs one")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            error: KafkaError = exception.args[0]
            if error.fatal():
                vars(self).pop("_producer", None)
            if error.code() in _FENCED:
                raise Unavailable("another process has taken over as the one writer") from None
            if error.code() in _REFUSALS:
                raise LadderlogError(f"Kafka at {self._servers} refused: {error.str()}") from None
            if admin := vars(self).get("_admin"):
                admin.poll(0)  # which calls `_note`
            why = f"{error.str()}{self._last_trouble}"
            raise Unavailable(f"cannot reach Kafka at {self._servers}: {why}") from None


_REFUSALS = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError._INVALID_ARG,
)
_FENCED = (KafkaError._FENCED, KafkaError.PRODUCER_FENCED, KafkaError.INVALID_PRODUCER_EPOCH)
_NOT_YET_KNOWN = (
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.LEADER_NOT_AVAILABLE,
)


def _code(exception: BaseException | None) -> int | None:
    return exception.args[0].code() if isinstance(exception, KafkaException) else None


def _patiently(ask: Callable[[], Any]) -> Any:
    """News of a new topic or leader takes a moment to reach every broker."""
    deadline = time.monotonic() + TIMEOUT_S
    while True:
        try:
            return ask()
        except KafkaException as exception:
            if _code(exception) not in _NOT_YET_KNOWN or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
