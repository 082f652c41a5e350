"""A game's ladder, as the `ladder` flow keeps and publishes it."""

import logging

from ..log.log import ledger, require_end
from ..sinks.publisher import Publisher
from .deployment import Deployment
from .fold import advance, checkpoints, restored

logger = logging.getLogger("ladderlog")


def publisher_for(deployment: Deployment, game: str, ledger_id: str) -> Publisher:
    rules = deployment.games.get(game)
    shards, modes = (rules.shards, sorted(rules.matched_modes)) if rules else (None, None)
    publisher = Publisher(deployment.store, game, ledger_id, shards, modes, deployment.progress)
    require_end(deployment.log, ledger(game), 0, publisher.newest_offset())
    return publisher


class LiveLadder:
    """Starts at the offset that the store shows, so that a restart has nothing to write again."""

    def __init__(self, deployment: Deployment, name: str, ledger_id: str) -> None:
        self.name = name
        self._publisher = publisher_for(deployment, name, ledger_id)
        self._checkpoints = checkpoints(deployment, name)
        stored, end = self._publisher.stored_offset() or 0, deployment.log.bounds(ledger(name))[1]
        is_from_scratch = deployment.settings.rebuild_prefix and not stored
        usable = () if is_from_scratch else (stored, end)
        self.ladder = restored(deployment, self._checkpoints, *usable)
        self._logged = len(advance(deployment, name, self.ladder, stored).docket.conflicts)
        self._publisher.start_from(self.ladder)

    def publish(self) -> None:
        self._publisher.publish(self.ladder)
        self._log_conflicts()
        self._checkpoints.save_if_due(self.ladder)

    def _log_conflicts(self) -> None:
        conflicts = self.ladder.docket.conflicts
        if len(conflicts) > self._logged:
            logger.warning(
                "%s: %d result(s) differ from an earlier one for the same match, and await review",
                *(self.name, len(conflicts) - self._logged),
            )
        self._logged = len(conflicts)
