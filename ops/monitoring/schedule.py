"""Runs `verify` from time to time."""

import logging
import time

from ...core.errors import Unavailable
from ...log.bookmarks import Bookmarks, Verification
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.troubles import described
from ..audits.verify import verify

logger = logging.getLogger("ladderlog")
LOOK_EVERY_S = 60


def verify_when_due(every_s: float, deployment: Deployment) -> None:
    """Verifies the next game that is due, and returns, so that its process gives its memory back.

    The last time is in the log, so restarts do not put it off, and several hosts share it.
    """
    bookmarks = Bookmarks(deployment.log)

    def last_ms(game: str) -> int:
        last = bookmarks.verifications.get(game)
        return last.at_ms if last else 0

    while True:
        time.sleep(min(LOOK_EVERY_S, every_s / 2))
        bookmarks.refresh()
        game = min(bookmarks.ledgers.names(), key=last_ms, default=None)
        if game and last_ms(game) + 1000 * every_s <= now_ms():
            break
    try:
        found = verify(deployment, game, repair=False)
    except (Unavailable, OSError):
        raise
    except Exception as error:  # one broken game must not end `run`
        bookmarks.verifications.put(game, value=Verification(now_ms(), has_passed=False))
        logger.error("%s cannot be verified: %s", game, described(error))
        return
    bookmarks.verifications.put(game, value=Verification(now_ms(), found.ok))
    if found.ok:
        logger.info("%s is verified at offset %d", game, found.offset)
    else:
        count, first = len(found.differences), found.differences[0].problem
        logger.error("%s differs from its log in %d places, first: %s", game, count, first)
