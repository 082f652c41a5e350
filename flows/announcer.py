"""Writes milestones and season ends to the events topic, at least once and under stable ids."""

import time
from collections.abc import Iterable
from typing import Any

import polars as pl

from ..core.address import BoardId
from ..core.entries import identity
from ..core.ladder.ladder import Ladder
from ..core.ladder.milestones import Levels, levels, milestones
from ..log.bookmarks import Bookmarks
from ..log.log import EVENTS, Record
from ..schemas.records import EVENT
from .deployment import Deployment

PAGE_RANKS = 3000
SHARE = 0.05  # the most of its time that a ladder spends on looking for milestones


class Announcer:
    """A bookmark says up to which offset milestones are out, so that a restart repeats none."""

    def __init__(self, deployment: Deployment, game: str) -> None:
        self._log, self._game, self._bookmarks = deployment.log, game, Bookmarks(deployment.log)
        self.offset = self._bookmarks.number(f"announced/{game}")
        self._levels: Levels = {}
        self._framed = deployment.outbound
        self._next_look, self._seen = 0.0, 0

    def start_from(self, ladder: Ladder) -> None:
        self._levels = levels(ladder)

    def announce(self, ladder: Ladder) -> None:
        if (
            ladder.offset <= (self.offset or self._seen)
            or (began := time.monotonic()) < self._next_look
        ):
            return
        now, self._seen = levels(ladder), ladder.offset
        if now or self.offset:
            events = (
                self._event(
                    ladder,
                    "Milestone",
                    board,
                    body,
                    (self.offset, body["player_id"], body["top"], body["tier"]),
                )
                for board, body in milestones(self._levels, now)
            )
            self._append(list(events))
            self._bookmarks.put(f"announced/{self._game}", ladder.offset)
            self._levels, self.offset = now, ladder.offset
            self._next_look = began + (time.monotonic() - began) / SHARE

    def ended(self, span: str) -> list[BoardId]:
        """The boards of a season whose final ranks have been announced."""
        names = self._bookmarks.under(f"ended/{self._game}/{span}:")
        return [BoardId(span, *name.split(":")) for name in names]

    def season_end(self, ladder: Ladder, board: BoardId, table: pl.DataFrame) -> None:
        """Unless these very ranks have been announced."""
        ranks = table.select("rank", "player_id", pl.col("score").cast(pl.Float64))
        edition, mark = identity(ranks.write_csv().encode())[:7], f"ended/{self._game}/{board}"
        if self._bookmarks.number(mark) != int.from_bytes(edition):
            pages = list(ranks.iter_slices(PAGE_RANKS)) or [ranks]
            bodies = (
                {
                    "edition": edition.hex(),
                    "page": at,
                    "pages": len(pages),
                    "ranks": page.to_dicts(),
                }
                for at, page in enumerate(pages, 1)
            )
            earlier = self._bookmarks.number(mark)
            self._append(
                self._event(ladder, "SeasonEnd", board, body, (earlier, edition, body["page"]))
                for body in bodies
            )
            self._bookmarks.put(mark, int.from_bytes(edition))

    def _event(self, ladder: Ladder, kind: str, board: BoardId, body: Any, what: object) -> Record:
        address = board.address(self._game)
        event_id = identity(repr((address, kind, what)).encode()).hex()
        event = {
            "body": (f"ladderlog.{kind}", body),
            "id": event_id,
            "board": address,
            "offset": ladder.offset,
        }
        return event_id.encode(), self._framed(EVENTS, EVENT.encode(event))

    def _append(self, records: Iterable[Record]) -> None:
        if records:
            self._log.ensure(EVENTS)
            self._log.append(EVENTS, records)
