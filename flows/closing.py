"""Closes spans once their grace is over: into the archive, out of memory, and out of the store."""

import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from ..core.address import BoardId, parts_of
from ..core.audit.participations import SCHEMA, participations
from ..core.audit.view import View
from ..core.errors import Unavailable
from ..core.ladder.ladder import Ladder
from ..core.times import DAY_MS
from ..log.bookmarks import Bookmarks, archive_mark
from ..sinks.archive import Archive, standings_part
from ..sinks.publisher import Publisher
from . import metrics
from .announcer import Announcer
from .cores import leaving_a_core
from .deployment import Deployment

logger = logging.getLogger("ladderlog")

RETRY_S = 60
NONE, SOUND, STALE = range(3)  # a span's archive
NO_BOARD = BoardId("", "", "")  # whose empty part gives the columns


class Closer:
    """A bookmark for each span says whether it has an archive, and whether that is up to date."""

    def __init__(
        self,
        deployment: Deployment,
        game: str,
        ledger_id: str,
        publisher: Publisher,
        announcer: Announcer,
    ) -> None:
        settings, self._publisher, self._announcer = deployment.settings, publisher, announcer
        root = (settings.archive or str(settings.data / "archive")).rstrip("/")
        self._root = f"{root if '://' in root else Path(root).resolve()}/{settings.prefix}/{game}"
        self._game, self._ledger_id, self._bookmarks = game, ledger_id, Bookmarks(deployment.log)
        self._retry_at, self._checked_ms = 0.0, None

    def archive(self, ladder: Ladder) -> list[str]:
        """Write each open span that is due, or was opened again. Returns those written."""
        boards, archived, written = ladder.boards, self._publisher.archived, []
        for span, where in archived.items():
            if where != self._archive_of(span).where:  # the folder was moved, or another named
                boards.reopen(span)
        for span in sorted(filter(ladder.is_over, boards.divisions)):
            if time.monotonic() >= self._retry_at and self._try(partial(self._write, ladder), span):
                written.append(span)
            elif self._state(span) == SOUND:
                self._mark(span, STALE)
        # A span whose archive is out of date, or that goes on again, comes back to the store.
        self._publisher.take_back((archived.keys() & boards.divisions.keys()) - set(written))
        return written

    def close(self, ladder: Ladder, written: list[str]) -> None:
        """Once the store has them too: drop them from memory, and old ones from the store."""
        boards, day_ms, archived = ladder.boards, ladder.day_ms or 0, self._publisher.archived
        for span in written:
            boards.close(span)
        for span in boards.divisions:
            if (
                self._state(span)
                and not ladder.is_over(span)
                and time.monotonic() >= self._retry_at
            ):
                self._try(partial(self._blank, ladder), span)
        if not written and self._checked_ms == day_ms:
            return
        leaving = {span: self._archive_of(span).where for span in written if span in archived}
        for span in boards.closed.keys() - archived.keys():
            eras, archive = ladder.timeline.eras_of(span), self._archive_of(span)
            if (closed_ms := archive.closed_ms()) is None:
                boards.reopen(span)
            elif eras and closed_ms + eras[-1].rules.seasons.keep_days * DAY_MS <= day_ms:
                leaving[span] = archive.where
        if leaving or archived:
            self._publisher.retire(leaving)
        self._checked_ms = day_ms

    def _try(self, write: Callable[[str], None], span: str) -> bool:
        try:
            write(span)
        except Unavailable as error:
            logger.warning("%s stays open, and will be archived later: %s", span, error)
            metrics.ARCHIVE_FAILURES.inc()
            self._retry_at = time.monotonic() + RETRY_S
            return False
        return True

    @leaving_a_core()
    def _write(self, ladder: Ladder, span: str) -> None:
        archive, boards = self._archive_of(span, ladder.offset), ladder.boards
        closed_ms = archive.closed_ms() or ladder.day_ms or 0
        tables = {board: boards.keyed_table(board) for board in boards.ids_of(span)}
        nothing = boards.keyed_table(BoardId(span, "", ""))
        if is_season := parts_of(span)[0] == "season":
            archive.write("participations", participations(View(ladder, span)), closed_ms)
        parts = (standings_part(*pair) for pair in [(NO_BOARD, nothing), *tables.items()])
        archive.write("standings", parts, closed_ms)
        if is_season:
            for board, table in (
                dict.fromkeys(self._announcer.ended(span), nothing) | tables
            ).items():
                self._announcer.season_end(ladder, board, table)
        self._mark(span, SOUND)

    def _blank(self, ladder: Ladder, span: str) -> None:
        """The archive of a span that goes on again would miss corrections and erasures."""
        archive = self._archive_of(span, ladder.offset)
        nothing = ladder.boards.keyed_table(BoardId(span, "", ""))
        archive.write("participations", [pl.DataFrame(schema=SCHEMA)], 0)
        archive.write("standings", [standings_part(NO_BOARD, nothing)], 0)
        self._mark(span, NONE)

    def _archive_of(self, span: str, offset: int = 0) -> Archive:
        return Archive(f"{self._root}/{span}", str(offset), self._ledger_id)

    def _state(self, span: str) -> int:
        return self._bookmarks.number(archive_mark(self._game, span)) or NONE

    def _mark(self, span: str, state: int) -> None:
        if state != self._state(span):
            self._bookmarks.put(archive_mark(self._game, span), state)
