"""Follows `requests` and `matches`, to tell tickets' states and servers' matches from memory."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from ..core.errors import Invalid, LadderlogError
from ..core.ids import clean_id
from ..core.matchmaking.matchmaker import MEMORY_MS
from ..core.matchmaking.memory import Recent
from ..core.matchmaking.records import Decision, Request, teams_of, tickets_of
from ..core.times import to_text
from ..log.log import MATCHES, REQUESTS
from ..runtime.deployment import Deployment, now_ms
from ..schemas.matchmaking import decode_decision, decode_request
from .batcher import Batcher
from .tail import Tail

T = TypeVar("T")
MOST = 200_000  # tickets, and records read back at the start
CHARTED = 1000  # of each game's latest matches
POLL_S = 0.02


class KnownTicket(NamedTuple):
    request: int  # its offset
    state: dict[str, Any]
    player_ids: Collection[str]  # none, if it was sent before the hour began
    body: Any = None  # while it waits


class TicketBook:
    """It remembers an hour. Records are read on a thread, and taken in on the event loop."""

    def __init__(self, deployment: Deployment) -> None:
        self._inbound = deployment.inbound
        self.charted: defaultdict[str, deque[dict[str, Any]]] = defaultdict(
            lambda: deque(maxlen=CHARTED)
        )
        self._tickets = Recent[KnownTicket](MEMORY_MS, MOST)  # these by `game:id`
        self._latest = Recent[str](MEMORY_MS, MOST)  # the ticket of each party's first player
        self._playing = Recent[dict[str, Any]](MEMORY_MS, MOST)  # matches that have no result yet
        self._assigned = Recent[deque[str]](MEMORY_MS, MOST)  # their ids, by server
        self._news: dict[str, set[asyncio.Future[None]]] = {}
        self._requests = Tail(deployment.log, REQUESTS, MEMORY_MS, MOST)
        self._matches = Tail(deployment.log, MATCHES, MEMORY_MS, MOST)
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
        """With every request that any process has had acknowledged."""
        await self._batcher.ask(None, to_the_end)
        while self._unread:
            offset, record = self._unread.popleft()
            if isinstance(record, Request):
                self._take_request(record)
            else:
                self._take_decision(offset, record)
        for memory in (self._tickets, self._latest, self._playing, self._assigned):
            memory.forget(now_ms())

    def ticket(self, game: str, ticket_id: str) -> KnownTicket | None:
        return self._tickets.get(f"{game}:{ticket_id}")

    def latest(self, game: str, player_id: str) -> KnownTicket | None:
        return self.ticket(game, self._latest.get(f"{game}:{player_id}") or "")

    def assigned(self, game: str, server_id: str, start: int) -> list[dict[str, Any]]:
        """With their tokens."""
        ids = self._assigned.get(f"{game}:{server_id}") or ()
        matches = (self._playing.get(f"{game}:{match_id}") for match_id in ids)
        return [match for match in matches if match and match["offset"] >= start]

    async def wait(self, game: str, about_id: str, found: Callable[[], T], seconds: float) -> T:
        """Until `found` is true. It is asked again at each news of a ticket or server."""
        key = f"{game}:{about_id}"
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while not found() and loop.time() < deadline:
            woken = loop.create_future()
            self._news.setdefault(key, set()).add(woken)
            try:
                await asyncio.wait([woken], timeout=deadline - loop.time())
            finally:
                self._news[key].discard(woken)
                if not self._news[key]:
                    del self._news[key]
        return found()

    def _read(self, _: None, asked: list[bool]) -> list[None]:
        for run in self._requests.read(to_the_end=any(asked)):
            inbound = self._inbound()
            for value, offset, time_ms in zip(run.values, run.offsets, run.times_ms, strict=True):
                with suppress(LadderlogError):  # it is rejected, or shows once it ends
                    self._unread.append((offset, decode_request(value, offset, time_ms, inbound)))
        for run in self._matches.read(to_the_end=False):
            for offset, value in zip(run.offsets, run.values, strict=True):
                with suppress(Invalid):
                    self._unread.append((offset, decode_decision(value)))
        return [None] * len(asked)

    def _take_request(self, request: Request) -> None:
        game, kind, body, offset, _ = request
        if kind == "release":
            for match_id in body["match_ids"]:
                self._playing.put(f"{game}:{match_id}", {}, now_ms())
        elif kind == "ticket" and body["members"]:
            self._take_ticket(game, offset, body)

    def _take_ticket(self, game: str, offset: int, body: Any) -> None:
        """An id is free again only once its ticket was refused."""
        ticket_id = clean_id(body["ticket_id"])
        known = self.ticket(game, ticket_id)
        if known and (known.state["state"] != "refused" or known.request >= offset):
            return
        player_ids = [clean_id(one["player_id"]) for one in body["members"]]
        self._put(game, ticket_id, KnownTicket(offset, {"state": "waiting"}, player_ids, body))
        earlier = self.latest(game, player_ids[0])
        if not (earlier and earlier.body):
            self._latest.put(f"{game}:{player_ids[0]}", ticket_id, now_ms())

    def _take_decision(self, offset: int, decision: Decision) -> None:
        game, kind, _, body = decision
        if kind == "matched":
            state = self._take_match(offset, decision)
        elif kind == "ended":
            state = {"state": body["state"], "reason": body["reason"]}
        else:
            return
        for one in tickets_of(decision):
            known = self.ticket(game, one["ticket_id"])
            is_sent_again = known is not None and known.request > one["request"]
            if state["state"] == "refused" and is_sent_again:
                continue
            player_ids = known.player_ids if known else ()
            self._put(game, one["ticket_id"], KnownTicket(one["request"], state, player_ids))

    def _take_match(self, offset: int, decision: Decision) -> dict[str, Any]:
        """Returns what its players may know."""
        game, _, at_ms, match = decision
        teams, made_at = teams_of(match), to_text(at_ms)
        told = {name: match[name] for name in ("match_id", "mode", "region")} | {"teams": teams}
        if self._playing.get(f"{game}:{match['match_id']}") is None:
            own = {"match_token": match["token"], "made_at": made_at, "offset": offset}
            self._assign(game, match["server_id"], told | own)
        wait_s = max(one["wait_s"] for one in match["tickets"])
        point = {"at": made_at, "mode": match["mode"], "wait_s": wait_s, "spread": match["spread"]}
        self.charted[game].append(point)
        players = [player_id for team in teams for player_id in team]
        where = {"server": match["server_id"], "address": match["address"]}
        return {"state": "matched", **told, **where, "players": players}

    def _assign(self, game: str, server_id: str, match: dict[str, Any]) -> None:
        key = f"{game}:{server_id}"
        self._playing.put(f"{game}:{match['match_id']}", match, now_ms())
        ids = self._assigned.get(key) or deque()
        while ids and not self._playing.get(f"{game}:{ids[0]}"):
            ids.popleft()
        ids.append(match["match_id"])
        self._assigned.put(key, ids, now_ms())
        self._wake(key)

    def _put(self, game: str, ticket_id: str, ticket: KnownTicket) -> None:
        self._tickets.put(f"{game}:{ticket_id}", ticket, now_ms())
        self._wake(f"{game}:{ticket_id}")

    def _wake(self, key: str) -> None:
        for woken in self._news.get(key, ()):
            if not woken.done():
                woken.set_result(None)
