"""The parts that the routes share."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from fastapi import Request, Response

from ..core.errors import LadderlogError, NotFound, TooLarge, Unavailable
from ..core.ladder.ladder import Ladder
from ..log.log import Record, Topic, ledger
from ..ops.documents import plain, to_json
from ..ops.moderation.profiles import ProfileWriter
from ..ops.writing.settle import settle
from ..runtime.deployment import Deployment
from ..runtime.inputs import input_topics
from .batcher import Batcher
from .games import Games
from .rate_limits import PerMinute, RateLimits
from .reads import Reads
from .tickets import TicketBook

T = TypeVar("T")
PATIENCE_S = 30  # with the flows, when a reply waits for its effect
REFRESH_S = 1


class Service:
    def __init__(self, deployment: Deployment, per_minute: PerMinute) -> None:
        deployment.patience_s = PATIENCE_S
        self.deployment = deployment
        self.games = Games(deployment)
        self.rate_limits = RateLimits(deployment.readers_store, per_minute)
        self.reads = Reads(deployment.readers_store, self.rate_limits)
        self.tickets = TicketBook(deployment)
        self.profiles = ProfileWriter(deployment)
        self._appends = Batcher(self._append)
        self._settles = Batcher(self._settle)
        self._jobs = Batcher(_in_turn)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.to_thread(self.games.refresh)
        tasks = [asyncio.create_task(self._refresh()), asyncio.create_task(self._follow_tickets())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    def matched_game(self, game: str | None) -> str:
        game = self.games.named(game)
        if game not in self.deployment.matched_games:
            raise NotFound(f"no mode of {game} has `teams`, so it has no matchmaking", "game")
        return game

    async def append(self, topic: Topic, key: str, value: bytes) -> None:
        """Returns once it is in the log."""
        self.require_log()
        if refusal := await self._appends.ask(topic, (key.encode(), value)):
            raise refusal

    async def settle(self, game: str) -> bool:
        """Whether all that is in the log for a game now could be read within our patience."""
        return await self._settles.ask(game, None)

    async def job(self, lane: str, work: Callable[[], T]) -> T:
        """For slow work. That of one lane takes turns, so that its memory does not add up."""
        value, error = await self._jobs.ask(lane, partial(copy_context().run, work))
        if error:
            raise error
        return value

    async def ask_ladder(self, game: str, question: Callable[[Ladder], T]) -> T:
        """Questions about one game take turns, since they share its ladder."""
        return await self.job(f"ladder {game}", lambda: question(self.games.ladder(game)))

    def require_store(self) -> None:
        """It is ready while it can read, so that an outage of the log takes no process away."""
        self.deployment.readers_store.catalog("")

    def require_log(self) -> None:
        """Fails at once, where a write would wait for its time-out."""
        if isinstance(self.games.log_failure, Unavailable):
            raise Unavailable(str(self.games.log_failure))

    def _append(self, topic: Topic, records: list[Record]) -> list[TooLarge | None]:
        """One that is too large is refused alone."""
        try:
            self.deployment.append(topic, records)
        except TooLarge as error:  # nothing has been written
            return [self._append(topic, [one])[0] for one in records] if records[1:] else [error]
        return [None] * len(records)

    def _settle(self, game: str, asked: list[None]) -> list[bool]:
        with suppress(LadderlogError):  # it is in the log, for a host that can validate it
            settle(self.deployment, only=[*input_topics(self.deployment), ledger(game)])
            return [True] * len(asked)
        return [False] * len(asked)

    async def _follow_tickets(self) -> None:
        while not self.deployment.matched_games:
            await asyncio.sleep(REFRESH_S)
        await self.tickets.follow()

    async def _refresh(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_S)
            await asyncio.to_thread(self.games.refresh)


def service_of(request: Request) -> Service:
    return request.scope["app"].state.service


def answer(document: Any) -> Response:
    return Response(to_json(plain(document)), media_type="application/json")


def _in_turn(_: str, jobs: list[Callable[[], Any]]) -> list[tuple[Any, Exception | None]]:
    outcomes = []
    for work in jobs:
        try:
            outcomes.append((work(), None))
        except Exception as error:
            outcomes.append((None, error))
    return outcomes
