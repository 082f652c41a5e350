"""Takes erased ids out of the log itself, and out of all that was made from it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...core.errors import LadderlogError, Unavailable, Unsafe
from ...core.purging import Purge, is_a_pseudonym
from ...log.bookmarks import Bookmarks, Swap
from ...log.guard import Guard
from ...log.log import RATINGS, ledger, purged_copy
from ...runtime.copying import copy_into, runs_of, without_ids
from ...runtime.deployment import Deployment
from ...runtime.entries import entries_since
from ...runtime.erasures import Erasures
from ...runtime.lease import LEASE_S, StoreLease, new_holder
from ...runtime.rulebook import Rulebook
from ...runtime.threads import each_second
from ..rebuild import refill
from ..writing.answers import answered_once, purge_answers
from ..writing.prepare import prepare
from ..writing.settle import settle_game, settle_swaps
from .traces import purge_embedded_topics, purge_profiles, vacuum


class Purged(NamedTuple):
    game: str
    purged: int  # ids
    offset: int


def purge(deployment: Deployment, game: str) -> Purged:
    """Finishes any purge that was interrupted, and then purges those who are erased by now."""
    return answered_once(deployment, game, Purged, lambda: _purge(deployment, game))


def purge_all(deployment: Deployment) -> list[Purged]:
    """Purges every game of the log. One that fails stops no other, and is raised at the end."""
    purged, failures = [], []
    for game in Rulebook(deployment.log).games():
        try:
            purged.append(purge(deployment, game))
        except LadderlogError as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
    return purged


def _purge(deployment: Deployment, game: str) -> Purged:
    with _as_the_only_purge(deployment):
        settle_swaps(deployment)
        deployment.ledgers.end(game)
        prepare(deployment, [game])
        settle_game(deployment, game)
        found = entries_since(deployment.log, game, 0, "erasure")
        due = {
            at: one.body["player_id"]
            for at, one in found
            if not is_a_pseudonym(one.body["player_id"])
        }
        if due:
            _purge_other_records(deployment, game, set(due.values()))
            _begin_swap(deployment, game, due)
            settle_swaps(deployment)
        _clean_up(deployment, game)
    return Purged(game, len(set(due.values())), deployment.ledgers.end(game))


@contextmanager
def _as_the_only_purge(deployment: Deployment) -> Iterator[None]:
    """Waits for as long as the lease of one that was killed can last."""
    lease, guard = StoreLease(deployment.store, "purge", new_holder()), Guard()
    deadline = time.monotonic() + LEASE_S + 1
    while not lease.take():
        if time.monotonic() > deadline:
            raise Unavailable("another purge is running")
        time.sleep(0.1)
    try:
        with each_second(guard(lease.is_lost)):
            yield
    finally:
        lease.give_up()


def _purge_other_records(deployment: Deployment, game: str, player_ids: set[str]) -> None:
    """This comes first, since afterwards the ids are known only by their hashes."""
    log, bookmarks = deployment.log, Bookmarks(deployment.log)
    purge = Purge(player_ids.__contains__, player_ids)
    purge_profiles(deployment, game, player_ids)
    purge_embedded_topics(log, game, purge)
    purge_answers(bookmarks, game, purge)
    if log.describe(RATINGS):
        modes = Rulebook(log).timeline(game).modes
        keys = (f"{game}:{mode}:{one}".encode() for mode in modes for one in player_ids)
        log.append(RATINGS, [(key, None) for key in keys])


def _begin_swap(deployment: Deployment, game: str, due: dict[int, str]) -> None:
    """Copies the ledger while the flows go on, and then asks for the copy to be put in place."""
    log, topic, player_ids = deployment.log, ledger(game), set(due.values())
    bookmarks, info, end = Bookmarks(log), log.describe(topic), deployment.ledgers.end(game)
    if not (info and info.has_id):  # by which the old ledger is told from the new
        raise Unsafe("a purge needs brokers whose topics have ids; `doctor` says more")
    bookmarks.swaps.put(game, value=None)
    log.delete(purged_copy(game))
    copy_into(
        log, purged_copy(game), lambda _: without_ids(runs_of(log, topic, 0, end), player_ids)
    )
    bookmarks.swaps.put(game, value=Swap("catching up", info.id, list(due)))


def _clean_up(deployment: Deployment, game: str) -> None:
    """Has the store, the archives and the caches made anew from the purged ledger."""
    log, rulebook = deployment.log, Rulebook(deployment.log)
    log.delete(purged_copy(game))  # of a purge that was killed early
    deployment.ledgers.drop_purged_caches(rulebook)
    is_due = rulebook.bookmarks.swaps.get(game) is not None
    if is_due:
        refill(deployment, [game])
    later = Purge(Erasures(rulebook.bookmarks, [game]).is_purged)
    if (rulebook.purges(game) and purge_embedded_topics(log, game, later)) or is_due:
        vacuum(deployment)
    if is_due:
        rulebook.bookmarks.swaps.put(game, value=None)
