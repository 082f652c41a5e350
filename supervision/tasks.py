"""What a flow's process does each second, beside its dataflow."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from ..core.errors import LadderlogError, Unavailable
from ..log.log import MATCHES, REQUESTS, Only, Topic, ledger
from ..runtime.archives import recorded_archive_root
from ..runtime.deployment import Deployment
from ..runtime.inputs import input_topics
from ..runtime.profiles import copy_to_store
from ..runtime.rulebook import Rulebook
from .positions import positions

logger = logging.getLogger("ladderlog")

PeriodicTask = Callable[[], None]  # it raises to end the flow


def showing_offsets(deployment: Deployment, flow: str, only: Only) -> PeriodicTask:
    """Commits the flow's offsets to its consumer group. That is for display, so it may fail."""
    its_positions = [] if deployment.settings.rebuild_prefix else positions(deployment, flow, only)
    shown: dict[tuple[Topic, int], int] = {}

    def show() -> None:
        with suppress(LadderlogError):
            offsets = {(one.topic, one.partition): one.position() for one in its_positions}
            if offsets != shown:
                deployment.log.commit(flow, offsets)
                shown.update(offsets)

    return show


def copying_profiles(deployment: Deployment) -> PeriodicTask:
    """Keeps the store's profiles up to date. While a registry is down, boards go on without."""
    quiet_until = 0.0

    def copy() -> None:
        nonlocal quiet_until
        try:
            copy_to_store(deployment)
        except Unavailable as error:  # if it is the log or the store, the dataflow finds out too
            if time.monotonic() >= quiet_until:
                logger.warning("new profiles are waiting: %s", error)
                quiet_until = time.monotonic() + 60

    return copy


def watching_topics(deployment: Deployment, flow: str) -> PeriodicTask:
    """A dataflow's inputs are fixed, so it has to start again when topics come, go or grow.

    It starts again at a change of settings too, to read them, and the matchmaker at one of rules.
    """
    log, rulebook = deployment.log, Rulebook(deployment.log)
    bookmarks = rulebook.bookmarks

    def look() -> list[object]:
        settings = [rulebook.rules_history(game).settings for game in rulebook.readable_games()]
        if flow == "matchmake":
            versions = [rulebook.timeline(game).versions for game in rulebook.readable_games()]
            return [log.describe(REQUESTS), log.describe(MATCHES), settings, versions]
        topics = *input_topics(deployment), *map(ledger, rulebook.games())
        return [*map(log.describe, topics), settings, recorded_archive_root(bookmarks)]

    deployment.go_by(deployment.recorded_games(rulebook))  # a standby may have waited for long
    at_start = look()

    def watch() -> None:
        rulebook.refresh()
        if look() != at_start:
            raise Unavailable("its topics, rules or settings have changed")

    return watch
