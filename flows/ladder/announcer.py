"""Writes milestones and season ends to the events topic, at least once and under stable ids."""

import time
from collections.abc import Iterator
from typing import Any

import polars as pl

from ...core.address import BoardId
from ...core.entries import identity
from ...core.ladder.ladder import Ladder
from ...core.ladder.milestones import Levels, levels, milestones
from ...log.bookmarks import Bookmarks
from ...log.framing import Framing
from ...log.log import EVENTS, Log, Record
from ...log.sizes import Sizes
from ...schemas.records import EVENT

PAGE_RANKS = 3000
RANK_BYTES, PAGE_BYTES = 20, 6000  # at most: of a rank without its id, and of a page without ranks
EDITION_BYTES = 7  # so that it fits a bookmark
SHARE = 0.05  # the most of its time that a ladder spends on looking for milestones


class Announcer:
    """A bookmark says up to which offset milestones are out, so that a restart repeats none."""

    def __init__(self, log: Log, framing: Framing, bookmarks: Bookmarks, game: str) -> None:
        self._log, self._bookmarks, self._game = log, bookmarks, game
        self._framed = framing.outbound
        self.offset = bookmarks.announced_offset.get(game)  # None until a board has had levels
        self._levels: Levels = {}
        self._seen = 0  # the offset at the last look
        self._next_look = 0.0

    def start_from(self, ladder: Ladder) -> None:
        self._levels = levels(ladder)

    def announce(self, ladder: Ladder) -> None:
        if ladder.offset <= (self.offset or self._seen):
            return
        began = time.monotonic()
        if began < self._next_look:
            return
        now = levels(ladder)
        self._seen = ladder.offset
        if not now and not self.offset:
            return
        events = []
        for board, body in milestones(self._levels, now):
            what = self.offset, body["player_id"], body["top"], body["tier"]
            address = board.address(self._game, body["group"])
            events.append(self._event(ladder, "Milestone", address, body, what))
        if events:
            self._log.ensure(EVENTS)
            self._log.append(EVENTS, events)
        self._bookmarks.announced_offset.put(self._game, value=ladder.offset)
        self._levels = now
        self.offset = ladder.offset
        self._next_look = began + (time.monotonic() - began) / SHARE

    def ended(self, span: str) -> list[BoardId]:
        """Returns the boards of a season whose final ranks have been announced."""
        names = self._bookmarks.editions.names(f"{self._game}/{span}:")
        return [BoardId(span, *name.split(":")) for name in names]

    def season_end(self, ladder: Ladder, board: BoardId, table: pl.DataFrame) -> None:
        """Announces a board's final ranks, unless these very ranks have been announced.

        Each group has its own pages, and all of a board's groups have one edition.
        """
        any_group, score = pl.col("^group$"), pl.col("score").cast(pl.Float64)
        ranks = table.select(any_group, "rank", "player_id", score)
        edition = identity(ranks.write_csv().encode())[:EDITION_BYTES]
        earlier = self._bookmarks.editions.get(self._game, str(board))
        if earlier == int.from_bytes(edition):
            return
        self._log.ensure(EVENTS)
        events = (
            self._event(ladder, "SeasonEnd", address, body, (earlier, edition, at, body["pages"]))
            for address, its in _by_address(self._game, board, ranks)
            for at, body in enumerate(_pages(self._log.sizes, its, edition), 1)
        )
        self._log.append(EVENTS, events)
        self._bookmarks.editions.put(self._game, str(board), value=int.from_bytes(edition))

    def _event(self, ladder: Ladder, kind: str, address: str, body: Any, what: object) -> Record:
        """`what` tells it from the board's other events of its kind, and so makes its id."""
        event_id = identity(repr((address, kind, what)).encode()).hex()
        branch = f"ladderlog.{kind}", body
        event = {"body": branch, "id": event_id, "board": address, "offset": ladder.offset}
        return event_id.encode(), self._framed(EVENTS, EVENT.encode(event))


def _by_address(
    game: str, board: BoardId, ranks: pl.DataFrame
) -> Iterator[tuple[str, pl.DataFrame]]:
    if "group" not in ranks:
        yield board.address(game), ranks
        return
    for (group,), its in ranks.group_by("group", maintain_order=True):
        yield board.address(game, group), its


def _pages(sizes: Sizes, ranks: pl.DataFrame, edition: bytes) -> Iterator[dict[str, Any]]:
    """Cuts final ranks into pages that fit a record. An empty board has one page too."""
    runs = list(ranks.iter_slices(PAGE_RANKS)) or [ranks]
    pages = [page for run in runs for page in sizes.parts(EVENTS, run, _page_bytes)]
    for at, page in enumerate(pages, 1):
        yield {"edition": edition.hex(), "page": at, "pages": len(pages), "ranks": page.to_dicts()}


def _page_bytes(page: pl.DataFrame) -> int:
    return int(page["player_id"].str.len_bytes().sum()) + RANK_BYTES * len(page) + PAGE_BYTES
