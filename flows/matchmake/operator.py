"""The live matchmaker: what it has read, and what it has to commit."""

import gc
import logging
from bisect import bisect_left
from typing import NamedTuple

from ...core.entries import Origin
from ...core.errors import Invalid
from ...core.ids import without_ids
from ...core.matchmaking.matches import Matches
from ...core.matchmaking.outlook import outlook
from ...core.matchmaking.records import Decision, Request
from ...core.matchmaking.zone import Zone
from ...log.bookmarks import REQUESTS_MARK, Bookmarks
from ...log.log import FORECASTS, MATCHES, REJECTS, REQUESTS, Record, Records
from ...runtime import metrics
from ...runtime.deployment import Deployment, now_ms
from ...runtime.rejecting import reject
from ...schemas.matchmaking import decode_request
from .decisions import decision_records, forecast_record
from .lookup import Lookup
from .restore import restore

logger = logging.getLogger("ladderlog")

FORECAST_EVERY_MS = 5_000
SAMPLED_TICKETS = 200  # of a mode in a tick, for the histograms


class Commit(NamedTuple):
    decisions: list[Record]
    rejects: list[Record]
    forecasts: list[Record]
    read: int


def collect_garbage() -> None:
    """Only among what is new. Python's own way would walk through every ticket."""
    gc.collect(0)
    gc.freeze()


class Operator:
    """Holds the matchmakers of all games, feeds them requests, and commits their decisions."""

    def __init__(self, deployment: Deployment, is_read_only: bool = False) -> None:
        self._deployment, self._log = deployment, (log := deployment.log)
        # 1. Fence the matchmaker before this one. 2. Only then read what it committed.
        self._writer = None if is_read_only else log.sole_writer(MATCHES)
        self.zone = Zone(deployment.matched_games, lambda claims: deployment.keyring.sign(claims))
        self._lookup, self._bookmarks = Lookup(deployment), Bookmarks(log)
        self._restrict(now_ms())
        self.read, self.time_ms = restore(deployment, self.zone, self._lookup)
        info = log.describe(REQUESTS)
        assert info is not None
        self._info, self._committed, self._forecast_ms = info, self.read, 0
        self._rejects: list[Record] = []

    def receive(self, records: Records) -> None:
        requests: list[Request] = []
        inbound = self._deployment.inbound()
        for value, offset, time_ms in zip(
            records.values, records.offsets, records.times_ms, strict=True
        ):
            try:
                requests.append(decode_request(value, offset, time_ms, inbound))
            except Invalid as error:
                self._reject(records, offset, error)
        self._lookup.fill(requests)
        for request in requests:
            try:
                self.zone.receive(request)
            except Invalid as error:
                self._reject(records, request.offset, error)
        self.read, self.time_ms = records.end, max([self.time_ms, *records.times_ms])

    def catch_up(self) -> Commit:
        """In a long backlog: end what ran out meanwhile, but match no one ahead of a cancel."""
        self.time_ms += 1
        for matchmaker in self.zone.matchmakers.values():
            matchmaker.expire(self.time_ms)
        return self._commit([])

    @metrics.TICK_S.time()
    def tick(self, began_ms: int) -> Commit:
        self.time_ms = max(began_ms, self.time_ms + 1)
        self._restrict(self.time_ms)
        for matchmaker in self.zone.matchmakers.values():
            matchmaker.tick(self.time_ms)
        commit = self._commit(self._forecasts())
        collect_garbage()
        return commit

    def write(self, commit: Commit) -> None:
        """If it raises, this operator is ahead of the log, and must not be used again."""
        assert self._writer is not None
        self._log.append(REJECTS, commit.rejects)
        metrics.REJECTED.labels(REQUESTS.name).inc(len(commit.rejects))
        if commit.decisions:
            self._writer.commit(commit.decisions)
            self._bookmarks.set(REQUESTS_MARK, self._info, commit.read)
        self._log.append(FORECASTS, commit.forecasts)

    def _restrict(self, time_ms: int) -> None:
        for game, matchmaker in self.zone.matchmakers.items():
            if (restrictions := self._lookup.restrictions(game)) is not None:
                matchmaker.restrict(restrictions, time_ms)

    def _forecasts(self) -> list[Record]:
        if self.time_ms < self._forecast_ms:
            return []
        self._forecast_ms = self.time_ms + FORECAST_EVERY_MS
        return [
            forecast_record(self._log.sizes, outlook(matchmaker, self.time_ms))
            for matchmaker in self.zone.matchmakers.values()
        ]

    def _commit(self, forecasts: list[Record]) -> Commit:
        decisions: list[Record] = []
        if self.zone.has_news() or self.read > self._committed:
            for decided in self.zone.take(self._info.id, self.read, self.time_ms):
                _count(decided)
                records = decision_records(self._log.sizes, self.zone, decided)
                framed = self._deployment.outbound
                decisions += [(key, framed(MATCHES, value or b"")) for key, value in records]
        commit = Commit(decisions, self._rejects, forecasts, self.read)
        self._rejects, self._committed = [], self.read
        return commit

    def _reject(self, records: Records, offset: int, error: Invalid) -> None:
        if not self._rejects:
            logger.warning("a request went to rejects: %s", without_ids(str(error)))
        origin = Origin(topic=REQUESTS.name, partition=0, offset=offset)
        at = bisect_left(records.offsets, offset)
        record = records.keys[at], records.values[at]
        self._rejects.append(reject(self._log, origin, record, error, now_ms()))


def _count(decided: Decision | Matches) -> None:
    if isinstance(decided, Matches):
        tickets = decided.tickets
        metrics.TICKETS.labels("matched").inc(len(tickets["wait_s"]))
        sample = slice(None, None, len(tickets["wait_s"]) // SAMPLED_TICKETS + 1)
        for histogram, name in [(metrics.WAIT_S, "wait_s"), (metrics.WINDOW, "window")]:
            for value in tickets[name][sample].tolist():
                histogram.labels(decided.game, decided.mode).observe(value)
    elif decided.kind == "ended":
        metrics.TICKETS.labels(decided.body["state"]).inc()
