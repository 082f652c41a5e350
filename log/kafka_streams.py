"""Reads one partition of Kafka, and writes to one topic."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from ..core.errors import Unavailable, Unsafe
from .log import Record, Records

DELIVERY_TIMEOUT_S = 30  # Kafka takes about 10 s to replace a leader that was killed
# Few messages are alive at a time, which keeps Python's garbage collector out of a long read.
FETCH_MESSAGES = 500
RUN_BYTES = 32 * 2**20  # so that a run of large records stays small too


def deliver(
    producer: Producer,
    topic: str,
    partition: int,
    records: Iterable[Record],
    times_ms: Iterable[int],
) -> None:
    """A time of 0 stands for now."""
    failures: list[KafkaError] = []  # `flush` counts a failed record as done

    def note(error: KafkaError | None, _: Message) -> None:
        if error:
            failures.append(error)

    def flush() -> None:
        if producer.flush(DELIVERY_TIMEOUT_S + 5):  # whatever a team's properties say
            producer.purge()
            raise KafkaException(KafkaError(KafkaError._MSG_TIMED_OUT))

    try:
        for (key, value), time_ms in zip(records, times_ms, strict=False):
            while len(producer) >= 50_000 and not failures:
                producer.poll(0.01)
            if failures:
                break
            try:
                producer.produce(topic, value, key, partition, note, timestamp=time_ms)
            except BufferError:  # its queue is bounded in bytes too, which large records reach
                flush()
                producer.produce(topic, value, key, partition, note, timestamp=time_ms)
        flush()
    except SystemError as error:  # the client calls `note` with a fatal error already raised
        raise error.__cause__ or error from None
    if failures:
        raise KafkaException(failures[0])


class KafkaWriter:
    """Writes each commit as one transaction. After a failure, open another."""

    def __init__(
        self,
        producer: Producer,
        send: Callable[[Producer, Iterable[Record]], None],
        errors: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._producer, self._send, self._errors = producer, send, errors
        with errors():
            producer.init_transactions(DELIVERY_TIMEOUT_S)

    def commit(self, records: Iterable[Record]) -> None:
        with self._errors():
            self._producer.begin_transaction()
            self._send(self._producer, records)
            self._producer.commit_transaction(DELIVERY_TIMEOUT_S)


class KafkaReader:
    def __init__(self, consumer: Consumer, where: TopicPartition, end: int, is_timed: bool) -> None:
        self._consumer, self._where, self._end = consumer, where, end
        self._position, self._is_timed = where.offset, is_timed
        consumer.assign([where])

    def read(self, limit: int, wait_s: float = 0) -> Records:
        offsets: list[Any] = []
        keys: list[bytes | None] = []
        values: list[bytes | None] = []
        times_ms: list[int] = []
        messages, size = self._consumer.consume(1, wait_s), 0
        while messages:
            if any(map(Message.error, messages)):
                messages = [message for message in messages if self._is_record(message)]
            offsets += map(Message.offset, messages)
            keys += map(Message.key, messages)
            values += map(Message.value, messages)
            if self._is_timed:
                times_ms += [message.timestamp()[1] for message in messages]
            size += sum(map(len, messages))
            if len(offsets) == limit or size > RUN_BYTES:
                break
            messages = self._consumer.consume(min(FETCH_MESSAGES, limit - len(offsets)), 0)
        if offsets:
            self._position = max(self._position, offsets[-1] + 1)
        return Records(offsets, keys, values, self._position, times_ms)

    def known_end(self) -> int:
        _, last_heard = self._consumer.get_watermark_offsets(self._where, cached=True)
        return max(self._end, self._position, last_heard)

    def close(self) -> None:
        self._consumer.close()

    def _is_record(self, message: Message) -> bool:
        error = message.error()
        if error is None:
            return True
        if error.code() == KafkaError._PARTITION_EOF:  # it may lie past transaction markers
            self._position = max(self._position, message.offset() or 0)
            return False
        if error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE):
            raise Unsafe(f"offset {self._position} is no longer in the topic {self._where.topic}")
        raise Unavailable(f"cannot read the topic {self._where.topic}: {error.str()}")
