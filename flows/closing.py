"""Closes spans once their grace is over: into the archive, out of memory, and out of the store."""

import logging
import time
from collections.abc import Callable, Iterator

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
from .archives import archive_root, record_archive_root, recorded_archive_root
from .cores import leaving_a_core
from .deployment import Deployment

logger = logging.getLogger("ladderlog")

RETRY_S = 60
NONE, SOUND, STALE = range(3)  # a span's archive
_NO_BOARD = BoardId("", "", "")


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
        self._game = game
        self._ledger_id = ledger_id
        self._publisher = publisher
        self._announcer = announcer
        self._bookmarks = Bookmarks(deployment.log)
        self._settings = deployment.settings
        self._root = recorded_archive_root(self._bookmarks) or archive_root(self._settings)
        self._moved = list(publisher.archived)  # the spans whose archive may be somewhere else
        self._retry_at = 0.0
        self._checked_ms: int | None = None  # the day on which it last looked for spans to retire

    def archive(self, ladder: Ladder) -> list[str]:
        """Write each open span that is due, or was opened again. Returns those written."""
        boards = ladder.boards
        self._moved = list(filter(self._has_moved, self._moved))
        for span in self._moved:
            boards.reopen(span)
        written = []
        for span in sorted(filter(ladder.is_over, boards.divisions)):
            if self._try(self._write, ladder, span):
                written.append(span)
            elif self._state(span) == SOUND:
                self._mark(span, STALE)
        # A span whose archive is out of date, or that goes on again, comes back to the store.
        reopened = self._publisher.archived.keys() & boards.divisions.keys()
        self._publisher.take_back(reopened - set(written))
        return written

    def close(self, ladder: Ladder, written: list[str]) -> None:
        """Once the store has them too: drop them from memory, and old ones from the store."""
        for span in written:
            ladder.boards.close(span)
        for span in ladder.boards.divisions:
            if self._state(span) != NONE and not ladder.is_over(span):
                self._try(self._blank, ladder, span)
        day_ms = ladder.day_ms or 0
        if written or self._checked_ms != day_ms:
            self._retire(ladder, written, day_ms)
            self._checked_ms = day_ms

    def _retire(self, ladder: Ladder, written: list[str], day_ms: int) -> None:
        archived = self._publisher.archived
        leaving = [span for span in written if span in archived]  # again, since they may have moved
        for span in ladder.boards.closed.keys() - archived.keys():
            eras = ladder.timeline.eras_of(span)
            closed_ms = self._archive_of(span).closed_ms()
            if closed_ms is None:  # it is lost or damaged, so it has to be written again
                ladder.boards.reopen(span)
            elif eras and closed_ms + eras[-1].rules.seasons.keep_days * DAY_MS <= day_ms:
                leaving.append(span)
        if leaving or archived:
            self._publisher.retire({span: self._archive_of(span).where for span in leaving})

    def _has_moved(self, span: str) -> bool:
        """Whether the store sends its readers to another folder than the one now named."""
        return self._publisher.archived.get(span) not in (None, self._archive_of(span).where)

    def _try(self, write: Callable[[Ladder, str], None], ladder: Ladder, span: str) -> bool:
        """After a failure, nothing is tried for a while."""
        if time.monotonic() < self._retry_at:
            return False
        try:
            write(ladder, span)
        except Unavailable as error:
            logger.warning("%s stays open, and will be archived later: %s", span, error)
            metrics.ARCHIVE_FAILURES.inc()
            self._retry_at = time.monotonic() + RETRY_S
            return False
        return True

    @leaving_a_core()
    def _write(self, ladder: Ladder, span: str) -> None:
        # The embedded log's archive lies beside it by default, wherever that folder is moved.
        if self._settings.kafka and not recorded_archive_root(self._bookmarks):
            record_archive_root(self._bookmarks, self._root)
        archive = self._archive_of(span, ladder.offset)
        closed_ms = archive.closed_ms() or ladder.day_ms or 0
        tables = {board: ladder.boards.keyed_table(board) for board in ladder.boards.ids_of(span)}
        is_season = parts_of(span)[0] == "season"
        if is_season:
            archive.write("participations", participations(View(ladder, span)), closed_ms)
        archive.write("standings", _standings(ladder, tables), closed_ms)
        if is_season:
            # A board that has lost all its players since it was announced is announced as empty.
            announced = dict.fromkeys(self._announcer.ended(span), _empty_table(ladder))
            for board, table in (announced | tables).items():
                self._announcer.season_end(ladder, board, table)
        self._mark(span, SOUND)

    def _blank(self, ladder: Ladder, span: str) -> None:
        """The archive of a span that goes on again would miss corrections and erasures."""
        archive = self._archive_of(span, ladder.offset)
        archive.write("participations", [pl.DataFrame(schema=SCHEMA)], 0)
        archive.write("standings", _standings(ladder, {}), 0)
        self._mark(span, NONE)

    def _archive_of(self, span: str, offset: int = 0) -> Archive:
        return Archive(
            f"{self._root}/{self._settings.prefix}/{self._game}/{span}",
            str(offset),
            self._ledger_id,
        )

    def _state(self, span: str) -> int:
        return self._bookmarks.number(archive_mark(self._game, span)) or NONE

    def _mark(self, span: str, state: int) -> None:
        if state != self._state(span):
            self._bookmarks.put(archive_mark(self._game, span), state)


def _standings(ladder: Ladder, tables: dict[BoardId, pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """An empty part comes first, so that a span without boards has the columns too."""
    yield standings_part(_NO_BOARD, _empty_table(ladder))
    for board, table in tables.items():
        yield standings_part(board, table)


def _empty_table(ladder: Ladder) -> pl.DataFrame:
    return ladder.boards.keyed_table(_NO_BOARD)
