"""Decodes requests, and sorts them by zone."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core.matchmaking.records import Request
from ...core.matchmaking.zones import Zoning
from ...log.framing import Framing
from ...log.log import PartitionRange
from ...log.source import Batch
from ...runtime.requests import decoded
from ...runtime.worker import Keyed


class Requests(NamedTuple):
    """Holds requests of one batch, and says how far its partition has now been read."""

    requests: list[Request]
    range: PartitionRange
    end: int
    watermark_s: float | None


def decode(framing: Framing, batch: Batch) -> Requests:
    requests = decoded(batch.records, batch.range.partition, framing.inbound())
    return Requests(requests, batch.range, batch.records.end, batch.watermark_s)


def by_zone(zoning: Zoning, item: Requests) -> Iterator[Keyed[Requests]]:
    """A watermark goes to every zone, since any partition may hold requests for any."""
    theirs = zoning.by_zone(item.requests)
    for zone in zoning.zones:
        if theirs[zone.number] or item.watermark_s is not None:
            yield Keyed(zone.id, zone.number, item._replace(requests=theirs[zone.number]))
