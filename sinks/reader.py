"""Reads boards from a store, or from the archive once they have left it."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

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
from .view import BoardView, Moved, Page, Rank, Standing, read_cursor

T = TypeVar("T", Page, Rank)

ATTEMPTS = 20
MAX_NEIGHBORS = 10_000
HISTOGRAM_S = 1.0  # for which one that was read is used again


class BoardReader:
    """Shards are read one after another, so each may be at a later offset than the one reported."""

    def __init__(self, store: Store, details: bool = False) -> None:
        """With `details`, each answer says what is known `about` its players."""
        self._store, self._details = store, details
        self._histograms: dict[tuple[str, BoardId], tuple[float, Buckets | None]] = {}

    def top(self, board: str, k: int | None = 10, cursor: str | None = None) -> Page:
        """The first `k` entries, or those after a cursor. All of them if `k` is None."""
        if k is not None and k < 1:
            raise Invalid("k must be at least 1")
        point = read_cursor(cursor) + b"\0" if cursor else b""
        return self._read(board, lambda view, *_: view.top(point, 2**31 if k is None else k))

    def rank(self, board: str, player_id: str, exact: bool = False) -> Rank:
        def read(view: BoardView, catalog: Catalog | None, board_id: BoardId) -> Rank:
            may_estimate = catalog and catalog.layout.shards > 1 and not exact
            return view.rank(
                clean_id(player_id),
                self._histogram(catalog, board_id) if catalog and may_estimate else None,
            )

        return self._read(board, read)

    def neighbors(self, board: str, player_id: str, n: int = 5) -> Page:
        """The player, and up to `n` entries on either side."""
        if not 0 <= n <= MAX_NEIGHBORS:
            raise Invalid(f"n must be between 0 and {MAX_NEIGHBORS:,}")
        return self._read(board, lambda view, *_: view.neighbors(clean_id(player_id), n))

    def friends(self, board: str, player_id: str) -> Page:
        """The player and the friends in their profile, ranked among themselves."""
        player_id = clean_id(player_id)
        (profile,) = self.profiles(Address.parse(board).game, [player_id])
        if profile is None:
            raise NotFound(f"{player_id!r} has no profile, and so no friends")
        ids = list({player_id, *map(clean_id, profile["friends"])})
        return self._read(board, lambda view, *_: view.friends(ids), is_own_order=True)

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

    def _read(
        self,
        board: str,
        read: Callable[[BoardView, Catalog | None, BoardId], T],
        is_own_order: bool = False,
    ) -> T:
        address = Address.parse(board)
        for _ in range(ATTEMPTS):
            catalog, now_ms = self._store.catalog(address.game), time.time_ns() // 1_000_000
            if catalog is None:
                raise NotFound(
                    f"the store has no ladder for a game named {address.game!r}. If the name is "
                    "right, `ladderlog run --until-idle` fills it from the log"
                )
            board_id, found = address.resolve(catalog.outlines, now_ms), None
            try:
                found = read(BoardView(self._store, catalog.layout, board_id), catalog, board_id)
            except Moved:
                continue
            except NotFound:
                if not self._archive(catalog, board_id, now_ms):
                    raise
            # A span is marked before its keys go. So if it is not marked now, the read was whole.
            if archive := self._archive(catalog, board_id, now_ms):
                found = read(BoardView(archive, catalog.layout, board_id), None, board_id)
            if found is not None:
                return (
                    self._detailed(found, catalog, board_id, is_own_order)
                    if self._details
                    else found
                )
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

    def _histogram(self, catalog: Catalog, board: BoardId) -> Buckets | None:
        key, now = (catalog.layout.generation, board), time.monotonic()
        if now >= self._histograms.get(key, (now,))[0]:
            (row,) = self._store.keys(catalog.layout, HISTOGRAMS, [str(board).encode()])
            self._histograms = {k: v for k, v in self._histograms.items() if now < v[0]}
            self._histograms[key] = now + HISTOGRAM_S, Buckets(row) if row else None
        return self._histograms[key][1]

    def _detailed(self, found: T, catalog: Catalog, board: BoardId, is_own_order: bool) -> T:
        """On a board of friends, ranks are not the board's, so there are no tiers or changes."""
        entries = (
            found.entries
            if isinstance(found, Page)
            else [Standing(found.rank, found.player_id, found.score)]
        )
        outline, ids = outline_of(catalog.outlines, board), [one.player_id for one in entries]
        profiles = (
            [None] * len(ids) if outline.is_of_clans else self.profiles(catalog.layout.game, ids)
        )
        earlier = self._store.keys(
            catalog.layout, YESTERDAY, [f"{board}:{one}".encode() for one in ids]
        )
        about = {}
        for (rank, player_id, score), profile, was in zip(entries, profiles, earlier, strict=True):
            known = {name: profile[name] for name in ("name", "avatar")} if profile else {}
            if not is_own_order:
                known |= {
                    "tier": outline.tier(rank, float(score), found.size),
                    "change": was and int(was) - rank,
                }
            about[player_id] = {name: value for name, value in known.items() if value is not None}
        return found._replace(about=about if isinstance(found, Page) else about[ids[0]])
