"""Reads the records that could not be used."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from ...core.entries import Origin
from ...core.ids import masked
from ...core.times import to_text
from ...log.bookmarks import Bookmarks
from ...log.log import REJECTS, Log, Record, Topic, kept_bounds, scan
from ...runtime.deployment import Deployment
from ...runtime.erasures import Erasures
from ...runtime.rejecting import CUT, original_record
from ...schemas.records import REJECT

_UNMARKED_CUT_BYTES = 3_500_000  # release 0.1.0 cut to this length, and did not say so


class Reject(NamedTuple):
    offset: int
    recorded_at: str
    origin: str
    reason: str


def kept_rejects(log: Log) -> range:
    return range(*kept_bounds(log, REJECTS))


def rejects(log: Log, count: int, skip: int = 0) -> list[Reject]:
    """Returns the latest rejects but for `skip`, oldest first."""
    if not (offsets := kept_rejects(log)[::-1][skip : skip + count]):
        return []
    erasures = Erasures(Bookmarks(log))  # a bad record may not tell its game
    found = []
    for run in scan(log, REJECTS, 0, offsets[-1], offsets[0] + 1):
        for offset, value in zip(run.offsets, run.values, strict=True):
            one = masked(REJECT.decode(value), erasures)
            origin = origin_text(one["origin"])
            found.append(Reject(offset, to_text(one["recorded_at"]), origin, one["reason"]))
    return found


def rejects_since(deployment: Deployment, start: int) -> Iterator[dict[str, Any]]:
    """Yields the rejects from an offset on, each with its whole record if that is still kept."""
    log, inputs = deployment.log, cache(lambda: deployment.games().inputs)
    for run in scan(log, REJECTS, 0, start, log.bounds(REJECTS)[1]):
        for record in zip(run.keys, run.values, strict=True):
            reject, _ = whole_reject(log, inputs, record)
            yield reject


def whole_reject(
    log: Log, inputs: Callable[[], list[Topic]], record: Record
) -> tuple[dict[str, Any], bool]:
    """Decodes a reject, and says whether it is whole. A cut one is completed if its origin is kept.

    Only a cut reject calls `inputs`, since finding those topics means reading the rules.
    """
    marker, encoded = record
    reject = REJECT.decode(encoded)
    key, value = reject["key"] or b"", reject["value"] or b""
    if marker != CUT and _UNMARKED_CUT_BYTES not in (len(key), len(value)):
        return reject, True
    if original := original_record(log, inputs(), reject["origin"]):
        whole_key, whole_value = original
        if (whole_key or b"").startswith(key) and (whole_value or b"").startswith(value):
            return reject | {"key": whole_key, "value": whole_value}, True
    return reject, False


def origin_text(origin: Origin) -> str:
    return f"{origin['topic']} {origin['partition']}:{origin['offset']}"
