"""Reads the records that could not be used."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..core.entries import Origin
from ..core.times import to_text
from ..flows.deployment import Deployment
from ..log.bookmarks import Bookmarks
from ..log.log import REJECTS, scan
from ..schemas.records import REJECT
from .erasures import Erasures


class Reject(NamedTuple):
    offset: int
    recorded_at: str
    origin: str
    reason: str


def rejects(deployment: Deployment, count: int) -> list[Reject]:
    """The latest ones, oldest first."""
    log = deployment.log
    if not log.describe(REJECTS):
        return []
    first, end = log.bounds(REJECTS)
    bookmarks = Bookmarks(log)
    erasures = Erasures(bookmarks, bookmarks.games())  # a bad record may not tell its game
    found = []
    for run in scan(log, REJECTS, 0, max(first, end - count), end):
        for offset, value in zip(run.offsets, run.values, strict=True):
            one = erasures.masked(REJECT.decode(value))
            origin = origin_text(one["origin"])
            found.append(Reject(offset, to_text(one["recorded_at"]), origin, one["reason"]))
    return found


def rejects_since(deployment: Deployment, start: int) -> Iterator[dict[str, Any]]:
    log = deployment.log
    for run in scan(log, REJECTS, 0, start, log.bounds(REJECTS)[1]):
        yield from map(REJECT.decode, run.values)


def origin_text(origin: Origin) -> str:
    return f"{origin['topic']} {origin['partition']}:{origin['offset']}"
