"""Keeps two Iceberg tables equal to a replay: `participations` and `standings`."""

import logging
import time
from collections.abc import Iterator

from ...core.audit import increments
from ...core.audit.view import View
from ...core.errors import Unavailable
from ...core.ladder.ladder import Ladder
from ...core.times import to_ms
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook
from ...sinks import iceberg
from ...sinks.iceberg import IcebergTable
from ..audits.origins import with_their_origins
from .export import Exported, Increment, increment, keep_for_next_time

logger = logging.getLogger("ladderlog")


class Mirror:
    """Each table has its own offset, so a crash between their commits loses nothing."""

    def __init__(
        self, deployment: Deployment, game: str, namespace: str, catalog: str | None
    ) -> None:
        self._deployment, self._game, self._namespace = deployment, game, namespace
        deployment.ledgers.end(game)
        self._catalog = iceberg.open_catalog(catalog, namespace)
        self._ladder: Ladder | None = None  # as of the last update
        self._purges = 0

    def update(self) -> Exported:
        log, ledgers, game = self._deployment.log, self._deployment.ledgers, self._game
        rulebook = Rulebook(log)
        ledger_id, end = f"{game} {rulebook.ledger_id(game)}", ledgers.end(game)
        if rulebook.purges(game) != self._purges:
            self._ladder, self._purges = None, rulebook.purges(game)
            ledgers.drop_purged_caches(rulebook)
        blanks = {
            "participations": next(
                with_their_origins(log, game, [increments.PARTICIPATIONS.to_frame()])
            ),
            "standings": increments.STANDINGS.to_frame(),
        }
        plays, standings = (
            IcebergTable(self._catalog, f"{self._namespace}.{name}", ledger_id, blank)
            for name, blank in blanks.items()
        )
        since = min(plays.offset, standings.offset)
        if since >= end:
            return Exported(since, since, 0, 0)
        steps = {at: self._increment(at, end) for at in {plays.offset, standings.offset}}
        rows = self._update_participations(plays, steps[plays.offset])
        ranked = _update_standings(standings, step := steps[standings.offset])
        keep_for_next_time(ledgers, game, step.after)
        self._ladder = step.after
        return Exported(since or None, end, rows, ranked)

    def _increment(self, start: int, end: int) -> Increment:
        ledgers, known = self._deployment.ledgers, self._ladder
        before = (
            known if known and known.offset == start else start and ledgers.at(self._game, start)
        )
        step = increment(ledgers, self._game, before, end)
        return step._replace(before=None) if step.has_lost_ids else step

    def _update_participations(self, table: IcebergTable, step: Increment) -> int:
        """Replaces the span of time in which any has changed, since files are cut by time."""
        view, stale = View(step.after), iceberg.everything()
        if step.before:
            times = [
                at
                for changed in step.participations()
                for rows in changed
                for at in rows["ended_at"].sort()[[0, -1] if len(rows) else []]
            ]
            if not times:
                return table.replace(None, [], step.after.offset)
            view = View(step.after, between_ms=(to_ms(min(times)), to_ms(max(times)) + 1))
            stale = iceberg.between("ended_at", min(times), max(times))
        parts = with_their_origins(
            self._deployment.log, self._game, increments.participation_rows(view)
        )
        return table.replace(stale, parts, step.after.offset)


def follow(mirror: Mirror, every_s: float) -> Iterator[Exported]:
    """Yields each update that has found something new. An outage only delays it."""
    while True:
        try:
            if (done := mirror.update()).since != done.offset:
                yield done
        except Unavailable as error:
            logger.warning("the tables will be updated later: %s", error)
        time.sleep(every_s)


def _update_standings(table: IcebergTable, step: Increment) -> int:
    """Replaces whole boards, since one result moves the ranks of many."""
    game, before, after = step
    boards, stale = after.boards.ids(), iceberg.everything()
    if before:
        changes = {
            one: increments.changed_standings(game, before, after, one)
            for one in increments.changed_boards(before, after)
        }
        boards = [one for one, changed in changes.items() if any(map(len, changed))]
        stale = iceberg.among("board", [one.address(game) for one in boards]) if boards else None
    return table.replace(
        stale, (increments.standing_rows(game, after, one) for one in boards), after.offset
    )
