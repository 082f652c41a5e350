"""Fills a store from the log alone."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from ..core.errors import NotFound
from ..log.log import ledger
from ..runtime.deployment import Deployment
from ..runtime.ledgers import publisher_for
from ..runtime.rulebook import Rulebook
from ..runtime.settings import Settings
from ..supervision.runner import try_run
from ..supervision.supervisor import following, supervise


def rebuild(deployment: Deployment, to_redis: str | None, to_prefix: str | None) -> dict[str, int]:
    """Fills a store with every game, and returns each one's offset."""
    games = Rulebook(deployment.log).games()
    if not games:
        raise NotFound(f"the log has no games under the prefix {deployment.settings.prefix}")
    settings = _target_settings(deployment.settings, to_redis, to_prefix)
    with closing(Deployment(settings, deployment.progress)) as target:
        return refill(target, games)


def follow_log(
    deployment: Deployment,
    to_redis: str | None,
    to_prefix: str | None,
    set_up_logging: Callable[[], None],
) -> None:
    deployment.close()
    settings = _target_settings(deployment.settings, to_redis, to_prefix)
    supervise(settings, {"ladder": following("ladder")}, set_up_logging)


def refill(deployment: Deployment, games: Sequence[str]) -> dict[str, int]:
    """Has the `ladder` flow write these games anew. Readers see the old boards until it has."""
    deployment.store.check()
    rulebook = Rulebook(deployment.log)
    publishers = {game: publisher_for(rulebook, deployment.store, game) for game in games}
    ends = {game: deployment.ledgers.end(game) for game in games}
    old = {game: publisher.catalog() for game, publisher in publishers.items()}
    for publisher in publishers.values():
        publisher.force_refill()
    for game, publisher in publishers.items():
        while publisher.catalog() == old[game] or publisher.shown_offset() < ends[game]:
            if not try_run(deployment, "ladder", until_idle=True, only=list(map(ledger, games))):
                time.sleep(0.05)
    return {game: publisher.shown_offset() for game, publisher in publishers.items()}


def _target_settings(source: Settings, to_redis: str | None, to_prefix: str | None) -> Settings:
    redis, prefix = to_redis or source.redis, to_prefix or source.prefix
    return replace(source, redis=redis, rebuild_prefix=prefix)
