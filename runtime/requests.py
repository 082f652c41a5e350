"""Puts requests in the partitions of their zones, and reads them from any."""

from collections import defaultdict
from collections.abc import Container

from ..core.matchmaking.records import Request, position_of
from ..core.matchmaking.zones import Zoning
from ..log.log import REQUESTS, Log, Record, Records, Topic
from ..schemas.inbound import Inbound
from ..schemas.matchmaking import decode_request

KEY_BYTES = 400  # at most


def requests_topic(zoning: Zoning) -> Topic:
    """Returns the topic as it is to be created, with a partition for each zone."""
    return REQUESTS._replace(partitions=len(zoning.zones) or 1)


def ensured_partitions(log: Log, zoning: Zoning) -> int:
    """Creates the topic if it is missing, and returns its number of partitions."""
    while (info := log.describe(REQUESTS)) is None:
        log.ensure(requests_topic(zoning))
    return info.partitions


def append_requests(log: Log, zoning: Zoning, requests: list[Request]) -> None:
    """Appends each request's `value` once for each zone that it concerns, with that zone's key."""
    partitions, by_partition = ensured_partitions(log, zoning), defaultdict[int, list[Record]](list)
    for one in requests:
        log.sizes.require(REQUESTS, len(one.value or b"") + KEY_BYTES)
        if one.game not in zoning.of_game:
            by_partition[0].append((one.game[:100].encode(), one.value))
            continue
        for zone in zoning.zones_of(one):
            by_partition[zone.number % partitions].append((zone.key, one.value))
    for partition, records in by_partition.items():
        log.append(REQUESTS, records, partition)


def decoded(
    records: Records, partition: int, inbound: Inbound, skipped: Container[int] = ()
) -> list[Request]:
    """Decodes the records of a partition, other than those at the `skipped` positions."""
    first = position_of(partition, 0)
    rows = zip(records.offsets, records.values, records.times_ms, records.keys, strict=True)
    return [
        decode_request(value, first + offset, time_ms, key, inbound)
        for offset, value, time_ms, key in rows
        if first + offset not in skipped
    ]
