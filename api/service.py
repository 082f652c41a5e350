"""The parts that the routes share."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from typing import Any, TypeVar

from ..core.errors import LadderlogError, NotFound, TooLarge, Unavailable
from ..core.matchmaking import records
from ..log.log import ledger
from ..ops.encoding import encode_request
from ..ops.moderation.profiles import ProfileWriter
from ..ops.writing.settle import settle
from ..runtime.deployment import Deployment, Request
from ..runtime.requests import append_requests
from .batcher import Batcher
from .errors import blaming
from .games import GameCatalog
from .indexes import Indexes
from .intake import ResultIntake
from .names import ProfileNames
from .rate_limits import PerMinute, RateLimits
from .reads import Reads
from .tickets import TicketBook
from .workers import PATIENCE_S, Work, WorkerProcess

T = TypeVar("T")
DECISION_WAIT_S = 5  # for the matchmaker to answer a request
REFRESH_S = 1


class Service:
    def __init__(
        self,
        deployment: Deployment,
        per_minute: PerMinute,
        set_up_logging: Callable[[], None] = logging.basicConfig,
    ) -> None:
        deployment.patience_s = PATIENCE_S
        self.deployment = deployment
        self.games = GameCatalog(deployment)
        self.rate_limits = RateLimits(deployment.readers_store, per_minute)
        self.reads = Reads(deployment.readers_store, self.rate_limits)
        self.tickets = TicketBook(deployment, self.games)
        self.profiles = ProfileWriter(deployment)
        self.names = ProfileNames(deployment)
        self._changes = WorkerProcess(deployment.settings, set_up_logging)
        self._questions = WorkerProcess(deployment.settings, set_up_logging)
        self.indexes = Indexes(self.games, deployment.readers_store, self._questions)
        self.results = ResultIntake(deployment, self.games, self.rate_limits)
        self._requests = Batcher(self._write_requests)
        self._settles = Batcher(self._settle)
        self._lanes = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(1, "api"))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.to_thread(self.games.refresh)
        tasks = [asyncio.create_task(self._refresh()), asyncio.create_task(self._follow_tickets())]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            self._changes.close()
            self._questions.close()

    def matched_game(self, game: str | None) -> str:
        game = self.games.named(game)
        if game not in self.games.in_force.with_matchmaking:
            raise NotFound(
                f"no mode of {game} has `teams` or `sides`, so it has no matchmaking", "game"
            )
        return game

    async def request(self, game: str, kind: records.RequestKind, body: Any) -> None:
        """Appends a request for its zone, and returns once it is in the log."""
        request = records.Request(game, kind, body, value=encode_request(game, kind, body))
        self.require_log()
        if refusal := await self._requests.ask(None, request):
            raise refusal

    async def settle(self, game: str) -> bool:
        """Waits until a game's boards show all that is in the log. Returns False on a time-out."""
        return await self._settles.ask(game, None)

    async def job(self, lane: str, work: Callable[[], T], blame: str | None = None) -> T:
        """Runs slow work on a lane's thread. Its jobs take turns, so their memory cannot add up.

        `blame` is the field of the request to name in an error that names none.
        """
        with blaming(blame):
            return await asyncio.wrap_future(self._lanes[lane].submit(copy_context().run, work))

    async def ask_ladder(self, work: Work, blame: str) -> Any:
        """Answers a question that takes a whole ladder."""
        self.require_log()
        with blaming(blame):
            return await self._questions.run(work, Request())

    async def change(self, work: Work, request: Request, blame: str) -> Any:
        """Previews or makes a change. It never waits behind a question."""
        self.require_log()
        with blaming(blame):
            done = await self._changes.run(work, request)
        self.reads.forget()
        return done

    def require_store(self) -> None:
        """Tests readiness. It asks only the store, so that reads outlast an outage of the log."""
        self.deployment.readers_store.catalog("")

    def require_log(self) -> None:
        """Raises at once if the log is down, so that a write does not wait for its time-out."""
        if isinstance(self.games.log_failure, Unavailable):
            raise Unavailable(str(self.games.log_failure))

    def _write_requests(self, _: None, requests: list[records.Request]) -> list[TooLarge | None]:
        """Writes requests together. One that is too large is refused alone."""
        try:
            append_requests(self.deployment.log, self.games.in_force.zoning, requests)
        except TooLarge as error:  # nothing has been written
            if len(requests) == 1:
                return [error]
            return [self._write_requests(None, [one])[0] for one in requests]
        return [None] * len(requests)

    def _settle(self, game: str, asked: list[None]) -> list[bool]:
        with suppress(LadderlogError):  # it is in the log, for a host that can validate it
            settle(self.deployment, only=[*self.games.in_force.inputs, ledger(game)])
            return [True] * len(asked)
        return [False] * len(asked)

    async def _follow_tickets(self) -> None:
        while not self.games.in_force.with_matchmaking:
            await asyncio.sleep(REFRESH_S)
        await self.tickets.follow()

    async def _refresh(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_S)
            await asyncio.to_thread(self.games.refresh)
