"""Puts the purged copy of a ledger in its place. Whoever starts `validate` does it first.

So no result is appended meanwhile, and a purge that was killed is finished by the next start. Each
step is noted in a bookmark once it is done, and can be done again.
"""

import logging
from collections.abc import Iterator

from ..core.errors import Unavailable, Unsafe
from ..log.bookmarks import Position, Swap
from ..log.log import Log, ledger, purged_copy, value_at
from ..runtime.copying import Run, copy_into, runs_of, without_ids
from ..runtime.deployment import Deployment
from ..runtime.ledgers import publisher_for
from ..runtime.rulebook import Rulebook
from ..schemas.records import decode_entry

logger = logging.getLogger("ladderlog")


def finish_swaps(deployment: Deployment) -> None:
    rulebook = Rulebook(deployment.log)
    for game, swap in rulebook.bookmarks.swaps.items().items():
        if swap.step == "catching up":
            _catch_up(rulebook, game, swap)
            rulebook.bookmarks.swaps.put(game, value=(swap := swap._replace(step="replacing")))
        if swap.step == "replacing":
            logger.info("%s: its purged ledger is being put in place", game)
            _replace(rulebook, game, swap)
            rulebook.bookmarks.swaps.put(game, value=swap._replace(step="cleaning"))
        if deployment.log.describe(purged_copy(game)):
            publisher_for(rulebook, deployment.store, game).force_refill()
            rulebook.bookmarks.rewinds.update(dict.fromkeys(rulebook.bookmarks.rewinds.names()))
            deployment.log.delete(purged_copy(game))


def erased_at(log: Log, game: str, offsets: list[int]) -> set[str]:
    return {decode_entry(value_at(log, ledger(game), at)).body["player_id"] for at in offsets}


def _catch_up(rulebook: Rulebook, game: str, swap: Swap) -> None:
    """Copies what was appended during the first copy.

    The inputs are later rewound to here, in case a process that has lost its lease appends more.
    """
    log, bookmarks = rulebook.log, rulebook.bookmarks
    bookmarks.rewinds.update(bookmarks.inputs.items())
    player_ids, end = erased_at(log, game, swap.erasures), log.bounds(ledger(game))[1]
    copy_into(
        log,
        purged_copy(game),
        lambda at: without_ids(runs_of(log, ledger(game), at, end), player_ids),
    )


def _replace(rulebook: Rulebook, game: str, swap: Swap) -> None:
    log, bookmarks, topic = rulebook.log, rulebook.bookmarks, ledger(game)
    began = bookmarks.ledgers.get(game) or Position()
    if began.topic_id != swap.old_topic_id:
        return  # only the note of this step was lost
    indexed = []

    def runs(_: int) -> Iterator[Run]:
        for run in runs_of(log, purged_copy(game), 0, log.bounds(purged_copy(game))[1]):
            indexed.extend(run.indexed())
            yield run

    log.delete(topic)
    try:
        copy_into(log, topic, runs)
    except Unsafe as error:  # the next attempt starts anew
        raise Unavailable(str(error)) from None
    info = log.describe(topic)
    assert info
    rulebook.index(game, info.id, indexed)
    bookmarks.inputs.update(bookmarks.rewinds.items())
    ledger_id = began.value or began.topic_id.encode()
    bookmarks.ledgers.put(game, value=Position(info.id, began.offset + 1, ledger_id))
