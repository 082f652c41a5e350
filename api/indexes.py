"""Reads each game's history index, once that has all that the boards show."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import polars as pl

from ..core.errors import NotFound, Unavailable
from ..flows.ladder.indexer import BEAT_S
from ..ops.indexing import update_index
from ..runtime.deployment import Request
from ..sinks.index.reader import IndexReader
from ..sinks.store import Store, shown_offset
from .games import GameCatalog
from .reads import age_s
from .workers import WorkerProcess

T = TypeVar("T")
WAIT_S, POLL_S = 3, 0.05  # for a flow to bring its index up to date
ATTEMPTS = 5  # of a read whose files are replaced under it


class Shown(NamedTuple):
    """Says how far a game's boards are."""

    offset: int = 0
    as_of_s: float | None = None


class Indexes:
    """Each game's questions take turns on a thread of its own."""

    def __init__(self, games: GameCatalog, store: Store, worker: WorkerProcess) -> None:
        self._games, self._store, self._worker = games, store, worker
        self._readers: dict[str, IndexReader] = {}
        self._lanes = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(1, "index"))

    async def ask(
        self, game: str, question: Callable[[IndexReader], T]
    ) -> tuple[T, dict[str, Any]]:
        """Returns the answer, and the `offset` and `age_s` of the index that gave it."""
        on_lane = partial(asyncio.get_running_loop().run_in_executor, self._lanes[game])
        shown, deadline = await asyncio.to_thread(self._shown, game), time.monotonic() + WAIT_S
        while (manifest := (await on_lane(self._reader, game)).manifest).offset < max(
            shown.offset, 1
        ):
            if time.monotonic() > deadline:
                break
            if time.time() - manifest.followed_s < 3 * BEAT_S:
                await asyncio.sleep(POLL_S)
            else:
                await self._worker.run(partial(update_index, game=game), Request())
                deadline = 0
        return await on_lane(self._answer, game, question, shown)

    def _shown(self, game: str) -> Shown:
        with suppress(Unavailable):
            as_of_s = self._store.confirmed(game)
            return Shown(shown_offset(self._store, self._store.catalog(game)), as_of_s)
        return Shown()

    def _reader(self, game: str) -> IndexReader:
        if game not in self._games.index_files and not self._games.log_failure:
            self._games.refresh()  # it may have only just begun
        if not (files := self._games.index_files.get(game)):
            raise self._games.log_failure or NotFound(f"{game} has no results yet", "game")
        reader = self._readers.get(game)
        if not reader or (reader.files.where, reader.files.stamp) != (files.where, files.stamp):
            reader = self._readers[game] = IndexReader(files)
        reader.refresh()
        return reader

    def _answer(
        self, game: str, question: Callable[[IndexReader], T], shown: Shown
    ) -> tuple[T, dict[str, Any]]:
        reader, problem = self._readers[game], "it has not been written yet"
        for _ in range(ATTEMPTS if reader.manifest.offset else 0):
            try:
                found, manifest = question(reader), reader.manifest
            except (Unavailable, OSError, pl.exceptions.PolarsError) as error:
                problem = str(error)
                if not reader.refresh():
                    break
            else:
                times_s = manifest.as_of_s, shown.as_of_s if manifest.offset >= shown.offset else 0
                as_of_s = max(filter(None, times_s), default=None)
                return found, {"offset": manifest.offset, "age_s": age_s(as_of_s)}
        raise Unavailable(f"the history index in {reader.files} cannot be read: {problem}")
