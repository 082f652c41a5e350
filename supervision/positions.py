"""Tells how far each flow has come in each partition that it reads."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..core.errors import Unsafe
from ..log.bookmarks import Bookmarks
from ..log.log import REQUESTS, Log, Only, Topic, ledger, require_end, selected
from ..runtime.deployment import Deployment
from ..runtime.inputs import Input, inputs
from ..runtime.ledgers import publisher_for
from ..runtime.rulebook import Rulebook
from ..sinks.store import Store


class InputPosition(NamedTuple):
    topic: Topic
    partition: int
    end: int  # when this was made
    position: Callable[[], int]  # now: all before it has had its effect


def positions(deployment: Deployment, flow: str, only: Only = None) -> list[InputPosition]:
    log, rulebook = deployment.log, Rulebook(deployment.log)
    if flow == "ladder":
        return list(_of_ladders(rulebook, deployment.store, only))
    if flow == "matchmake":
        topics, read = [REQUESTS], partial(_of_zones, rulebook.bookmarks)
    else:
        topics = selected(deployment.games(rulebook).inputs, only)
        read = partial(_of_validate, log, rulebook.bookmarks)
    found = inputs(log, topics)
    return [InputPosition(one.topic, one.partition, one.end, partial(read, one)) for one in found]


def _of_zones(bookmarks: Bookmarks, one: Input) -> int:
    """Returns the offset of the slowest zone. Each starts a new topic from its beginning."""
    bookmarks.refresh()
    zones = filter(None, map(bookmarks.zones.get, bookmarks.zones.names()))
    reads = [its.read if its.requests_id == one.topic_id else [] for its in zones]
    return min((its[one.partition] if one.partition < len(its) else 0 for its in reads), default=0)


def _of_validate(log: Log, bookmarks: Bookmarks, one: Input) -> int:
    bookmarks.refresh()
    offset = one.position(bookmarks)
    if offset > one.end:
        require_end(log, one.topic, one.partition, offset)
    return offset


def _of_ladders(rulebook: Rulebook, store: Store, only: Only) -> Iterator[InputPosition]:
    for game in rulebook.games():
        for topic in selected([ledger(game)], only):
            with suppress(Unsafe):  # its ledger or its store cannot be used
                shown_offset = publisher_for(rulebook, store, game).shown_offset
                yield InputPosition(topic, 0, rulebook.log.bounds(topic)[1], shown_offset)
