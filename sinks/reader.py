"""Reads boards from a store, or from the archive once they have left it."""

import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..core.address import (
    ARCHIVED,
    HISTOGRAMS,
    MARKS,
    STAMP,
    YESTERDAY,
    Address,
    BoardId,
    outline_of,
)
from ..core.errors import Invalid, NotFound, Unavailable
from ..core.ids import clean_id
from ..core.sortkey import Buckets, rating_row_of
from .store import PROFILE_ROWS, Catalog, Store
from .view import BoardView, Moved, Page, Rank, Standing, absent, read_cursor

T = TypeVar("T")
ATTEMPTS = 20
MAX_NEIGHBORS = 10_000
RANKS_AT_ONCE = 1000  # which holds a shard for some milliseconds
HISTOGRAM_S = 1.0  # for which one that was read is used again


class Opened(NamedTuple):
    view: BoardView
    catalog: Catalog
    board: BoardId


class BoardReader:
    """Shards are read one after another, so each may be at a later offset than the one reported."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._histograms: dict[tuple[str, BoardId], tuple[float, Buckets | None]] = {}

    def top(self, board: str, k: int | None = 10, cursor: str | None = None) -> Page:
        """The first `k` entries, or those after a cursor. All of them if `k` is None."""
        if k is not None and k < 1:
            raise Invalid("k must be at least 1", "k")
        point = read_cursor(cursor) + b"\0" if cursor else b""
        return self._page(board, lambda view: view.top(point, 2**31 if k is None else k))

    def rank(self, board: str, player_id: str, exact: bool = False) -> Rank:
        (found,) = self.ranks(board, [player_id], exact, details=True)
        if found is None:
            raise absent(player_id, board)
        return found

    def ranks(
        self, board: str, player_ids: Sequence[str], exact: bool = False, details: bool = False
    ) -> list[Rank | None]:
        def read(ids: list[str], opened: Opened) -> list[Rank | None]:
            may_estimate = opened.catalog.layout.shards > 1 and not exact
            ranks = opened.view.ranks(ids, self._histogram(opened) if may_estimate else None)
            if details and (found := [one for one in ranks if one]):
                about = self._about(opened, found, found[0].size)
                return [one and Rank(*one[:-1], about[one.player_id]) for one in ranks]
            return ranks

        ids = list(map(clean_id, player_ids))
        runs = (ids[at : at + RANKS_AT_ONCE] for at in range(0, len(ids) or 1, RANKS_AT_ONCE))
        return [rank for run in runs for rank in self._read(board, partial(read, run))]

    def neighbors(self, board: str, player_id: str, n: int = 5) -> Page:
        """The player, and up to `n` entries on either side."""
        if not 0 <= n <= MAX_NEIGHBORS:
            raise Invalid(f"n must be between 0 and {MAX_NEIGHBORS:,}", "n")
        return self._page(board, lambda view: view.neighbors(clean_id(player_id), n))

    def friends(self, board: str, player_id: str) -> Page:
        """The player and the friends in their profile, ranked among themselves."""
        player_id = clean_id(player_id)
        (profile,) = self.profiles(Address.parse(board).game, [player_id])
        if profile is None:
            raise NotFound(f"{player_id!r} has no profile, and so no friends", "player_id")
        ids = list({player_id, *map(clean_id, profile["friends"])})
        return self._page(board, lambda view: view.friends(ids), is_own_order=True)

    def confirmed(self, board: str) -> float | None:
        """Ask before a read: that then takes in all that the ledger held at this time."""
        return self._store.confirmed(Address.parse(board).game)

    def catalog(self, game: str) -> Catalog:
        if (catalog := self._store.catalog(game)) is None:
            raise NotFound(
                f"the store has no ladder for a game named {game!r}. If the name is "
                "right, `ladderlog run --until-idle` fills it from the log"
            )
        return catalog

    def profiles(self, game: str, player_ids: Sequence[str]) -> list[dict[str, Any] | None]:
        names = [f"{game}:{player_id}".encode(errors="replace") for player_id in player_ids]
        rows = self._store.keys(self._store.profiles, PROFILE_ROWS, names)
        return [json.loads(row) if row else None for row in rows]

    def ratings(self, game: str, mode: str, player_ids: Sequence[str]) -> list[list[float] | None]:
        """Each player's rating row, if they have one. The mode must be one that has matchmaking."""
        players = [player_id.encode(errors="replace") for player_id in player_ids]
        for _ in range(ATTEMPTS):
            catalog = self._store.catalog(game)
            if catalog is None or not (catalog.rated_modes is None or mode in catalog.rated_modes):
                break
            keys = self._store.keys(catalog.layout, BoardId.of_ratings(mode), players)
            if all(keys) or all(self._store.versions(catalog.layout)):
                return [rating_row_of(key) if key else None for key in keys]
        raise Unavailable(f"the store has no ratings for {game}'s {mode}; `ladderlog run` fills it")

    def marks(self, game: str, stamp: bytes | None) -> tuple[bytes | None, dict[str, bytes]] | None:
        """Who is banned or a smurf, with a stamp of that. None if the given stamp still holds."""
        catalog = self._store.catalog(game)
        if catalog is None or (now := self._store.keys(catalog.layout, MARKS, [STAMP])[0]) == stamp:
            return None
        layout = catalog.layout
        rows = [self._store.dump(layout, shard, MARKS)[1] for shard in range(layout.shards)]
        versions = set(self._store.versions(layout))
        if None in versions:
            return None
        marks = {who.decode(): mark for some in rows for who, mark in some.items() if who != STAMP}
        is_settled = len(versions) == 1 and "+" not in str(*versions)
        return now if is_settled else b"ask again", marks

    def _page(
        self, board: str, read: Callable[[BoardView], Page], is_own_order: bool = False
    ) -> Page:
        def detailed(opened: Opened) -> Page:
            page = read(opened.view)
            return page._replace(
                about=self._about(opened, page.entries, None if is_own_order else page.size)
            )

        return self._read(board, detailed)

    def _read(self, board: str, read: Callable[[Opened], T]) -> T:
        address = Address.parse(board)
        for _ in range(ATTEMPTS):
            catalog, now_ms = self.catalog(address.game), time.time_ns() // 1_000_000
            board_id = address.resolve(catalog.outlines, now_ms)
            try:
                found = read(
                    Opened(BoardView(self._store, catalog.layout, board_id), catalog, board_id)
                )
            except Moved:
                continue
            except NotFound as error:
                found = error
            # A span is marked before its keys go. So if it is not marked now, the read was whole.
            if archive := self._archive(catalog, board_id, now_ms):
                return read(Opened(BoardView(archive, catalog.layout, board_id), catalog, board_id))
            if isinstance(found, NotFound):
                raise found
            return found
        raise Unavailable(f"part of {board} is missing from the store; `ladderlog run` refills it")

    def _archive(self, catalog: Catalog, board: BoardId, now_ms: int) -> Any:
        if all(
            one.end_ms <= now_ms for era in catalog.outlines if (one := era.bounds(board.season))
        ):
            (where,) = self._store.keys(catalog.layout, ARCHIVED, [board.season.encode()])
            if where:
                from .archive import Archive

                return Archive(where.decode(), self._store.versions(catalog.layout)[0] or "0")
        return None

    def _histogram(self, opened: Opened) -> Buckets | None:
        _, catalog, board = opened
        key, now = (catalog.layout.generation, board), time.monotonic()
        if now >= (held := self._histograms.get(key, (now, None)))[0]:
            (row,) = self._store.keys(catalog.layout, HISTOGRAMS, [str(board).encode()])
            held = now + HISTOGRAM_S, Buckets(row) if row else None
            fresh = {k: v for k, v in self._histograms.items() if now < v[0]}
            self._histograms = fresh | {key: held}  # replaced whole, since threads share it
        return held[1]

    def _about(
        self, opened: Opened, entries: Sequence[Standing | Rank], size: int | None
    ) -> dict[str, dict[str, Any]]:
        """Without a `size`, the ranks are not the board's, so there are no tiers or changes."""
        _, catalog, board = opened
        outline, ids = outline_of(catalog.outlines, board), [one.player_id for one in entries]
        profiles = (
            [None] * len(ids) if outline.is_of_clans else self.profiles(catalog.layout.game, ids)
        )
        start = f"{board}:"
        earlier = self._store.keys(
            catalog.layout, YESTERDAY, [(start + one).encode() for one in ids]
        )
        about = {}
        for entry, profile, was in zip(entries, profiles, earlier, strict=True):
            known = {name: profile[name] for name in ("name", "avatar")} if profile else {}
            if size and outline.tiers:
                known["tier"] = outline.tier(entry.rank, float(entry.score), size)
            if size and was:
                known["change"] = int(was) - entry.rank
            about[entry.player_id] = {name: one for name, one in known.items() if one is not None}
        return about
