"""Proves the store equal to a fresh replay of the log, or names how it differs."""

import time
from typing import NamedTuple

from ...core.address import DISTINCT
from ...core.audit.recheck import recheck
from ...core.audit.view import View
from ...core.errors import Unavailable
from ...core.ladder.ladder import Ladder
from ...runtime.deployment import Deployment
from ...runtime.ledgers import publisher_for
from ...runtime.rulebook import Rulebook
from ...sinks.compare import Difference, compare, compare_archives, whose
from ...sinks.published import StoreContent
from ...sinks.publisher import Publisher
from ...sinks.sent import SentRows
from ...sinks.store import archived_spans
from ...supervision.runner import is_running
from ..rebuild import refill

PATIENCE_S = 60  # with a running flow that is behind
ATTEMPTS = 3


class Verified(NamedTuple):
    ok: bool
    offset: int
    digest: str
    matches_recomputed: int
    differences: list[Difference]
    repaired: list[Difference]  # those that are no longer there


def verify(deployment: Deployment, game: str, repair: bool) -> Verified:
    end = deployment.ledgers.end(game)
    publisher = publisher_for(Rulebook(deployment.log), deployment.store, game)
    ladder = deployment.ledgers.replayed(game, end)
    differences = _differences(deployment, game, publisher, ladder)
    repaired = []
    if differences and repair:
        deployment.ledgers.checkpoints(game).clear()
        refill(deployment, [game])
        repaired = differences
        differences = _differences(deployment, game, publisher, ladder)
    count, wrong = recheck(ladder)
    differences += [Difference(None, None, problem) for problem in wrong]
    remaining = set(differences)
    repaired = [one for one in repaired if one not in remaining]
    digest = View(ladder).digest()
    return Verified(not differences, ladder.offset, digest, count, differences, repaired)


def _differences(
    deployment: Deployment, game: str, publisher: Publisher, ladder: Ladder
) -> list[Difference]:
    """Compares the store with the ladder, leaving out entries that change while it is read."""
    _wait_for_store(deployment, publisher, ladder.offset)
    sent = SentRows()
    for _ in range(ATTEMPTS):
        catalog, shown = publisher.catalog(), publisher.shown_offset()
        if catalog is None:
            return [Difference(None, None, f"the store has no ladder for {game}")]
        archived = archived_spans(deployment.store, catalog)
        deployment.ledgers.advance(game, ladder, shown)
        content = StoreContent(ladder, catalog.rated_modes, archived, sent)
        content.forget_changes()
        found = list(compare(deployment.store, catalog.layout, content))
        found += compare_archives(game, archived, ladder)
        if catalog.outlines != ladder.timeline.outlines:
            problem = "the store has other seasons or boards than the rules"
            found.insert(0, Difference(None, None, problem))
        if shown < ladder.offset:
            behind = f"the store is at offset {shown}, and the ledger at {ladder.offset}"
            return [Difference(None, None, behind), *found]
        if publisher.catalog() == catalog:
            is_cleanly_there = publisher.stored_offset() == shown
            end = shown if is_cleanly_there else deployment.ledgers.end(game)
            deployment.ledgers.advance(game, ladder, end)
            changes = StoreContent(ladder, catalog.rated_modes, archived, sent).changes()
            moved = set()
            for board, players, _ in changes:
                moved.update(whose(catalog.layout, board, one) for one in players)
                moved.add(whose(catalog.layout, board.beside(DISTINCT), b""))
            return [one for one in found if (one.board, one.player_id) not in moved]
    raise Unavailable(f"the store was refilled {ATTEMPTS} times while {game} was compared")


def _wait_for_store(deployment: Deployment, publisher: Publisher, offset: int) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while publisher.shown_offset() < offset and time.monotonic() < deadline:
        if not is_running(deployment, "ladder"):
            return
        time.sleep(0.05)
