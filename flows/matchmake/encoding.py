"""Turns what a zone has decided into records that fit their topics."""

import logging
from collections import defaultdict
from functools import partial
from typing import Any

from ...core.entries import MATCHMAKER, Command
from ...core.errors import TooLarge
from ...core.matchmaking.records import Decision, state_after, tickets_of
from ...core.matchmaking.zones import Zone
from ...log.bookmarks import ZoneProgress
from ...log.log import FORECASTS, MATCHES, Record
from ...log.sizes import Sizes, record_bytes
from ...runtime import metrics
from ...schemas.matchmaking import OUTLOOK, encode_decision
from ...schemas.records import encode_command
from .zone_state import ZoneState

logger = logging.getLogger("ladderlog")

SAMPLED_TICKETS = 200  # of a tick, at most, for the histograms


class Encoder:
    """Encodes each decision of a zone's matchmaker as it is made, and counts it."""

    def __init__(self, sizes: Sizes, state: ZoneState) -> None:
        self.records: list[Record] = []
        self.voids = list(map(void_record, state.unvoided))
        self._sizes, self._zone, self._matchmaker = sizes, state.zone, state.matchmaker
        self._outbox, self._progress = state.matchmaker.outbox, state.initial
        self._room, self._ended = sizes.room(MATCHES), defaultdict[str, int](int)
        self._step = 0  # between the sampled matches of a tick
        self._outbox.decide = self._add
        for decision in self._outbox.decided:  # while it was being restored
            self._add(decision)

    def take(self, progress: ZoneProgress, at_ms: int) -> list[Record]:
        """Returns the decisions since the last call, and then at least one tick."""
        self._progress, outbox = progress, self._outbox
        if outbox.released:
            self._add_released(at_ms)
        tick = partial(self._tick, at_ms)
        ticks = self._sizes.split(MATCHES, outbox.repeats, lambda part: tick(repeats=part))
        records, self.records, self._step, outbox.repeats = self.records, [], 0, []
        for state, tickets in self._ended.items():
            metrics.TICKETS.labels(state).inc(tickets)
        self._ended.clear()
        return records + ticks

    def _add_released(self, at_ms: int) -> None:
        """Lists the matches that have ended since the last decision, so as to keep the order."""
        game, tick = self._outbox.game, partial(self._tick, at_ms)
        released, self._outbox.released = self._outbox.released, []
        self.records += self._sizes.split(MATCHES, released, lambda it: tick(released={game: it}))

    def _tick(self, at_ms: int, **fields: Any) -> Record:
        progress = self._progress
        place = {"read": progress.read[0], "resume": progress.resume[0], "since": progress.since_ms}
        blank = place | {"requests_id": progress.requests_id, "repeats": [], "released": {}}
        return self._zone.key, encode_decision(Decision("", "tick", at_ms, blank | fields))

    def _add(self, decision: Decision) -> None:
        """Raises `TooLarge` for a match that does not fit."""
        if self._outbox.released:
            self._add_released(decision.at)
        key = self._zone.key if decision.game == self._zone.game else decision.game.encode()
        value = encode_decision(decision)
        if len(key) + len(value) > self._room:
            self._require_room(decision.game, len(key) + len(value))
        if decision.kind == "matched":
            self._step = self._step or len(self._matchmaker.waiting) // SAMPLED_TICKETS + 1
            if not len(self.records) % self._step:
                _sample(decision)
        elif decision.kind == "aborted" and decision.body["was_live"]:
            self.voids.append(void_record(decision))
        if tickets := tickets_of(decision):
            self._ended[state_after(decision)] += len(tickets)
        self.records.append((key, value))

    def _require_room(self, game: str, size: int) -> None:
        try:
            self._sizes.require(MATCHES, size)
        except TooLarge as error:
            logger.warning("%s: a match is called off: %s", game, error)
            raise


def void_record(abort: Decision) -> Record:
    """Returns the command that keeps an aborted match out of the ratings. A repeat counts once."""
    game, match_id = abort.game, abort.body["match_id"]
    void, why = {"match_id": match_id, "after": abort.body["after"]}, abort.body["reason"]
    command = Command(game, "void", void, f"abort {match_id}", None, MATCHMAKER, f"aborted: {why}")
    return game.encode(), encode_command(command)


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
