"""Runs work that loads a whole ladder in other processes, so that `serve` itself stays small."""

import asyncio
import multiprocessing
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any

from ..core.errors import LadderlogError, Unavailable, public_kind
from ..ops.documents import plain
from ..ops.writing.actors import acting_for
from ..runtime.deployment import Deployment, Request
from ..runtime.settings import Settings
from ..runtime.threads import end_with_parent

Work = Callable[[Deployment], Any]  # which can be pickled
IDLE_S = 120  # after which a process ends, and so gives its memory back
PATIENCE_S = 30  # with the flows, when a reply waits for its effect


class WorkerProcess:
    """Runs one job at a time, so that their memory cannot add up. It starts with its first."""

    def __init__(self, settings: Settings, set_up_logging: Callable[[], None]) -> None:
        self._settings, self._set_up_logging = settings, set_up_logging
        self._pool: ProcessPoolExecutor | None = None
        self._turn, self._ending = asyncio.Lock(), list[asyncio.TimerHandle]()

    async def run(self, work: Work, request: Request) -> Any:
        """Returns what the work returns, as plain data."""
        async with self._turn:
            while self._ending:
                self._ending.pop().cancel()
            spawn, loop = multiprocessing.get_context("spawn"), asyncio.get_running_loop()
            self._pool = self._pool or ProcessPoolExecutor(
                1, spawn, _begin, (self._set_up_logging,)
            )
            job = self._settings, work, request, acting_for.get()
            try:
                return await loop.run_in_executor(self._pool, _run, *job)
            except BrokenProcessPool:
                self.close()
                problem = "the process that loads the ladder has died, perhaps for lack of memory"
                raise Unavailable(
                    f"{problem}. The list of changes shows any that was made"
                ) from None
            finally:
                self._ending.append(loop.call_later(IDLE_S, self.close))

    def close(self) -> None:
        if pool := self._pool:
            self._pool = None
            pool.shutdown(wait=False)


def _begin(set_up_logging: Callable[[], None]) -> None:
    set_up_logging()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()


def _run(settings: Settings, work: Work, request: Request, actor: str | None) -> Any:
    deployment = _deployment(settings)
    deployment.request, deployment.patience_s = request, PATIENCE_S
    deployment.reread_rules()  # which may have been applied since the last job
    acting_for.set(actor)
    try:
        return plain(work(deployment))
    except LadderlogError as error:  # not every kind can be pickled
        raise public_kind(error)(str(error), error.field) from None


_deployment = cache(Deployment)
