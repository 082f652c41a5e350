"""The settings of our topics and clients."""

from ..core.times import DAY_MS
from .kafka_streams import DELIVERY_TIMEOUT_S
from .log import Topic

MAX_RECORD_BYTES = 8_000_000  # room for a reject, which holds a whole record of any usual size

BY_KEPT = {
    **{
        kept: {"cleanup.policy": "delete", "retention.ms": days * DAY_MS, "retention.bytes": -1}
        for kept, days in {"days": 3, "a week": 7, "weeks": 28}.items()
    },
    "for ever": {"cleanup.policy": "delete", "retention.ms": -1, "retention.bytes": -1},
    "compacted": {"cleanup.policy": "compact", "segment.bytes": 2**20},
}
_REQUIRED = {
    "days": {"cleanup.policy": "delete"},
    "a week": {"cleanup.policy": "delete"},
    "weeks": {},
    "for ever": BY_KEPT["for ever"],
    "compacted": {"cleanup.policy": "compact"},
}

PRODUCER = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",  # as Java's clients do
    "message.max.bytes": MAX_RECORD_BYTES,
    "delivery.timeout.ms": DELIVERY_TIMEOUT_S * 1000,
    "delivery.report.only.error": True,
}
CONSUMER = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "isolation.level": "read_committed",
    "fetch.queue.backoff.ms": 2,
    "fetch.wait.max.ms": 100,
    "max.partition.fetch.bytes": 4 * 2**20,
}
# The promises rest on these, so a team's properties may only repeat them.
FIXED = {
    "acks": ("all", "-1"),
    "request.required.acks": ("all", "-1"),
    "enable.idempotence": ("true",),
    "enable.partition.eof": ("true",),
    "isolation.level": ("read_committed",),
    "auto.offset.reset": ("error",),
    "allow.auto.create.topics": ("false",),
    "transactional.id": (),
}


def required_settings(topic: Topic) -> dict[str, str]:
    """Those without which it could lose what it must keep."""
    return {key: str(value) for key, value in _REQUIRED[topic.kept].items()}
