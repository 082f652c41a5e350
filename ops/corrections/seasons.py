"""Closes seasons by hand."""

import time
from typing import NamedTuple

from ...core.address import parts_of
from ...core.errors import Unavailable
from ...flows.validate.days import day_command
from ...log.bookmarks import ArchiveState, Bookmarks
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...supervision.runner import is_running
from ..writing.prepare import prepare, timeline_of
from ..writing.send import send
from ..writing.settings import move_archive
from ..writing.settle import settle_game

ARCHIVE_PATIENCE_S = 600


class Closed(NamedTuple):
    seasons: list[str]  # all that are closed, also from before
    offset: int | None


def close_seasons(deployment: Deployment, game: str) -> Closed:
    """Closes the seasons that are over, and waits until they are archived.

    Once `validate` has caught up, it appends the day's entry that `validate` would at midnight.
    """
    today_ms = timeline_of(deployment, game).day_at(now_ms()).start_ms
    move_archive(deployment.settings, prepare(deployment, [game]).bookmarks)
    settle_game(deployment, game, ["validate"])
    offset = send(deployment, game, [day_command(game, today_ms)], wait=True)
    ladder = deployment.ledgers.current(game)
    bookmarks = Bookmarks(deployment.log)
    over = sorted(filter(ladder.is_over, {board.span for board in ladder.boards.ids()}))
    deadline = time.monotonic() + min(deployment.patience_s, ARCHIVE_PATIENCE_S)
    archived = ArchiveState.CURRENT
    while left := [one for one in over if bookmarks.archives.get(game, one) != archived]:
        # A running `ladder` publishes first if the archive is slow.
        trouble = bookmarks.troubles.get(game, "archive")
        if trouble or time.monotonic() > deadline or not is_running(deployment, "ladder"):
            problem = f"{', '.join(left[:5])} could not be archived yet, and stays in the store"
            raise Unavailable(f"{problem}: {trouble.text}" if trouble else problem)
        time.sleep(0.2)
        bookmarks.refresh()
    return Closed([span for span in over if parts_of(span)[0] == "season"], offset)
