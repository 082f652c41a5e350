"""A game's ladder, as the `ladder` flow keeps and publishes it."""

import logging
import time

from ...log.log import ledger, require_end
from ...runtime import metrics
from ...runtime.deployment import Deployment
from ...runtime.fold import advance, checkpoints, restored
from ...sinks.publisher import Publisher
from .announcer import Announcer
from .archiver import Archiver

logger = logging.getLogger("ladderlog")


def publisher_for(deployment: Deployment, game: str, ledger_id: str) -> Publisher:
    rules = deployment.games.get(game)
    shards, modes = (rules.shards, sorted(rules.matched_modes)) if rules else (None, None)
    publisher = Publisher(deployment.store, game, ledger_id, shards, modes, deployment.progress)
    require_end(deployment.log, ledger(game), 0, publisher.newest_offset())
    return publisher


class LiveLadder:
    """Starts where the store and the events stand, so that a restart has nothing to write again."""

    def __init__(
        self, deployment: Deployment, name: str, ledger_id: str, is_patient: bool = True
    ) -> None:
        """Unless it `is_patient`, `publish` leaves a slow archive for a later call."""
        self.name, self._is_copy = name, bool(deployment.settings.rebuild_prefix)
        self._publisher = publisher_for(deployment, name, ledger_id)
        self._announcer = Announcer(deployment, name)
        self._archiver = Archiver(deployment, name, ledger_id, self._publisher, self._announcer)
        self._archiver.is_patient = is_patient
        self._checkpoints = checkpoints(deployment, name)
        stored = self._publisher.stored_offset()
        announced = None if self._is_copy else self._announcer.offset
        stops = sorted(filter(None, {stored, announced}))
        end = deployment.log.bounds(ledger(name))[1]
        usable = [] if self._is_copy and not stored else [*stops[:1], announced or end]
        self.ladder = restored(deployment, self._checkpoints, *usable)
        for stop in stops:
            advance(deployment, name, self.ladder, stop)
            if stop == stored:
                self._publisher.start_from(self.ladder)
            if stop == announced:
                self._announcer.start_from(self.ladder)
        self._logged, self._reported = len(self.ladder.moderation.conflicts), 0

    def publish(self, as_of_s: float) -> None:
        """A copy that `rebuild` fills gets its boards, and no more."""
        if self._is_copy:
            return self._publisher.publish(self.ladder, as_of_s)
        # 1. Archive what is over, so that no reader of an archive is behind the store's offset.
        began, written = time.monotonic(), self._archiver.archive(self.ladder)
        # 2. Write to the store, and tell the world.
        self._publisher.publish(self.ladder, as_of_s)
        self._announcer.announce(self.ladder)
        self._report(began)
        # 3. Let go of what is archived, and save the rest.
        self._archiver.close(self.ladder, written)
        if self._announcer.offset in (None, self.ladder.offset):
            self._checkpoints.save_if_due(self.ladder)
        return None

    def finish(self) -> None:
        """Completes the archives that `publish` has left for later."""
        if self._archiver.wait():
            self.publish(0)

    def _report(self, began: float) -> None:
        if self.ladder.offset > self._reported:
            metrics.PUBLISH_S.labels(self.name).observe(time.monotonic() - began)
            metrics.REPAIRS.labels(self.name).inc(self.ladder.redone > 0)
            metrics.REDONE.labels(self.name).inc(self.ladder.redone)
            self._reported, self.ladder.redone = self.ladder.offset, 0
        conflicts = self.ladder.moderation.conflicts
        if len(conflicts) > self._logged:
            message = (
                "%s: %d result(s) differ from an earlier one for the same match, and await review"
            )
            logger.warning(message, self.name, len(conflicts) - self._logged)
        self._logged = len(conflicts)
