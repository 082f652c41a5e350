"""Brings matchmakers back to where the last committed tick left them."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import Invalid
from ...core.matchmaking.records import Decision, Request, tickets_of
from ...core.matchmaking.zone import Zone
from ...log.log import MATCHES, REQUESTS, Log, Records, backwards, scan
from ...runtime.deployment import Deployment
from ...schemas.inbound import Inbound
from ...schemas.matchmaking import decode_decision, decode_request
from .lookup import Lookup

logger = logging.getLogger("ladderlog")


class Restored(NamedTuple):
    read: int  # the offset of the first request that has not been dealt with
    time_ms: int  # of the last tick


def restore(deployment: Deployment, zone: Zone, lookup: Lookup) -> Restored:
    """Nothing is decided again: a ticket still waits if it was read, and no decision ends it."""
    log = deployment.log
    decisions = _decisions_that_matter(log)
    info, (first, end) = log.describe(REQUESTS), log.bounds(REQUESTS)
    if not decisions:
        return Restored(first, 0)
    _restore_decisions(zone, decisions)
    last = decisions[-1]
    resume, read = last.body["resume"], last.body["read"]
    if info is None or info.id != last.body["requests_id"] or read > end:
        logger.warning("the requests topic was made anew, so tickets that were waiting are lost")
        return Restored(first, last.at)
    if resume < first:
        message = "requests %d to %d expired before the matchmaker came back"
        logger.warning(message, resume, first - 1)
    done = _done(decisions)
    for run in scan(log, REQUESTS, 0, max(resume, first), read):
        requests = list(_lasting(run, done, deployment.inbound()))
        lookup.fill(requests)
        for request in requests:
            with suppress(Invalid):
                zone.receive(request, is_restored=True)
    return Restored(max(read, first), last.at)


def _restore_decisions(zone: Zone, decisions: list[Decision]) -> None:
    matchmakers = zone.matchmakers
    for decision in decisions:
        if decision.kind == "tick":
            for game in decision.body["released"].keys() & matchmakers.keys():
                for match_id in decision.body["released"][game]:
                    matchmakers[game].fleet.release(match_id)
        elif decision.game in matchmakers:
            matchmakers[decision.game].restore(decision)


def _done(decisions: list[Decision]) -> set[int]:
    """The offsets of the tickets that have ended, or were repeats."""
    done, requests_id = set(), decisions[-1].body["requests_id"]
    for decision in decisions:
        done.update(ticket["request"] for ticket in tickets_of(decision))
        if decision.kind == "tick":
            done.update(decision.body["repeats"])
            if decision.body["requests_id"] != requests_id:
                done.clear()  # those are offsets of another topic
    return done


def _lasting(run: Records, done: set[int], inbound: Inbound) -> Iterator[Request]:
    """The requests whose effect no decision records."""
    for value, offset, time_ms in zip(run.values, run.offsets, run.times_ms, strict=True):
        if offset not in done:
            with suppress(Invalid):  # it was rejected at the time
                request = decode_request(value, offset, time_ms, inbound)
                if request.kind in ("ticket", "heartbeat", "lease"):
                    yield request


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
