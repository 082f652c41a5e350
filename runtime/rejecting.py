"""Makes the records of the `rejects` topic, and finds the originals of those that are cut."""

from ..core.entries import Origin
from ..log.log import COMMANDS, REJECTS, RESULTS, Log, Record, scan
from ..log.sizes import record_bytes
from ..schemas.records import encode_reject
from .deployment import Deployment

CUT = b"cut"  # the key of a reject that holds only the start of its record
KEPT_BYTES = 1000  # of such a record's key, and of its value


def reject(log: Log, origin: Origin, record: Record, error: Exception | str, at_ms: int) -> Record:
    """A reject that fits its topic. If the record has to be cut, the origin leads to the rest."""
    origin = origin.copy()
    origin["topic"] = origin["topic"][:300]  # a redrive may name any; Kafka's names are shorter
    whole = encode_reject(origin, *record, str(error), at_ms)
    if len(whole) <= log.sizes.room(REJECTS, len(whole)):
        return None, whole
    reason = f"(only the start of its {record_bytes(record):,} bytes is kept here) {error}"
    key, value = (part and part[:KEPT_BYTES] for part in record)
    return CUT, encode_reject(origin, key, value, reason, at_ms)


def original_record(deployment: Deployment, origin: Origin) -> Record | None:
    """The record at an origin, if it is of an input of `validate` and is still kept."""
    log, partition, offset = deployment.log, origin["partition"], origin["offset"]
    topics = {one.name: one for one in (RESULTS, COMMANDS, *deployment.sources)}
    topic = topics.get(origin["topic"])
    info = topic and log.describe(topic)
    if not (topic and info and 0 <= partition < info.partitions):
        return None
    if offset not in range(*log.bounds(topic, partition)):
        return None
    runs = list(scan(log, topic, partition, offset, offset + 1))
    return next((one for run in runs for one in zip(run.keys, run.values, strict=True)), None)
