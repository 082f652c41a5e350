"""Keeps the games of the `ladder` flow apart, so that one that fails stops no other."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition
from polars.exceptions import PanicException

from ...core.errors import LadderlogError, Unavailable, Unsafe
from ...log.guard import Guard
from ...log.log import BOOKMARKS, RUN_RECORDS, Only, is_among, ledger
from ...log.source import Batch, LogSource, PartitionRange, RangeReader
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook
from ...runtime.troubles import Troubles, described
from .live import LiveLadder

logger = logging.getLogger("ladderlog")

LONGEST_PAUSE_S = 30  # between attempts, unless one takes more than a tenth of that


class Attempt(Guard):
    """Guards the steps of one run of a game's ladder, from its checkpoint until it fails."""

    live: LiveLadder

    def __init__(self, lane: "Lane") -> None:
        super().__init__()
        self.lane = lane

    def trip(self, failure: BaseException) -> None:
        super().trip(failure)
        self.lane.fail(failure)
        failure.__traceback__ = None  # it would keep the ladder alive, as `live` would
        vars(self).pop("live", None)


class Read(NamedTuple):
    attempt: Attempt
    batch: Batch


class Lanes(FixedPartitionedSource[Read, None]):
    """The source of `ladder`: a partition for each game's ledger."""

    def __init__(self, deployment: Deployment, guard: Guard, until_idle: bool, only: Only) -> None:
        self.deployment, self.guard, self.until_idle = deployment, guard, until_idle
        self.rulebook = Rulebook(deployment.log)
        self._games = [game for game in self.rulebook.games() if is_among(ledger(game), only)]
        self._lanes: list[Lane] = []  # those of this worker

    def list_parts(self) -> list[str]:
        return self._games

    def build_part(self, step_id: str, for_part: str, resume_state: None) -> "Lane":
        self._lanes.append(Lane(self, for_part))
        return self._lanes[-1]

    def finish(self) -> None:
        """Ends a run that was `until_idle`. Only now is a game's failure raised."""
        for lane in self._lanes:
            lane.finish()
        if failures := [lane.failure for lane in self._lanes if lane.failure]:
            raise failures[0]


class Lane(StatefulSourcePartition[Read, None]):
    """Reads one game's ledger. After a failure it notes the trouble, pauses and starts anew."""

    def __init__(self, lanes: Lanes, game: str) -> None:
        self.game, self._lanes, self._deployment = game, lanes, lanes.deployment
        self.failure: BaseException | None = None  # unless it has published since
        self.fail: Callable[[BaseException], None] = lanes.guard(self._fail)
        self._is_copy = bool(self._deployment.settings.rebuild_prefix)  # it writes to no log
        self._troubles = Troubles(lanes.rulebook.bookmarks)
        self._partition: RangeReader | None = None
        self._pause_s, self._retry_at = 0.0, datetime.now(UTC)
        self._attempt, self._began_s = Attempt(self), None

    def next_batch(self) -> list[Read]:
        if self._lanes.guard.has_tripped or (self.failure and self._lanes.until_idle):
            raise StopIteration
        if self._partition is None and datetime.now(UTC) >= self._retry_at:
            self._attempt, self._began_s = Attempt(self), time.monotonic()
            self._attempt(self._start)()
        if self._partition is None:
            return []
        return [Read(self._attempt, batch) for batch in self._partition.next_batch()]

    def next_awake(self) -> datetime | None:
        if self._partition:
            return self._partition.next_awake()
        return min(self._retry_at, datetime.now(UTC) + timedelta(seconds=0.1))  # to notice a stop

    def snapshot(self) -> None:
        return None

    def close(self) -> None:
        if partition := self._partition:
            self._partition = None
            partition.close()

    def publish(self, as_of_s: float) -> None:
        self._attempt.live.publish(as_of_s)
        if self.failure:
            logger.info("%s: its ladder goes on", self.game)
        self.failure, self._pause_s, self._began_s = None, 0, None
        if not self._is_copy:
            self._troubles.clear(self.game, "ladder")

    def finish(self) -> None:
        if not self.failure:
            self._attempt(self._attempt.live.finish)()

    def _start(self) -> None:
        deployment, attempt, topic = self._deployment, self._attempt, ledger(self.game)
        ledger_id = self._lanes.rulebook.ledger_id(self.game)
        attempt.live = LiveLadder(deployment, self.game, ledger_id, is_patient=False)
        start, log = attempt.live.ladder.offset, deployment.log
        span = PartitionRange(topic, 0, log.bounds(topic)[1] if self._lanes.until_idle else None)
        source = LogSource(log, [span], lambda _: start, RUN_RECORDS, attempt, deployment.progress)
        self._partition = RangeReader(source, span)

    def _fail(self, failure: BaseException) -> None:
        """Raises, and so ends the flow, if the log or the store fails every game alike."""
        if not isinstance(failure, Exception | PanicException):
            raise failure
        self.close()
        self._deployment.log.bounds(BOOKMARKS)
        self._deployment.store.check()
        logger.debug("%s failed", self.game, exc_info=failure)
        self.failure = _named(self.game, failure)
        if not self._is_copy:
            self._troubles.note(self.game, "ladder", described(failure))
        if self._lanes.until_idle:
            return
        # The games share a worker, so one that fails slowly is tried seldom.
        took_s = time.monotonic() - (self._began_s or time.monotonic())
        self._pause_s = min(2 * self._pause_s or 1, LONGEST_PAUSE_S)
        pause_s = max(self._pause_s, 10 * took_s if self._pause_s > 2 else 0)
        self._retry_at = datetime.now(UTC) + timedelta(seconds=pause_s)
        message = "%s: its ladder has stopped, and is tried again in %.0f s: %s"
        logger.error(message, self.game, pause_s, described(failure))


def _named(game: str, failure: BaseException) -> BaseException:
    """The failure with its game's name."""
    if isinstance(failure, Unavailable):
        return Unavailable(f"{game}: {failure}")
    if isinstance(failure, LadderlogError):
        return Unsafe(f"{game}: {failure}")
    return failure
