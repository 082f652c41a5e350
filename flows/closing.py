"""Closes spans once their grace is over: into the archive, out of memory, and out of the store."""

import logging
import time
from pathlib import Path

import polars as pl

from ..core.address import BoardId, parts_of
from ..core.audit.participations import participations
from ..core.audit.view import View
from ..core.errors import Unavailable
from ..core.ladder.ladder import Ladder
from ..core.times import DAY_MS
from ..sinks.archive import Archive, standings_part
from ..sinks.publisher import Publisher
from .announcer import Announcer
from .deployment import Deployment

logger = logging.getLogger("ladderlog")

RETRY_S = 60


class Closer:
    def __init__(
        self, deployment: Deployment, game: str, publisher: Publisher, announcer: Announcer
    ) -> None:
        settings, self._publisher, self._announcer = deployment.settings, publisher, announcer
        root = (settings.archive or str(settings.data / "archive")).rstrip("/")
        self._root = f"{root if '://' in root else Path(root).resolve()}/{settings.prefix}/{game}"
        self._retry_at, self._checked_ms = 0.0, None

    def archive(self, ladder: Ladder) -> list[str]:
        """Write each open span that is due, or was opened again. Returns those written."""
        archived, written = self._publisher.archived, []
        for span in list(archived) if ladder.boards.is_reshaped else ():
            if not ladder.is_over(span):  # the rules have made it longer
                del archived[span]
        if time.monotonic() < self._retry_at:
            return []
        for span in sorted(filter(ladder.is_over, ladder.boards.divisions)):
            try:
                self._write(ladder, span)
                written.append(span)
            except Unavailable as error:
                logger.warning("%s stays open, and will be archived later: %s", span, error)
                self._retry_at = time.monotonic() + RETRY_S
                break
        return written

    def close(self, ladder: Ladder, written: list[str]) -> None:
        """Once the store has them too: drop them from memory, and old ones from the store."""
        boards, day_ms, leaving = ladder.boards, ladder.day_ms or 0, {}
        for span in written:
            boards.close(span)
        if not written and self._checked_ms == day_ms:
            return
        for span in boards.closed.keys() - self._publisher.archived.keys():
            eras, archive = ladder.timeline.eras_of(span), self._archive_of(span)
            if (closed_ms := archive.closed_ms()) is None:
                boards.reopen(span)
            elif eras and closed_ms + eras[-1].rules.seasons.keep_days * DAY_MS <= day_ms:
                leaving[span] = archive.where
        if leaving or self._publisher.archived:
            self._publisher.retire(leaving)
        self._checked_ms = day_ms

    def _write(self, ladder: Ladder, span: str) -> None:
        archive, boards = self._archive_of(span), ladder.boards
        closed_ms = archive.closed_ms() or ladder.day_ms or 0
        ids = [BoardId(span, "", ""), *boards.ids_of(span)]  # the first gives the columns
        if parts_of(span)[0] == "season" and ladder.timeline.eras_of(span):
            archive.write("participations", participations(View(ladder, span)), closed_ms)
        tables: dict[BoardId, pl.DataFrame] = {board: boards.keyed_table(board) for board in ids}
        archive.write("standings", (standings_part(*pair) for pair in tables.items()), closed_ms)
        for board in ids[1:] if parts_of(span)[0] == "season" else ():
            self._announcer.season_end(ladder, board, tables[board])

    def _archive_of(self, span: str) -> Archive:
        return Archive(self._publisher.archived.get(span) or f"{self._root}/{span}")
