"""Waits until what is in the log can be read, running the flows here if no one else is."""

import logging
import math
import time
from collections.abc import Callable, Sequence

from ..flows.deployment import Deployment
from ..flows.inputs import inputs
from ..flows.live import publisher_for
from ..flows.rulebook import Rulebook
from ..flows.runner import FLOWS, try_run
from ..log.log import ledger, require_end

logger = logging.getLogger("ladderlog")

QUIET_S = 10


def settle(deployment: Deployment, names: Sequence[str] = FLOWS, always_run: bool = False) -> None:
    """Take the named flows, in order, to where their inputs end now.

    With `always_run`, a flow that no one is running is run even if it has nothing to read.
    """
    for name in (name for name in FLOWS if name in names):
        is_done = (_validated if name == "validate" else _published)(deployment)
        if always_run and try_run(deployment, name, until_idle=True):
            continue
        quiet_until = time.monotonic() + QUIET_S
        while not is_done() and not try_run(deployment, name, until_idle=True):
            time.sleep(0.02)
            if time.monotonic() > quiet_until:
                logger.info("waiting for %s, which another process is running", name)
                quiet_until = math.inf


def _validated(deployment: Deployment) -> Callable[[], bool]:
    bookmarks, partitions = Rulebook(deployment.log).bookmarks, inputs(deployment.log)

    def is_done() -> bool:
        bookmarks.refresh()
        for one in partitions:
            if one.position(bookmarks) > one.end:
                require_end(deployment.log, one.topic, one.partition, one.position(bookmarks))
        return all(one.position(bookmarks) >= one.end for one in partitions)

    return is_done


def _published(deployment: Deployment) -> Callable[[], bool]:
    rulebook = Rulebook(deployment.log)
    goals = [
        (
            publisher_for(deployment, game, rulebook.ledger_id(game)),
            deployment.log.bounds(ledger(game))[1],
        )
        for game in rulebook.games()
    ]
    return lambda: all(publisher.shows(end) for publisher, end in goals)
