"""The operator of `ladder`: it keeps one game's ladder, and keeps its failures from the others."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from polars.exceptions import PanicException

from ...core.errors import LadderlogError, Unavailable, Unsafe
from ...log.log import BOOKMARKS
from ...runtime.troubles import described, note_trouble
from ...runtime.worker import Operator, Worker
from .live import LiveLadder
from .source import LedgerBatch

logger = logging.getLogger("ladderlog")

LONGEST_PAUSE_S = 30  # between attempts, unless one takes more than a tenth of that


class Folded(NamedTuple):
    """Lends a game's ladder, as it is at an offset, to the steps after the fold."""

    fold: "Fold"
    offset: int


class Fold(Operator[LedgerBatch, Folded]):
    """After a failure it notes the trouble, pauses, and starts again from a checkpoint."""

    def __init__(self, worker: Worker, game: str) -> None:
        self.live: LiveLadder | None = None
        self.failure: BaseException | None = None  # unless it has published since
        self._worker, self._game = worker, game
        self._has_caught_up, self._pause_s, self._retry_s = False, 0.0, 0.0
        self._began_s: float | None = None  # of this attempt, until it has published

    def process(self, values: Iterable[LedgerBatch]) -> Iterator[Folded]:
        """Passes on only what has caught up, so that a backlog is published once, at its end."""
        self._has_caught_up = False
        for item in values:
            if time.monotonic() >= self._retry_s:
                with self.isolated():
                    self._apply(item)
        if self._has_caught_up and self.live:
            yield Folded(self, self.live.ladder.offset)

    def finish(self) -> list[Folded]:
        """Passes the ladder on once more, if an archive was left for later."""
        live = self.live
        return [Folded(self, live.ladder.offset)] if live and live.await_archive() else []

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Stops this game, and no other, if the block fails."""
        try:
            yield
        except (Exception, PanicException) as failure:
            self._fail(failure)

    def note_success(self) -> None:
        if self.failure:
            logger.info("%s: its ladder goes on", self._game)
        self.failure, self._pause_s, self._began_s = None, 0, None
        self._note(None)

    def _apply(self, item: LedgerBatch) -> None:
        if isinstance(batch := item.batch, BaseException):
            raise batch
        if self.live is None:
            self._began_s = time.monotonic()
            worker = self._worker
            self.live = LiveLadder(
                worker.deployment, worker.rulebook, self._game, worker.until_idle
            )
        ladder = self.live.ladder
        if item.entries and batch.start == ladder.offset:
            ladder.apply(item.entries)
        else:
            self._worker.deployment.ledgers.advance(self._game, ladder, batch.records.end)
        if batch.watermark_s is not None:
            self.live.watermark_s, self._has_caught_up = batch.watermark_s, True

    def _fail(self, failure: BaseException) -> None:
        """Raises, and so ends the flow, if the log or the store fails every game alike."""
        self._worker.log.bounds(BOOKMARKS)
        self._worker.deployment.store.check()
        logger.debug("%s failed", self._game, exc_info=failure)
        self.live, self.failure = None, _named(self._game, failure.with_traceback(None))
        self._note(described(failure))
        # Games share a worker, so one that fails slowly is tried seldom.
        took_s = time.monotonic() - (self._began_s or time.monotonic())
        self._pause_s, self._began_s = min(2 * self._pause_s or 1, LONGEST_PAUSE_S), None
        pause_s = max(self._pause_s, 10 * took_s if self._pause_s > 2 else 0)
        self._retry_s = math.inf if self._worker.until_idle else time.monotonic() + pause_s
        if not self._worker.until_idle:
            message = "%s: its ladder has stopped, and is tried again in %.0f s: %s"
            logger.error(message, self._game, pause_s, described(failure))

    def _note(self, trouble: str | None) -> None:
        if not self._worker.deployment.settings.rebuild_prefix:  # a rebuild writes to no log
            note_trouble(self._worker.rulebook.bookmarks, self._game, "ladder", trouble)


class Folds:
    """Makes the operators of one worker, and answers for them at the end of the dataflow."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._folds = worker, list[Fold]()

    def of_game(self, game: str) -> Fold:
        self._folds.append(fold := Fold(self._worker, game))
        return fold

    def checkpoint(self, items: list[Folded]) -> None:
        for item in filter(ladder_step(LiveLadder.checkpoint), items):
            item.fold.note_success()

    def raise_failure(self) -> None:
        """Ends a run that was `until_idle` with a game's failure, now that the others are done."""
        if failures := [fold.failure for fold in self._folds if fold.failure]:
            raise failures[0]


def ladder_step(step: Callable[[LiveLadder], None]) -> Callable[[Folded], Folded | None]:
    """Makes a step of the dataflow. It drops an item if the game has failed or moved on."""

    def run(item: Folded) -> Folded | None:
        with item.fold.isolated():
            if (live := item.fold.live) and live.ladder.offset == item.offset:
                step(live)
                return item._replace(offset=live.ladder.offset)
        return None

    return run


def _named(game: str, failure: BaseException) -> BaseException:
    """Returns the failure with its game's name in it."""
    if isinstance(failure, LadderlogError):
        return (Unavailable if isinstance(failure, Unavailable) else Unsafe)(f"{game}: {failure}")
    return failure
