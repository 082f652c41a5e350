"""What a flow's process does each second, beside its dataflow."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from ..core.errors import LadderlogError, Unavailable
from ..flows.validate.days import Days
from ..log.log import MATCHES, REQUESTS, Topic, ledger
from ..runtime.deployment import Deployment
from ..runtime.profiles import copy_to_store
from ..runtime.rulebook import Rulebook
from ..runtime.worker import Worker
from .positions import positions

logger = logging.getLogger("ladderlog")

PeriodicTask = Callable[[], None]  # it raises to end the flow


def tasks_of_first(worker: Worker, flow: str) -> list[PeriodicTask]:
    """Returns the tasks that only the first of a flow's workers does."""
    deployment, tasks = worker.deployment, list[PeriodicTask]()
    if flow == "validate":
        tasks.append(Days(Rulebook(worker.log), worker.games.inputs).poll)
    if flow == "ladder":
        tasks.append(_copying_profiles(deployment))
    for task in tasks:  # now as well, so that the flow starts from today's state
        task()
    return tasks if deployment.settings.rebuild_prefix else [*tasks, _showing_offsets(worker, flow)]


def _showing_offsets(worker: Worker, flow: str) -> PeriodicTask:
    """Commits the flow's offsets to its consumer group. That is for display, so it may fail."""
    partitions = positions(worker.deployment, flow, worker.only)
    shown: dict[tuple[Topic, int], int] = {}

    def show() -> None:
        with suppress(LadderlogError):
            offsets = {(one.topic, one.partition): one.position() for one in partitions}
            if offsets != shown:
                worker.log.commit(flow, offsets)
                shown.update(offsets)

    return show


def _copying_profiles(deployment: Deployment) -> PeriodicTask:
    """Keeps the store's profiles up to date. While a registry is down, boards go on without."""
    quiet_until = 0.0

    def copy() -> None:
        nonlocal quiet_until
        try:
            copy_to_store(deployment.log, deployment.framing, deployment.store)
        except Unavailable as error:  # if it is the log or the store, the dataflow finds out too
            if time.monotonic() >= quiet_until:
                logger.warning("new profiles are waiting: %s", error)
                quiet_until = time.monotonic() + 60

    return copy


def watching_topics(deployment: Deployment, flow: str) -> PeriodicTask:
    """Ends the flow when its topics come, go or grow, since a dataflow's inputs are fixed.

    It does so at a change of settings too, to read them, and for the matchmaker at one of rules.
    """
    log, rulebook = deployment.log, Rulebook(deployment.log)

    def look() -> list[object]:
        histories = list(map(rulebook.history, rulebook.readable_games()))
        settings = [one.settings for one in histories]
        if flow == "matchmake":
            rules = [one.timeline.versions for one in histories]
            return [log.describe(REQUESTS), log.describe(MATCHES), settings, rules]
        topics = *deployment.games(rulebook).inputs, *map(ledger, rulebook.games())
        swaps = [(rulebook.is_being_swapped(one), rulebook.purges(one)) for one in rulebook.games()]
        return [*map(log.describe, topics), settings, swaps, rulebook.bookmarks.archive_root.get()]

    at_start = look()

    def watch() -> None:
        rulebook.refresh()
        is_in_the_way = flow == "validate" and any(map(rulebook.is_being_swapped, rulebook.games()))
        if is_in_the_way or look() != at_start:
            raise Unavailable("its topics, rules or settings have changed")

    return watch
