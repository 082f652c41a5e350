"""Follows `requests` and `matches`, to tell tickets' states and servers' matches from memory."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from ..core.errors import Invalid, LadderlogError
from ..core.matchmaking.matchmaker import MEMORY_MS
from ..core.matchmaking.memory import Recent
from ..core.matchmaking.records import Decision, Request, teams_of, tickets_of
from ..core.matchmaking.ticket_states import TicketStates
from ..core.times import to_text
from ..log.log import MATCHES, REQUESTS
from ..runtime.clock import now_ms
from ..runtime.deployment import Deployment
from ..runtime.requests import decoded, ensured_partitions
from ..schemas.matchmaking import decode_decision
from .batcher import Batcher
from .games import GameCatalog
from .tail import Tail

T = TypeVar("T")
MOST = 200_000  # tickets, and records of a partition that are read back at the start
CHARTED = 1000  # of each game's latest matches
POLL_S = 0.02


class TicketBook:
    """Index of the last hour's tickets and matches.

    Records are read on a thread, and applied on the event loop.
    """

    def __init__(self, deployment: Deployment, games: GameCatalog) -> None:
        self._deployment, self._games = deployment, games
        self.states = TicketStates(MOST)
        self.charted = defaultdict[str, deque[dict[str, Any]]](lambda: deque(maxlen=CHARTED))
        self._playing = Recent[dict[str, Any]](MEMORY_MS, MOST)  # matches without a result, by id
        self._assigned = Recent[deque[str]](MEMORY_MS, MOST)  # their ids, by server
        self._waiters: dict[str, set[asyncio.Future[None]]] = {}
        self._requests, self._counted_s = list[Tail](), 0.0  # one for each partition
        self._matches = Tail(deployment.log, MATCHES, 0, MEMORY_MS, MOST)
        self._unread: deque[tuple[int, Request | Decision]] = deque()
        self._batcher = Batcher(self._read)

    async def follow(self) -> None:
        while True:
            try:
                await self.catch_up(to_the_end=False)
                await asyncio.sleep(POLL_S)
            except LadderlogError:
                await asyncio.sleep(1)

    async def catch_up(self, to_the_end: bool = True) -> None:
        """Applies new records. With `to_the_end`, they include every request now in the log."""
        await self._batcher.ask(None, to_the_end)
        while self._unread:
            offset, record = self._unread.popleft()
            if isinstance(record, Request):
                self._take_request(record)
            else:
                self.take_decision(offset, record)
        for memory in (self.states, self._playing, self._assigned):
            memory.forget(now_ms())

    def assigned(self, game: str, server_id: str, start: int) -> list[dict[str, Any]]:
        """Returns a server's matches that have no result yet, with their tokens."""
        ids = self._assigned.get(f"{game}:{server_id}") or ()
        matches = (self._playing.get(f"{game}:{match_id}") for match_id in ids)
        return [match for match in matches if match and match["offset"] >= start]

    async def wait(self, game: str, about_id: str, found: Callable[[], T], seconds: float) -> T:
        """Waits until `found()` is true. It checks at each decision on this ticket or server."""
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

    def _read(self, _: None, asked: list[bool]) -> list[None]:
        log, framing = self._deployment.log, self._deployment.framing
        if any(asked) or time.monotonic() > self._counted_s + 1:
            new = range(len(self._requests), ensured_partitions(log, self._games.in_force.zoning))
            self._requests += [Tail(log, REQUESTS, at, MEMORY_MS, MOST) for at in new]
            self._counted_s = time.monotonic()
        for partition, tail in enumerate(self._requests):
            for run in tail.read(to_the_end=any(asked)):
                with suppress(LadderlogError):  # the registry is down; a ticket shows once it ends
                    self._unread += ((0, one) for one in decoded(run, partition, framing.inbound()))
        for run in self._matches.read(to_the_end=False):
            for offset, value in zip(run.offsets, run.values, strict=True):
                with suppress(Invalid):
                    self._unread.append((offset, decode_decision(value)))
        return [None] * len(asked)

    def _take_request(self, request: Request) -> None:
        if request.kind == "release":
            for match_id in request.body["match_ids"]:
                self._playing.put(f"{request.game}:{match_id}", {}, now_ms())
        elif request.kind == "ticket":
            self.states.open(request, now_ms())

    def take_decision(self, offset: int, decision: Decision) -> None:
        if decision.kind == "matched":
            self.states.end(decision, self._take_match(offset, decision), now_ms())
        elif decision.kind == "ended":
            self.states.end(decision, {"reason": decision.body["reason"]}, now_ms())
        for one in tickets_of(decision):
            self._wake(f"{decision.game}:{one['ticket_id']}")

    def _take_match(self, offset: int, decision: Decision) -> dict[str, Any]:
        """Notes a match, and returns what its players may know of it."""
        game, match = decision.game, decision.body
        teams, made_at = teams_of(match), to_text(decision.at)
        public = {name: match[name] for name in ("match_id", "mode", "region")} | {"teams": teams}
        if self._playing.get(f"{game}:{match['match_id']}") is None:
            own = {"match_token": match["token"], "made_at": made_at, "offset": offset}
            self._assign(game, match["server_id"], public | own)
        wait_s = max(one["wait_s"] for one in match["tickets"])
        point = {"at": made_at, "mode": match["mode"], "wait_s": wait_s, "spread": match["spread"]}
        self.charted[game].append(point)
        players = [player_id for team in teams for player_id in team]
        where = {"server": match["server_id"], "address": match["address"]}
        return {**public, **where, "players": players}

    def _assign(self, game: str, server_id: str, match: dict[str, Any]) -> None:
        key = f"{game}:{server_id}"
        self._playing.put(f"{game}:{match['match_id']}", match, now_ms())
        ids = self._assigned.get(key) or deque()
        while ids and not self._playing.get(f"{game}:{ids[0]}"):
            ids.popleft()
        ids.append(match["match_id"])
        self._assigned.put(key, ids, now_ms())
        self._wake(key)

    def _wake(self, key: str) -> None:
        for woken in self._waiters.get(key, ()):
            if not woken.done():
                woken.set_result(None)
