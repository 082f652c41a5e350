"""Turns what a zone has decided into records that fit their topics."""

import logging
from collections import defaultdict
from functools import partial
from typing import Any

from ...core.errors import TooLarge
from ...core.matchmaking.matchmaker import Matchmaker
from ...core.matchmaking.records import Decision, state_after, tickets_of
from ...core.matchmaking.zones import Zone
from ...log.bookmarks import ZoneProgress
from ...log.log import FORECASTS, MATCHES, Record
from ...log.sizes import Sizes, record_bytes
from ...runtime import metrics
from ...schemas.matchmaking import OUTLOOK, encode_decision

logger = logging.getLogger("ladderlog")

SAMPLED_TICKETS = 200  # of a tick, at most, for the histograms


class Encoder:
    """Encodes each decision of a zone's matchmaker as it is made, and counts it."""

    def __init__(self, sizes: Sizes, zone: Zone, matchmaker: Matchmaker) -> None:
        self.records: list[Record] = []
        self._sizes, self._zone, self._matchmaker = sizes, zone, matchmaker
        self._room, self._ended = sizes.room(MATCHES), defaultdict[str, int](int)
        self._step = 0  # between the sampled matches of a tick
        matchmaker.decide = self._add
        for decision in matchmaker.decided:  # while it was being restored
            self._add(decision)

    def take(self, progress: ZoneProgress, at_ms: int) -> list[Record]:
        """Returns the decisions since the last call, and then at least one tick."""
        records, self.records, self._step = self.records, [], 0
        for state, tickets in self._ended.items():
            metrics.TICKETS.labels(state).inc(tickets)
        self._ended.clear()
        return records + self._ticks(progress, at_ms)

    def _add(self, decision: Decision) -> None:
        """A match that does not fit is called off, and its tickets are told why."""
        key = self._zone.key if decision.game == self._zone.game else decision.game.encode()
        value = encode_decision(decision)
        try:
            if len(key) + len(value) > self._room:
                self._sizes.require(MATCHES, len(key) + len(value))
        except TooLarge as error:
            logger.warning("%s: a match is called off: %s", decision.game, error)
            self._matchmaker.call_off(decision, f"its match could not be announced: {error}")
            return
        if decision.kind == "matched":
            self._step = self._step or len(self._matchmaker.tickets) // SAMPLED_TICKETS + 1
            if not len(self.records) % self._step:
                _sample(decision)
        if tickets := tickets_of(decision):
            self._ended[state_after(decision)] += len(tickets)
        self.records.append((key, value))

    def _ticks(self, progress: ZoneProgress, at_ms: int) -> list[Record]:
        """Takes the repeats and the releases, in as many ticks as they need."""
        place = {"read": progress.read[0], "resume": progress.resume[0], "since": progress.since_ms}
        blank = place | {"requests_id": progress.requests_id, "repeats": [], "released": {}}

        def tick(**fields: Any) -> Record:
            return self._zone.key, encode_decision(Decision("", "tick", at_ms, blank | fields))

        matchmaker, split = self._matchmaker, partial(self._sizes.split, MATCHES)
        repeats, released = matchmaker.repeats, matchmaker.released
        matchmaker.repeats, matchmaker.released = [], []
        records = split(repeats, lambda part: tick(repeats=part)) if repeats else []
        if released:
            records += split(released, lambda part: tick(released={matchmaker.game: part}))
        return records or [tick()]


def _sample(match: Decision) -> None:
    for histogram, name in [(metrics.WAIT_S, "wait_s"), (metrics.WINDOW, "window")]:
        observe = histogram.labels(match.game, match.body["mode"]).observe
        for ticket in match.body["tickets"]:
            observe(ticket[name])


def forecast_record(sizes: Sizes, zone: Zone, outlook: dict[str, Any]) -> Record:
    """Cuts the list of servers until the record fits, and then that of queues."""
    while record_bytes(record := (zone.key, OUTLOOK.encode(outlook))) > sizes.room(FORECASTS):
        listed = "servers" if outlook["servers"] else "queues"
        outlook = outlook | {listed: outlook[listed][: len(outlook[listed]) * 3 // 4]}
    return record
