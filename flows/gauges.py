"""How far each flow has come in each partition that it reads."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..core.errors import Unsafe
from ..log.bookmarks import REQUESTS_MARK
from ..log.log import REQUESTS, Topic, ledger, require_end
from .deployment import Deployment
from .inputs import Input, inputs
from .live import publisher_for
from .rulebook import Rulebook


class Gauge(NamedTuple):
    topic: Topic
    partition: int
    end: int  # when the gauge was made
    position: Callable[[], int]  # now: all before it has had its effect


def gauges(deployment: Deployment, flow: str) -> list[Gauge]:
    log, rulebook = deployment.log, Rulebook(deployment.log)
    if flow == "ladder":
        publishers = {
            ledger(game): publisher_for(deployment, game, rulebook.ledger_id(game))
            for game in rulebook.games()
        }
        return [Gauge(t, 0, log.bounds(t)[1], one.shown_offset) for t, one in publishers.items()]

    if flow == "matchmake":

        def decided() -> int:
            rulebook.bookmarks.refresh()
            with suppress(Unsafe):  # the matchmaker starts a new topic from its beginning
                return rulebook.bookmarks.get(REQUESTS_MARK, REQUESTS, info) or 0
            return 0

        info = log.describe(REQUESTS)
        return [Gauge(REQUESTS, 0, log.bounds(REQUESTS)[1], decided)] if info else []

    def position(one: Input) -> int:
        rulebook.bookmarks.refresh()
        if (offset := one.position(rulebook.bookmarks)) > one.end:
            require_end(log, one.topic, one.partition, offset)
        return offset

    return [
        Gauge(one.topic, one.partition, one.end, partial(position, one))
        for one in inputs(deployment)
    ]
