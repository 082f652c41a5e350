"""Makes the records of the `rejects` topic, and finds the originals of those that are cut."""

import logging

from ..core.entries import Origin
from ..core.ids import without_ids
from ..log.log import REJECTS, Log, Record, Topic, scan
from ..log.sizes import record_bytes
from ..schemas.records import REJECT, encode_reject
from . import metrics

logger = logging.getLogger("ladderlog")

CUT = b"cut"  # the key of a reject that holds only the start of its record
KEPT_BYTES = 1000  # of such a record's key, and of its value


def reject(log: Log, origin: Origin, record: Record, error: Exception | str, at_ms: int) -> Record:
    """Returns a reject that fits its topic. If the record is cut, its origin leads to the rest."""
    origin = origin.copy()
    origin["topic"] = origin["topic"][:300]  # a redrive may name any; Kafka's names are shorter
    whole = encode_reject(origin, *record, str(error), at_ms)
    if len(whole) <= log.sizes.room(REJECTS, len(whole)):
        return None, whole
    reason = f"(only the start of its {record_bytes(record):,} bytes is kept here) {error}"
    key, value = (part and part[:KEPT_BYTES] for part in record)
    return CUT, encode_reject(origin, key, value, reason, at_ms)


def original_record(log: Log, topics: list[Topic], origin: Origin) -> Record | None:
    """Returns the record at an origin, if it is in one of these topics and is still kept."""
    partition, offset = origin["partition"], origin["offset"]
    topic = next((one for one in topics if one.name == origin["topic"]), None)
    info = topic and log.describe(topic)
    if not (topic and info and 0 <= partition < info.partitions):
        return None
    if offset not in range(*log.bounds(topic, partition)):
        return None
    runs = list(scan(log, topic, partition, offset, offset + 1))
    return next((one for run in runs for one in zip(run.keys, run.values, strict=True)), None)


def append_rejects(log: Log, topic: str, rejects: list[Record]) -> None:
    """Appends the rejects of a topic, counts them, and logs the last one's reason."""
    metrics.REJECTED.labels(topic).inc(len(rejects))
    if rejects:
        log.append(REJECTS, rejects)
        reason = without_ids(REJECT.decode(rejects[-1][1])["reason"])
        message = "%d record(s) of %s went to rejects, the last because: %s"
        logger.warning(message, len(rejects), topic, reason)
