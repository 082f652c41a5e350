"""Brings matchmakers back to where the last committed tick left them."""

import logging
from contextlib import suppress
from typing import NamedTuple

from ..core.errors import Invalid
from ..core.matchmaking.records import Decision, tickets_of
from ..core.matchmaking.zone import Zone
from ..log.log import MATCHES, REQUESTS, Log, backwards, scan
from ..schemas.matchmaking import decode_decision, decode_request
from .deployment import Deployment
from .lookup import Lookup

logger = logging.getLogger("ladderlog")


class Recalled(NamedTuple):
    read: int  # the offset of the first request that has not been dealt with
    time_ms: int  # of the last tick


def recall(deployment: Deployment, zone: Zone, lookup: Lookup) -> Recalled:
    """Nothing is decided again: a ticket still waits if it was read, and no decision ends it."""
    log = deployment.log
    decisions = _decisions_that_matter(log)
    info = log.describe(REQUESTS)
    (first, end) = log.bounds(REQUESTS)
    if not decisions:
        return Recalled(first, 0)
    last, done, matchmakers = decisions[-1], set(), zone.matchmakers
    for decision in decisions:
        if decision.kind == "tick":
            done.update(decision.body["repeats"])
            if decision.body["requests_id"] != last.body["requests_id"]:
                done.clear()  # those are offsets of another topic
            for game in decision.body["released"].keys() & matchmakers.keys():
                for match_id in decision.body["released"][game]:
                    matchmakers[game].fleet.release(match_id)
        elif decision.game in matchmakers:
            matchmakers[decision.game].recall(decision)
        done.update(ticket["request"] for ticket in tickets_of(decision))
    resume, read = last.body["resume"], last.body["read"]
    if info is None or info.id != last.body["requests_id"] or read > end:
        logger.warning("the requests topic was made anew, so tickets that were waiting are lost")
        return Recalled(first, last.at)
    if resume < first:
        logger.warning(
            "requests %d to %d expired before the matchmaker came back", resume, first - 1
        )
    for run in scan(log, REQUESTS, 0, max(resume, first), read):
        requests, inbound = [], deployment.inbound()
        for record in zip(run.values, run.offsets, run.times_ms, strict=True):
            with suppress(Invalid):  # it was rejected at the time
                if record[1] not in done:
                    requests.append(decode_request(*record, inbound))
        lookup.fill(requests)
        for request in requests:
            if request.kind in ("ticket", "heartbeat", "lease"):
                with suppress(Invalid):
                    zone.receive(request, is_recalled=True)
    return Recalled(max(read, first), last.at)


def _decisions_that_matter(log: Log) -> list[Decision]:
    """Oldest first. Every commit ends in a tick, and the last one says how far back to go."""
    decisions: list[Decision] = []
    for _, value in backwards(log, MATCHES):
        with suppress(Invalid):
            decision = decode_decision(value)
            if decision.kind == "tick" and decisions and decision.at < decisions[0].body["since"]:
                break
            if decisions or decision.kind == "tick":
                decisions.append(decision)
    return decisions[::-1]
