"""Follows `requests` and `matches`, to tell tickets' states and servers' matches from memory."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from ..core.errors import Invalid, LadderlogError
from ..core.matchmaking.match_states import KnownMatch, MatchStates
from ..core.matchmaking.match_views import match_view, offer_state, ticket_view
from ..core.matchmaking.memory import Recent
from ..core.matchmaking.records import MEMORY_MS, Decision, Request, ended, tickets_of
from ..core.matchmaking.ticket_states import TicketStates
from ..core.times import to_text
from ..log.log import MATCHES, REQUESTS, Topic
from ..runtime.clock import now_ms
from ..runtime.deployment import Deployment
from ..runtime.requests import decoded, ensured_partitions
from ..schemas.matchmaking import decode_decision
from .batcher import Batcher
from .feed import Change, Feed
from .games import GameCatalog
from .tail import Tail

T = TypeVar("T")
MOST = 200_000  # tickets, and records of a partition that are read back at the start
CHARTED = 1000  # of each game's latest matches
POLL_S = 0.02
FEED = ""  # in the place of an id to wait on
UNSENT = -1  # in the place of a request's position


class TicketBook:
    """Index of the last hour's tickets and matches.

    Records are read on a thread, and applied on the event loop.
    """

    def __init__(self, deployment: Deployment, games: GameCatalog) -> None:
        self._deployment, self._games = deployment, games
        self.states, self.offset = TicketStates(MOST), 0  # after the last decision that it has
        self.charted = defaultdict[str, deque[dict[str, Any]]](lambda: deque(maxlen=CHARTED))
        self._matches: dict[str, MatchStates] = {}  # this and the next by game
        self._feeds = defaultdict[str, Feed](Feed)
        # By game and server, each live match and the offset of its latest token.
        self._assigned: dict[tuple[str, str], dict[KnownMatch, int]] = {}
        self._aborted = Recent[deque[tuple[str, int]]](MEMORY_MS, MOST)  # the same, by id
        self._waiters: dict[str, set[asyncio.Future[None]]] = {}
        self._requests, self._counted_s = list[Tail](), 0.0  # one for each partition
        self._decisions = Tail(deployment.log, MATCHES, 0, MEMORY_MS, MOST)
        self._unread: deque[tuple[int, Request | Decision]] = deque()
        self._batcher = Batcher(self._read)

    async def follow(self) -> None:
        while True:
            try:
                await self.catch_up()
                await asyncio.sleep(POLL_S)
            except LadderlogError:
                await asyncio.sleep(1)

    async def catch_up(self, *topics: Topic) -> None:
        """Applies new records, which include all that are now in these topics."""
        await self._batcher.ask(None, topics)
        while self._unread:
            offset, record = self._unread.popleft()
            if not isinstance(record, Request):
                self._take_decision(offset, record)
                self.offset = offset + 1
            elif record.kind == "ticket":
                self.states.open(record, now_ms())
        for memory in (self.states, self._aborted, *self._matches.values()):
            memory.forget(now_ms())

    def matches(self, game: str) -> MatchStates:
        return self._matches.get(game) or self._matches.setdefault(game, MatchStates(game))

    def ticket(self, game: str, ticket_id: str) -> dict[str, Any] | None:
        """Returns what a gateway may know of a ticket, as `replies.Ticket`."""
        known, offer = self.states.get(game, ticket_id), self.matches(game).offers.get(ticket_id)
        blank = {"ticket_id": ticket_id, "match_id": None, "server": None, "players": []}
        if known and isinstance(known.ending, dict):
            return blank | {"state": known.state} | known.ending
        if known and known.ending:
            return blank | {"state": known.state} | ticket_view(known.ending)
        if offer:
            return blank | {"state": offer_state(offer, ticket_id)} | ticket_view(offer)
        return known and blank | {"state": known.state}

    def assigned(self, game: str, server_id: str, start: int) -> list[dict[str, Any]]:
        """Returns a server's live matches that were made or refilled from an offset on."""
        offsets = self._assigned.get((game, server_id), {})
        return [assignment(match, offset) for match, offset in offsets.items() if offset >= start]

    def aborted(self, game: str, server_id: str, start: int) -> dict[str, int]:
        """Returns a server's live matches that were aborted from an offset on, with the offsets."""
        found = self._aborted.get(f"{game}:{server_id}") or ()
        return {match_id: offset for match_id, offset in found if offset >= start}

    def changes(self, game: str, start: int) -> list[Change]:
        return self._feeds[game].page(start, self._decisions.skipped_to)

    async def wait(self, game: str, about_id: str, found: Callable[[], T], seconds: float) -> T:
        """Waits until `found()` is true. It checks at each decision about this id."""
        key = f"{game}:{about_id}"
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while not found() and loop.time() < deadline:
            woken = loop.create_future()
            self._waiters.setdefault(key, set()).add(woken)
            try:
                await asyncio.wait([woken], timeout=deadline - loop.time())
            finally:
                self._waiters[key].discard(woken)
                if not self._waiters[key]:
                    del self._waiters[key]
        return found()

    def _read(self, _: None, asked: list[tuple[Topic, ...]]) -> list[None]:
        log, framing = self._deployment.log, self._deployment.framing
        wanted = {topic for topics in asked for topic in topics}
        if REQUESTS in wanted or time.monotonic() > self._counted_s + 1:
            new = range(len(self._requests), ensured_partitions(log, self._games.in_force.zoning))
            self._requests += [Tail(log, REQUESTS, at, MEMORY_MS, MOST) for at in new]
            self._counted_s = time.monotonic()
        for partition, tail in enumerate(self._requests):
            for run in tail.read(to_the_end=REQUESTS in wanted):
                with suppress(LadderlogError):  # the registry is down; a ticket shows once it ends
                    self._unread += ((0, one) for one in decoded(run, partition, framing.inbound()))
        for run in self._decisions.read(to_the_end=MATCHES in wanted):
            for offset, value in zip(run.offsets, run.values, strict=True):
                with suppress(Invalid):
                    self._unread.append((offset, decode_decision(value)))
        return [None] * len(asked)

    def adopt(self, game: str, match: KnownMatch, decisions: list[Decision]) -> KnownMatch:
        """Follows from now on a match that was made before this process began to read."""
        matches = self.matches(game)
        if match.state == "live" and not matches.get(match.id):
            for decision in decisions:
                matches.apply(decision)
        return matches.get(match.id) or match

    def refuse(self, game: str, ticket_id: str, reason: str) -> None:
        """Notes a ticket that this process has refused, without writing to the log."""
        position = earlier.position if (earlier := self.states.get(game, ticket_id)) else UNSENT
        refusal = ended(game, 0, ticket_id, position, "refused", reason)
        self.states.end(refusal, {"reason": reason}, now_ms())

    def _take_decision(self, offset: int, decision: Decision) -> None:
        _, kind, at_ms, body = decision
        for game in body["released"] if kind == "tick" else [decision.game]:
            if game not in self._games.timelines:  # a refusal of a ticket for an unknown game
                continue
            matches, feed = self.matches(game).apply(decision), self._feeds[game]
            if tickets_of(decision):
                self.states.end(decision, matches[0] if matches else _told_by(body), now_ms())
            why = {"reason": body["reason"]} if kind == "aborted" else {}
            for ticket_id in _tickets_changed(decision, matches):
                unseen = {"ticket_id": ticket_id, "state": "waiting"}
                feed.add(offset, at_ms, "ticket", (self.ticket(game, ticket_id) or unseen) | why)
                self._wake(f"{game}:{ticket_id}")
            for match in matches:
                self._take_match(game, offset, match, is_new_token=kind in ("matched", "refilled"))
                feed.add(offset, at_ms, "match", match_view(match))
            if kind == "locked_out" and body["is_new"]:
                lockout = {"player_id": body["player_id"], "until": to_text(body["until"])}
                feed.add(offset, at_ms, "lockout", lockout)
            if kind == "matched":
                wait_s = max(one["wait_s"] for one in body["tickets"])
                point = {"mode": body["mode"], "wait_s": wait_s, "spread": body["spread"]}
                self.charted[game].append({"at": to_text(at_ms), **point})
            self._wake(f"{game}:{FEED}")

    def _take_match(self, game: str, offset: int, match: KnownMatch, is_new_token: bool) -> None:
        if is_new_token or match.state != "live":
            offsets = self._assigned.pop((game, match.server_id), {})
            if offsets.pop(match, None) is not None and match.state == "aborted":
                key = f"{game}:{match.server_id}"
                aborted = self._aborted.get(key) or deque(maxlen=MOST)
                aborted.append((match.id, offset))
                self._aborted.put(key, aborted, now_ms())
            if is_new_token:
                offsets[match] = offset
            if offsets:
                self._assigned[game, match.server_id] = offsets
        self._wake(f"{game}:{match.server_id}")
        self._wake(f"{game}:{match.id}")

    def _wake(self, key: str) -> None:
        for woken in self._waiters.get(key, ()):
            if not woken.done():
                woken.set_result(None)


def assignment(match: KnownMatch, offset: int | None) -> dict[str, Any]:
    """Returns a match as its server gets it, which is with its token."""
    own = {"match_token": match.record["token"], "made_at": to_text(match.since_ms)}
    return match_view(match) | own | {"offset": offset}


def _told_by(body: Any) -> dict[str, Any]:
    """Returns why a ticket ended, or which match it joined that this process does not know."""
    if "reason" in body:
        return {"reason": body["reason"]}
    return {"match_id": body["match_id"], "server": body["server_id"]}


def _tickets_changed(decision: Decision, matches: list[KnownMatch]) -> list[str]:
    if decision.kind == "accepted":
        return [decision.body["ticket_id"]]
    if decision.kind == "aborted" and not decision.body["was_live"]:
        return decision.body["returned"]
    if decision.kind in ("proposed", "allocating", "aborted"):
        return [ticket_id for match in matches for ticket_id in match.ticket_ids]
    return [one["ticket_id"] for one in tickets_of(decision)]
