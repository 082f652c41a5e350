"""Runs `verify` from time to time."""

import logging
import time

from ..flows.deployment import Deployment, now_ms
from ..log.bookmarks import Bookmarks, verified_mark
from .verify import verify

logger = logging.getLogger("ladderlog")
LOOK_EVERY_S = 60


def verify_when_due(every_s: float, deployment: Deployment) -> None:
    """Returns after one game, so that its process ends and gives its memory back.

    The last time is in the log, so restarts do not put it off, and several hosts share it.
    """
    bookmarks = Bookmarks(deployment.log)
    while True:
        time.sleep(min(LOOK_EVERY_S, every_s / 2))
        bookmarks.refresh()
        last_ms = {
            game: abs(bookmarks.number(verified_mark(game)) or 0) for game in bookmarks.games()
        }
        game = min(last_ms, key=last_ms.__getitem__, default=None)
        if game and last_ms[game] + 1000 * every_s <= now_ms():
            found = verify(deployment, game, repair=False)
            bookmarks.put(verified_mark(game), now_ms() if found.ok else -now_ms())
            if found.ok:
                logger.info("%s is verified at offset %d", game, found.offset)
            else:
                logger.error(
                    "%s differs from its log in %d places, first: %s",
                    game,
                    len(found.differences),
                    found.differences[0].problem,
                )
            return
