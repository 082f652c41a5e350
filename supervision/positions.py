"""How far each flow has come in each partition that it reads."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..core.errors import Unsafe
from ..flows.ladder.live import publisher_for
from ..log.bookmarks import REQUESTS_MARK, Bookmarks
from ..log.log import REQUESTS, Only, Topic, is_among, ledger, require_end
from ..runtime.deployment import Deployment
from ..runtime.inputs import Input, inputs
from ..runtime.rulebook import Rulebook


class InputPosition(NamedTuple):
    topic: Topic
    partition: int
    end: int  # when the gauge was made
    position: Callable[[], int]  # now: all before it has had its effect


def positions(deployment: Deployment, flow: str, only: Only = None) -> list[InputPosition]:
    of_flow = {"matchmake": _of_matchmake, "validate": _of_validate, "ladder": _of_ladder}
    return of_flow[flow](deployment, only)


def _of_matchmake(deployment: Deployment, _: Only) -> list[InputPosition]:
    log = deployment.log
    bookmarks = Bookmarks(log)
    info = log.describe(REQUESTS)

    def position() -> int:
        bookmarks.refresh()
        try:
            return bookmarks.get(REQUESTS_MARK, REQUESTS, info) or 0
        except Unsafe:  # the matchmaker starts a new topic from its beginning
            return 0

    return [InputPosition(REQUESTS, 0, log.bounds(REQUESTS)[1], position)] if info else []


def _of_validate(deployment: Deployment, only: Only) -> list[InputPosition]:
    bookmarks = Bookmarks(deployment.log)

    def position(one: Input) -> int:
        bookmarks.refresh()
        offset = one.position(bookmarks)
        if offset > one.end:
            require_end(deployment.log, one.topic, one.partition, offset)
        return offset

    return [
        InputPosition(one.topic, one.partition, one.end, partial(position, one))
        for one in inputs(deployment, only)
    ]


def _of_ladder(deployment: Deployment, only: Only) -> list[InputPosition]:
    rulebook = Rulebook(deployment.log)

    def gauge(game: str) -> InputPosition | None:
        """None for a game whose ledger or store cannot be used."""
        try:
            publisher = publisher_for(deployment, game, rulebook.ledger_id(game))
        except Unsafe:
            return None
        topic = ledger(game)
        return InputPosition(topic, 0, deployment.log.bounds(topic)[1], publisher.shown_offset)

    games = (game for game in rulebook.games() if is_among(ledger(game), only))
    return list(filter(None, map(gauge, games)))
