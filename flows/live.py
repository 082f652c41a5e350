"""A game's ladder, as the `ladder` flow keeps and publishes it."""

import logging

from ..log.log import ledger, require_end
from ..sinks.publisher import Publisher
from .deployment import Deployment
from .fold import ladder_at

logger = logging.getLogger("ladderlog")


def publisher_for(deployment: Deployment, game: str, ledger_id: str) -> Publisher:
    shards = deployment.games[game].shards if game in deployment.games else None
    publisher = Publisher(deployment.store, game, ledger_id, shards, deployment.progress)
    require_end(deployment.log, ledger(game), 0, publisher.newest_offset())
    return publisher


class LiveLadder:
    """Starts at the offset that the store shows, so that a restart has nothing to write again."""

    def __init__(self, deployment: Deployment, name: str, ledger_id: str) -> None:
        self.name = name
        self._publisher = publisher_for(deployment, name, ledger_id)
        self.ladder = ladder_at(deployment, name, self._publisher.stored_offset() or 0)
        self._publisher.start_from(self.ladder)

    def publish(self) -> None:
        self._publisher.publish(self.ladder)
        if conflicts := self.ladder.conflicts:
            logger.warning(
                "%s: %d result(s) differ from an earlier one for the same match, which stands. "
                "The latest is for %r, at offset %d",
                *(self.name, len(conflicts), *conflicts[-1]),
            )
            conflicts.clear()
