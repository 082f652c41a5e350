"""Finds where each zone goes on, also after the zones have changed.

A zone's bookmark is set after its commit, so it may be behind. That is safe: a ticket that is read
again is known by the decision that ended it.
"""

import logging
from contextlib import suppress
from functools import reduce

from ...core.errors import Invalid
from ...core.matchmaking.zones import Zoning
from ...log.bookmarks import Bookmarks, ZoneProgress
from ...log.log import MATCHES, REQUESTS, Log, backwards
from ...runtime.inputs import Input, inputs
from ...schemas.matchmaking import decode_decision

logger = logging.getLogger("ladderlog")


def progress_of(log: Log, bookmarks: Bookmarks, zoning: Zoning) -> dict[str, ZoneProgress]:
    """Returns each zone's progress by its id. New zones start where the slowest old one was."""
    partitions, table = inputs(log, [REQUESTS]), bookmarks.zones
    saved = {name: _clamped(partitions, one) for name in table.names() if (one := table.get(name))}
    zone_ids = [zone.id for zone in zoning.zones]
    if saved.keys() == set(zone_ids):
        return saved
    old = list(saved.values()) or [_clamped(partitions, _of_the_last_tick(log))]
    return dict.fromkeys(zone_ids, reduce(_earlier, old))


def hand_over(log: Log, bookmarks: Bookmarks, zoning: Zoning) -> dict[str, ZoneProgress]:
    """Returns the same, and records it if the zones are new.

    Each new zone fences the old writer of its number. This fences any that are left over.
    """
    bookmarks.refresh()
    found, saved = progress_of(log, bookmarks, zoning), set(bookmarks.zones.names())
    for number in {int(name.partition("/")[2]) for name in saved} - set(range(len(found))):
        log.fenced_writer(MATCHES, number)
    if saved != found.keys():
        bookmarks.zones.update(found | dict.fromkeys(saved - found.keys()))
    return found


def _earlier(one: ZoneProgress, other: ZoneProgress) -> ZoneProgress:
    read, resume = [*map(min, one.read, other.read)], [*map(min, one.resume, other.resume)]
    times_ms = min(one.since_ms, other.since_ms), min(one.voided_ms, other.voided_ms)
    return ZoneProgress(one.requests_id, read, resume, *times_ms)


def _clamped(partitions: list[Input], saved: ZoneProgress | None) -> ZoneProgress:
    """Fits the progress to what `requests` holds now."""
    topic_id, firsts = partitions[0].topic_id, [one.first for one in partitions]
    if saved is None:
        return ZoneProgress(topic_id, firsts, firsts, 0)
    is_ahead = any(read > one.end for read, one in zip(saved.read, partitions, strict=False))
    if saved.requests_id != topic_id or is_ahead:
        logger.warning("the requests topic was made anew, so tickets that were waiting are lost")
        return ZoneProgress(topic_id, firsts, firsts, saved.since_ms, saved.voided_ms)
    if any(resume < first for resume, first in zip(saved.resume, firsts, strict=False)):
        logger.warning("some requests expired before the matchmaker came back")
    added = firsts[len(saved.read) :]
    read, resume = ([*map(max, its, firsts), *added] for its in (saved.read, saved.resume))
    return saved._replace(read=read, resume=resume)


def _of_the_last_tick(log: Log) -> ZoneProgress | None:
    """Release 0.1.0 had one matchmaker and one partition, and kept its progress only there."""
    for _, value in backwards(log, MATCHES):
        with suppress(Invalid):
            if "resume" in (tick := decode_decision(value).body):
                offsets = [tick["read"]], [tick["resume"]]
                return ZoneProgress(tick["requests_id"], *offsets, tick["since"])
    return None
