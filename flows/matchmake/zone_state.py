"""A zone's matchmaker as the log has it: restored from its decisions, and fed its requests."""

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter

from ...core.entries import Origin
from ...core.errors import Invalid, Unavailable
from ...core.matchmaking.matchmaker import Matchmaker
from ...core.matchmaking.records import (
    MEMORY_MS,
    Decision,
    Request,
    ended,
    position_of,
    split_position,
    tickets_of,
)
from ...core.matchmaking.zones import Zone
from ...log.bookmarks import ZoneProgress
from ...log.log import MATCHES, REQUESTS, Record, scan
from ...runtime.clock import now_ms
from ...runtime.rejecting import reject
from ...runtime.requests import decoded
from ...runtime.worker import Worker
from ...schemas.matchmaking import decode_decision
from .lookup import NO_STAMP, Freshness, StoreLookup
from .progress import progress_of
from .router import Requests

CLOCK_SLACK_MS = 60_000  # between the hosts and the brokers
_REPLAYED_KINDS = ("ticket", "heartbeat", "lease")
_time_ms = attrgetter("time_ms")


class ZoneState:
    """Restores without deciding again: a ticket waits if it was read, and no decision ends it."""

    def __init__(self, worker: Worker, zone: Zone, lookup: StoreLookup) -> None:
        """To go on to commit, fence the zone's last writer before making this."""
        self.zone, self._lookup, self._log = zone, lookup, worker.log
        self._zoning, self._framing = worker.games.zoning, worker.deployment.framing
        rules, zones = worker.games.rules[zone.game], self._zoning.of_game[zone.game]
        needs_tokens = any(map(rules.needs_token, rules.matched_modes))
        sign = (lambda claims: worker.deployment.keyring.sign(claims)) if needs_tokens else None
        self.matchmaker = Matchmaker(zone.game, rules, sign, zones.index(zone), len(zones))
        self._freshness = Freshness(lookup, zone.game)
        self.rejects: list[Record] = []
        self._buffered, self._buffered_until_ms = list[Request](), 0
        self.time_ms = 0  # of the latest request or decision
        self._restrictions_stamp: bytes | None = NO_STAMP  # of the bans and smurfs that it has
        self.update_restrictions(now_ms())
        worker.rulebook.bookmarks.refresh()
        progress = progress_of(self._log, worker.rulebook.bookmarks, self._zoning)[zone.id]
        self.initial, self.read = progress, list(progress.read)
        self._ended = set[int]()  # the positions of tickets that have, and of repeats
        self.unvoided: list[Decision] = []  # aborts whose voids may not have been sent
        self.matchmaker.restore(self._decisions_to_restore(progress))
        self._restore_requests(progress)

    def receive(self, item: Requests) -> None:
        """Takes in those of some requests that it has not yet dealt with.

        Those without the zone's key may have overtaken each other, in different partitions. So they
        are buffered for `flush`.
        """
        partition, key = item.range.partition, self.zone.key
        if item.range.start > self.read[partition]:
            raise Unavailable("an earlier matchmaker has moved its bookmark back")
        first, done = position_of(partition, self.read[partition]), self._ended
        new = [one for one in item.requests if one.position >= first and one.position not in done]
        if len(self.read) > 1:
            self._buffered += [one for one in new if one.key != key]
            new = [one for one in new if one.key == key]
        self._take_all(new)
        self.read[partition] = max(self.read[partition], item.end)

    def flush(self, watermark_ms: float = math.inf) -> None:
        """Takes in the buffered requests up to a time, in order of time. None waits twice."""
        self._buffered.sort(key=_time_ms)
        due = bisect_right(self._buffered, max(watermark_ms, self._buffered_until_ms), key=_time_ms)
        self._take_all(self._buffered[:due])
        del self._buffered[:due]
        self._buffered_until_ms = max(map(_time_ms, self._buffered), default=0)

    def update_restrictions(self, time_ms: int) -> None:
        if found := self._lookup.restrictions(self.zone.game, self._restrictions_stamp):
            self._restrictions_stamp, restrictions = found
            self.matchmaker.restrict(restrictions, time_ms)

    def update_ratings(self, time_ms: int) -> None:
        """Gives new ratings to the tickets whose players' last results have reached the store."""
        tickets = self.matchmaker.tickets
        if self.matchmaker.matches.ended_ms > tickets.rated_until_ms:
            tickets.rated_until_ms = self._freshness.rated_until_ms(time_ms)
        tickets.rate_anew(time_ms, self._lookup.add_ratings)

    def progress(self) -> ZoneProgress:
        """Returns where a successor can start, once all that is decided has been committed."""
        positions, oldest_ms = self.matchmaker.replay_start()
        read = _earliest(self.read, (one.position for one in self._buffered))
        since_ms = min(self.time_ms - MEMORY_MS, oldest_ms or self.time_ms)
        self._ended = set(filter(self._is_unread, self._ended))
        if self._ended:  # it has yet to pass its predecessor, whose decisions all still matter
            since_ms = self.initial.since_ms
        resume = _earliest(read, positions)
        return ZoneProgress(self.initial.requests_id, read, resume, since_ms, self.time_ms)

    def _is_unread(self, position: int) -> bool:
        partition, offset = split_position(position)
        return offset >= self.read[partition]

    def _take_all(self, requests: list[Request]) -> None:
        self._lookup.add_ratings(requests)
        for request in requests:
            try:
                self._take(request)
            except Invalid as error:
                partition, offset = split_position(request.position)
                origin = Origin(topic=REQUESTS.name, partition=partition, offset=offset)
                record = request.key, request.value
                self.rejects.append(reject(self._log, origin, record, error, now_ms()))
        self.time_ms = max([self.time_ms, *map(_time_ms, requests)])

    def _take(self, request: Request, is_restored: bool = False) -> None:
        """Raises `Invalid` for a request that cannot be used. Such a ticket is refused instead."""
        if request.game == self.zone.game:
            return self.matchmaker.receive(request, is_restored)
        game, known = request.game[:100], ", ".join(self._zoning.of_game)
        problem = f"no matches are made for {game!r}, only for {known}"
        if request.kind != "ticket":
            raise Invalid(request.body if request.kind == "invalid" else problem)
        ticket = request.body["ticket_id"], request.position, "refused", problem
        return self.matchmaker.outbox.decide(ended(game, request.time_ms, *ticket))

    def _decisions_to_restore(self, progress: ZoneProgress) -> Iterator[Decision]:
        """Yields this zone's decisions, and notes which requests they have dealt with."""
        for decision in self._decisions_since(progress.since_ms - CLOCK_SLACK_MS):
            body, self.time_ms = decision.body, max(self.time_ms, decision.at)
            self._ended.update(ticket["request"] for ticket in tickets_of(decision))
            if decision.kind == "tick":
                self._ended.update(body["repeats"])
                if body["requests_id"] != progress.requests_id:
                    self._ended.clear()  # those are positions in another topic
            elif not self._is_ours(decision):
                continue
            if decision.kind == "aborted" and body["was_live"] and decision.at > progress.voided_ms:
                self.unvoided.append(decision)
            yield decision

    def _decisions_since(self, since_ms: int) -> Iterator[Decision]:
        """Yields this zone's, and those of zones that there once were."""
        log, others = self._log, {zone.key for zone in self._zoning.zones if zone != self.zone}
        end = log.committed_end(MATCHES)
        for run in scan(log, MATCHES, 0, log.offset_at(MATCHES, 0, since_ms), end):
            for key, value in zip(run.keys, run.values, strict=True):
                if key not in others:
                    with suppress(Invalid):
                        yield decode_decision(value)

    def _is_ours(self, decision: Decision) -> bool:
        game, region = self.zone.game, decision.body.get("region")
        is_here = region is None or self.zone == self._zoning.zone_with(game, region)
        return decision.game == game and is_here

    def _restore_requests(self, progress: ZoneProgress) -> None:
        ranges = enumerate(zip(progress.resume, progress.read, strict=True))
        replayed = (self._to_replay(partition, *offsets) for partition, offsets in ranges)
        in_order = heapq.merge(*replayed, key=_time_ms)
        while requests := list(islice(in_order, 10_000)):
            self._lookup.add_ratings(requests)
            for request in requests:
                with suppress(Invalid):  # it was rejected at the time
                    self._take(request, is_restored=True)

    def _to_replay(self, partition: int, start: int, end: int) -> Iterator[Request]:
        """Yields this zone's requests whose effect no decision records."""
        for run in scan(self._log, REQUESTS, partition, start, end, 10_000):
            for one in decoded(run, partition, self._framing.inbound(), skipped=self._ended):
                if one.kind in _REPLAYED_KINDS and self.zone in self._zoning.zones_of(one):
                    yield one


def _earliest(offsets: list[int], positions: Iterable[int]) -> list[int]:
    """Returns each partition's offset, or the first of these positions if that is before it."""
    earliest = list(offsets)
    for partition, offset in map(split_position, positions):
        earliest[partition] = min(earliest[partition], offset)
    return earliest
