"""Follows `requests` and `matches`, to tell tickets' states and servers' matches from memory."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from ..core.errors import Invalid, LadderlogError, Unsafe
from ..core.ids import clean_id
from ..core.matchmaking.matchmaker import MEMORY_MS
from ..core.matchmaking.memory import Recent
from ..core.matchmaking.records import Decision, Request, teams_of, tickets_of
from ..core.times import to_text
from ..flows.deployment import Deployment, now_ms
from ..log.log import MATCHES, REQUESTS, Log, Reader, Records, Topic, require_end
from ..schemas.matchmaking import decode_decision, decode_request
from .batcher import Batcher

T = TypeVar("T")
MOST = 200_000  # tickets, and records read back at the start
CHARTED = 1000  # of each game's latest matches
POLL_S = 0.02


class Ticket(NamedTuple):
    request: int  # its offset
    state: dict[str, Any]
    player_ids: Collection[str]  # none, if it was sent before the hour began
    body: Any = None  # while it waits


class TicketBook:
    """It remembers an hour. Records are read on a thread, and taken in on the event loop."""

    def __init__(self, deployment: Deployment) -> None:
        self._inbound, log = deployment.inbound, deployment.log
        self.charted: defaultdict[str, deque[dict[str, Any]]] = defaultdict(
            lambda: deque(maxlen=CHARTED)
        )
        self._tickets = Recent[Ticket](MEMORY_MS, MOST)  # these by `game:id`
        self._latest = Recent[str](MEMORY_MS, MOST)  # the ticket of each party's first player
        self._playing = Recent[dict[str, Any]](MEMORY_MS, MOST)  # matches that have no result yet
        self._assigned = Recent[deque[str]](MEMORY_MS, MOST)  # their ids, by server
        self._news: dict[str, set[asyncio.Future[None]]] = {}
        self._tails = [_Tail(log, REQUESTS), _Tail(log, MATCHES)]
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

    def ticket(self, game: str, ticket_id: str) -> Ticket | None:
        return self._tickets.get(f"{game}:{ticket_id}")

    def latest(self, game: str, player_id: str) -> Ticket | None:
        return self.ticket(game, self._latest.get(f"{game}:{player_id}") or "")

    def assigned(self, game: str, server_id: str, start: int) -> list[dict[str, Any]]:
        """With their tokens."""
        ids = self._assigned.get(f"{game}:{server_id}") or ()
        matches = (self._playing.get(f"{game}:{match_id}") for match_id in ids)
        return [match for match in matches if match and match["offset"] >= start]

    async def wait(self, game: str, about_id: str, found: Callable[[], T], seconds: float) -> T:
        """Until `found` is true. It is asked again at each news of a ticket or server."""
        key, loop = f"{game}:{about_id}", asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while not found() and loop.time() < deadline:
            self._news.setdefault(key, set()).add(woken := loop.create_future())
            try:
                await asyncio.wait([woken], timeout=deadline - loop.time())
            finally:
                self._news[key].discard(woken)
                if not self._news[key]:
                    del self._news[key]
        return found()

    def _read(self, _: None, asked: list[bool]) -> list[None]:
        requests, matches = self._tails
        for run in requests.read(to_the_end=any(asked)):
            inbound = self._inbound()
            for record in zip(run.values, run.offsets, run.times_ms, strict=True):
                with suppress(LadderlogError):  # it is rejected, or shows once it ends
                    self._unread.append((record[1], decode_request(*record, inbound)))
        for run in matches.read(to_the_end=False):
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
            known = self.ticket(game, ticket_id := clean_id(body["ticket_id"]))
            if not known or (known.state["state"] == "refused" and known.request < offset):
                first_id, *_ = ids = [clean_id(one["player_id"]) for one in body["members"]]
                self._put(game, ticket_id, Ticket(offset, {"state": "waiting"}, ids, body))
                if not ((earlier := self.latest(game, first_id)) and earlier.body):
                    self._latest.put(f"{game}:{first_id}", ticket_id, now_ms())

    def _take_decision(self, offset: int, decision: Decision) -> None:
        game, kind, _, body = decision
        state = self._take_match(offset, decision) if kind == "matched" else None
        for one in tickets_of(decision):
            known = self.ticket(game, one["ticket_id"])
            if state or body["state"] != "refused" or not known or known.request <= one["request"]:
                ending = state or {name: body[name] for name in ("state", "reason")}
                self._put(
                    game,
                    one["ticket_id"],
                    Ticket(one["request"], ending, known.player_ids if known else ()),
                )

    def _take_match(self, offset: int, decision: Decision) -> dict[str, Any]:
        """Returns what its players may know."""
        game, _, at_ms, match = decision
        teams, key = teams_of(match), f"{game}:{match['server_id']}"
        told = {name: match[name] for name in ("match_id", "mode", "region")} | {"teams": teams}
        if self._playing.get(f"{game}:{match['match_id']}") is None:
            own = {"match_token": match["token"], "made_at": to_text(at_ms), "offset": offset}
            self._playing.put(f"{game}:{match['match_id']}", told | own, now_ms())
            ids = self._assigned.get(key) or deque()
            while ids and not self._playing.get(f"{game}:{ids[0]}"):
                ids.popleft()
            ids.append(match["match_id"])
            self._assigned.put(key, ids, now_ms())
            self._wake(key)
        wait_s = max(one["wait_s"] for one in match["tickets"])
        self.charted[game].append(
            {
                "at": to_text(at_ms),
                "mode": match["mode"],
                "wait_s": wait_s,
                "spread": match["spread"],
            }
        )
        players = [player_id for team in teams for player_id in team]
        where = {"server": match["server_id"], "address": match["address"]}
        return {"state": "matched", **told, **where, "players": players}

    def _put(self, game: str, ticket_id: str, ticket: Ticket) -> None:
        self._tickets.put(f"{game}:{ticket_id}", ticket, now_ms())
        self._wake(f"{game}:{ticket_id}")

    def _wake(self, key: str) -> None:
        for woken in self._news.get(key, ()):
            if not woken.done():
                woken.set_result(None)


class _Tail:
    """The last hour of a topic, and then whatever comes. It outlasts the log's failures."""

    def __init__(self, log: Log, topic: Topic) -> None:
        self._log, self._topic = log, topic
        self._reader: Reader | None = None
        self._position: int | None = None

    def read(self, to_the_end: bool) -> Iterator[Records]:
        log, topic = self._log, self._topic
        try:
            if self._position is None:
                log.ensure(topic)
                recent = log.offset_at(topic, 0, now_ms() - MEMORY_MS)
                self._position, to_the_end = max(recent, log.bounds(topic)[1] - MOST), True
            self._reader = self._reader or log.reader(topic, 0, self._position)
            end = log.bounds(topic)[1] if to_the_end else 0
            while True:
                run = self._reader.read(10_000, wait_s=1 if self._position < end else 0)
                if run.end == self._position < end:
                    require_end(log, topic, 0, end)
                self._position = run.end
                yield run
                if run.end >= end:
                    return
        except LadderlogError as error:
            if self._reader:
                self._reader.close()
            self._reader = None
            self._position = None if isinstance(error, Unsafe) else self._position
            raise
