"""Closes spans once their grace is over: into the archive, out of memory, and out of the store."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

import polars as pl

from ...core.address import BoardId, parts_of
from ...core.audit.participations import SCHEMA, participations
from ...core.audit.view import View
from ...core.errors import Unavailable
from ...core.ladder.boards import NO_MEMBERS
from ...core.ladder.ladder import Ladder
from ...core.times import DAY_MS
from ...log.bookmarks import ArchiveState, Bookmarks
from ...runtime import metrics
from ...runtime.background import BackgroundCalls, NotYet
from ...runtime.cores import leaving_a_core
from ...runtime.settings import Settings
from ...runtime.troubles import note_trouble
from ...sinks.archive import Archive, standings_part
from ...sinks.publisher import Publisher
from .announcer import Announcer
from .staging import Staged, Written

logger = logging.getLogger("ladderlog")

RETRY_S = 60
# How long the boards wait for an archive, beside a few times what its tables took to make. They
# wait longer for a span that has left the store, which would otherwise have to be refilled.
PATIENCE_S, RETIRED_PATIENCE_S = 0.5, 3
_NO_BOARD = BoardId("", "", "")


class Archiver:
    """A bookmark for each span says whether it has an archive, and whether that is up to date.

    The archive is used from another thread, so that one that stalls holds up no board. A span
    stays open, and in the store, until its archive is known to equal it.
    """

    def __init__(
        self,
        settings: Settings,
        bookmarks: Bookmarks,
        game: str,
        publisher: Publisher,
        announcer: Announcer,
    ) -> None:
        self._settings, self._bookmarks, self._game = settings, bookmarks, game
        self._publisher, self._announcer = publisher, announcer
        self._root = bookmarks.archive_root.get() or settings.archive_root
        self._moved = list(publisher.archived)  # the spans whose archive may be somewhere else
        self._retry_at = 0.0
        self._is_patient = False  # whether it waits for the archive for as long as that takes
        self._background = BackgroundCalls()
        self._staging = settings.data / "archiving" / f"{settings.prefix}.{game}"
        self._written: list[str] = []  # by `archive`, for `close`
        self._is_behind = False  # something that was due has been left undone, in this round
        self._closed_ms: dict[str, int | None] = {}  # of the archives that were checked today
        self._day_ms: int | None = None
        self._rewritten: set[str] = set()  # since it last looked for spans to retire

    def archive(self, ladder: Ladder) -> None:
        """Writes each open span that is due, or was opened again."""
        boards, self._is_behind = ladder.boards, False
        if ladder.day_ms != self._day_ms:
            self._day_ms, self._closed_ms = ladder.day_ms, {}
        self._moved = list(filter(self._has_moved, self._moved))
        for span in self._moved:
            boards.reopen(span)
        written = self._written = []
        for span in sorted(filter(ladder.is_over, boards.open)):
            if self._try(partial(self._write, ladder, span)):
                written.append(span)
            elif self._state(span) == ArchiveState.CURRENT:
                self._set_state(span, ArchiveState.STALE)
        # A span whose archive is out of date, or that goes on again, comes back to the store.
        reopened = self._publisher.archived.keys() & boards.open.keys()
        self._publisher.take_back(reopened - set(written))

    def close(self, ladder: Ladder) -> None:
        """Drops those from memory, and old ones from the store. They must have been published."""
        written, self._written = self._written, []
        for span in written:
            ladder.boards.close(span)
        for span in ladder.boards.open:
            if self._state(span) != ArchiveState.NONE and not ladder.is_over(span):
                self._try(partial(self._blank, ladder, span))
        self._rewritten.update(written)
        if self._rewritten or self._is_check_due(ladder):
            self._try(partial(self._retire, ladder))
        if not self._is_behind:
            note_trouble(self._bookmarks, self._game, "archive", None)

    def wait(self) -> bool:
        """Waits for the archive, from now on. False if there was nothing to wait for."""
        self._is_patient = True
        return self._background.wait()

    def _retire(self, ladder: Ladder) -> None:
        archived, today_ms = self._publisher.archived, ladder.day_ms or 0
        leaving = list(self._rewritten & archived.keys())  # again, since they may have moved
        kept, is_due = ladder.boards.closed.keys() - archived.keys(), self._is_check_due(ladder)
        for span in sorted(kept if is_due else kept & self._rewritten):
            versions = ladder.timeline.versions_of(span)
            closed_ms = self._checked(span)
            if closed_ms is None:  # it is lost or damaged, so it has to be written again
                ladder.boards.reopen(span)
            elif versions and today_ms - closed_ms >= versions[-1].rules.seasons.keep_days * DAY_MS:
                leaving.append(span)
        if leaving or archived:
            self._publisher.retire({span: self._archive_of(span).where for span in leaving})
        self._rewritten = set()
        if is_due:
            self._bookmarks.checked_day_ms.put(self._game, value=today_ms)

    def _is_check_due(self, ladder: Ladder) -> bool:
        is_new_day = ladder.day_ms != self._bookmarks.checked_day_ms.get(self._game)
        return is_new_day and bool(ladder.boards.closed)

    def _checked(self, span: str) -> int | None:
        """Returns when a span was closed, if its archive is whole. That is checked once a day."""
        if span not in self._closed_ms:
            archive, name = self._archive_of(span), ("check", span)
            self._closed_ms |= self._background.late_answer(name) or self._background.run(
                name, lambda: {span: archive.closed_ms()}, self._patience_s(span)
            )
        return self._closed_ms[span]

    def _has_moved(self, span: str) -> bool:
        """Says whether the store sends its readers to another folder than the one now named."""
        return self._publisher.archived.get(span) not in (None, self._archive_of(span).where)

    def _try(self, step: Callable[[], None]) -> bool:
        """Returns False if a step is left for later. After a failure, none is tried for a while."""
        try:
            if time.monotonic() >= self._retry_at:
                step()
                return True
        except NotYet:
            pass
        except Unavailable as error:
            message = "%s: what is over stays open, to be archived later: %s"
            logger.warning(message, self._game, error)
            metrics.ARCHIVE_FAILURES.inc()
            note_trouble(self._bookmarks, self._game, "archive", str(error))
            self._retry_at = time.monotonic() + RETRY_S
        self._is_behind = True
        return False

    def _write(self, ladder: Ladder, span: str) -> None:
        # The embedded log's archive lies beside it by default, wherever that folder is moved.
        if self._settings.kafka and not self._bookmarks.archive_root.get():
            self._bookmarks.archive_root.put(value=self._root)
        late = self._background.late_answer(("write", span))
        is_season = parts_of(span)[0] == "season"
        with leaving_a_core():
            ids = ladder.boards.ids_of(span)
            tables = {board: ladder.boards.members(board) for board in ids}
            files = {"participations": participations(View(ladder, span))} if is_season else {}
            files["standings"] = _standings(tables)
            written = self._put(ladder, span, files, ladder.day_ms or 0, late)
            if is_season:
                # A board that has lost all its players since it was announced is announced empty.
                announced = dict.fromkeys(self._announcer.ended(span), NO_MEMBERS)
                for board, table in (announced | tables).items():
                    self._announcer.season_end(ladder, board, table)
        self._closed_ms[span] = written.closed_ms
        self._set_state(span, ArchiveState.CURRENT)

    def _blank(self, ladder: Ladder, span: str) -> None:
        """Empties the archive of a span that goes on again, since it would miss later changes."""
        late = self._background.late_answer(("blank", span))
        files = {
            "participations": [pl.DataFrame(schema=SCHEMA)],
            "standings": _standings({}),
        }
        self._put(ladder, span, files, None, late)
        self._set_state(span, ArchiveState.NONE)

    def _put(
        self,
        ladder: Ladder,
        span: str,
        files: Mapping[str, Iterable[pl.DataFrame]],
        day_ms: int | None,
        late: Written | None,
    ) -> Written:
        """Writes these tables, unless a call that came `late` has written the very same."""
        if late and late.offset == ladder.offset:
            return late
        began = time.monotonic()
        staged = Staged(files, ladder.offset, self._staging)
        if late and staged.is_same_as(late):
            return late
        write = partial(staged.write_to, self._archive_of(span, ladder.offset), day_ms)
        name = "blank" if day_ms is None else "write", span
        patience_s = self._patience_s(span) + 3 * (time.monotonic() - began)
        try:
            return self._background.run(name, write, patience_s)
        except NotYet:
            self._set_state(span, ArchiveState.STALE)  # to be blanked, should the span go on
            raise

    def _patience_s(self, span: str) -> float:
        if self._is_patient:
            return math.inf
        return RETIRED_PATIENCE_S if span in self._publisher.archived else PATIENCE_S

    def _archive_of(self, span: str, offset: int = 0) -> Archive:
        where = f"{self._root}/{self._settings.prefix}/{self._game}/{span}"
        return Archive(where, str(offset), self._publisher.ledger_id)

    def _state(self, span: str) -> ArchiveState:
        return self._bookmarks.archives.get(self._game, span) or ArchiveState.NONE

    def _set_state(self, span: str, state: ArchiveState) -> None:
        if state != self._state(span):
            self._bookmarks.archives.put(self._game, span, value=state)


def _standings(tables: dict[BoardId, pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yields an empty part first, so that a span without boards has the columns too."""
    yield standings_part(_NO_BOARD, NO_MEMBERS)
    for board, table in tables.items():
        yield standings_part(board, table)
