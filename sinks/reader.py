"""Reads boards from a store: the top, a rank, neighbours. Exact across shards, without a scan."""

import base64
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from decimal import Decimal
from heapq import merge
from typing import NamedTuple, TypeVar

from ..core.address import MARKS, STAMP, Address, BoardId
from ..core.errors import Invalid, NotFound, Unavailable
from ..core.ids import clean_id
from ..core.sortkey import rating_row_of, score_of, split_member
from .store import Layout, Store, offset_of

T = TypeVar("T")

ATTEMPTS = 20
PAGE = 20_000  # members from one shard in one call
MAX_NEIGHBORS = 10_000


class Standing(NamedTuple):
    rank: int
    player_id: str
    score: Decimal


class Page(NamedTuple):
    board: str
    size: int
    offset: int  # every entry takes in all of the ledger before this offset
    entries: list[Standing]
    next_cursor: str | None = None


class Rank(NamedTuple):
    board: str
    player_id: str
    rank: int
    score: Decimal
    exact: bool
    size: int
    offset: int


class _Moved(Exception):
    """The generation was replaced, or the player's score changed, in the middle of a read."""


class _Window(NamedTuple):
    offset: int
    size: int
    ahead: int  # how many members of the board come before these
    members: list[bytes]


class BoardReader:
    """Shards are read one after another, so each may be at a later offset than the one reported."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def top(self, board: str, k: int | None = 10, cursor: str | None = None) -> Page:
        """The first `k` entries, or those after a cursor. All of them if `k` is None."""
        if k is not None and k < 1:
            raise Invalid("k must be at least 1")
        point = _read_cursor(cursor) + b"\0" if cursor else b""
        return self._read(board, lambda view: view.top(point, 2**31 if k is None else k))

    def rank(self, board: str, player_id: str) -> Rank:
        return self._read(board, lambda view: view.rank(clean_id(player_id)))

    def neighbors(self, board: str, player_id: str, n: int = 5) -> Page:
        """The player, and up to `n` entries on either side."""
        if not 0 <= n <= MAX_NEIGHBORS:
            raise Invalid(f"n must be between 0 and {MAX_NEIGHBORS:,}")
        return self._read(board, lambda view: view.neighbors(clean_id(player_id), n))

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

    def _read(self, board: str, read: Callable[["_View"], T]) -> T:
        address = Address.parse(board)
        for _ in range(ATTEMPTS):
            catalog = self._store.catalog(address.game)
            if catalog is None:
                raise NotFound(
                    f"the store has no ladder for a game named {address.game!r}. If the name is "
                    "right, `ladderlog run --until-idle` fills it from the log"
                )
            board_id = address.resolve(catalog.outlines, time.time_ns() // 1_000_000)
            try:
                return read(_View(self._store, catalog.layout, board_id))
            except _Moved:
                continue
        raise Unavailable(f"part of {board} is missing from the store; `ladderlog run` refills it")


class _View:
    """One board in one generation."""

    def __init__(self, store: Store, layout: Layout, board: BoardId) -> None:
        self._store, self._layout, self._board = store, layout, board
        self._name = f"{layout.game}:{board}"

    def top(self, point: bytes, k: int) -> Page:
        window = last = self._window(point, 0, k)
        while (has_more := last.ahead + len(last.members) < last.size) and len(window.members) < k:
            last = self._window(window.members[-1] + b"\0", 0, k - len(window.members))
            window.members.extend(last.members)
        cursor = base64.urlsafe_b64encode(window.members[-1]).decode() if has_more else None
        return self._page(window)._replace(next_cursor=cursor)

    def rank(self, player_id: str) -> Rank:
        key = self._key(player_id)
        window = self._window(key, 0, 0)
        if self._key(player_id) != key:
            raise _Moved
        rank, score = window.ahead + 1, score_of(key)
        return Rank(self._name, player_id, rank, score, True, window.size, window.offset)

    def neighbors(self, player_id: str, n: int) -> Page:
        member = self._key(player_id) + player_id.encode()
        window = self._window(member, n, n + 1)
        if member not in window.members:
            raise _Moved
        return self._page(window)

    def _key(self, player_id: str) -> bytes:
        (key,) = self._store.keys(self._layout, self._board, [player_id.encode(errors="replace")])
        if key is None:
            self._window(b"", 0, 0)  # raises if it is the whole shard that is gone
            raise NotFound(f"{player_id!r} is not on {self._name}")
        return key

    def _window(self, point: bytes, before: int, after: int) -> _Window:
        slices = self._store.slices(self._layout, self._board, point, before, min(after, PAGE))
        offsets = [offset_of(one.version) for one in slices if one.version]
        if len(offsets) < len(slices):
            raise _Moved
        members = list(merge(*(one.members for one in slices)))
        # Past the last member of a shard that has more, the merge would have holes.
        if unfinished := [one for one in slices if after > PAGE and one.ahead + PAGE < one.size]:
            del members[bisect_right(members, min(one.members[-1] for one in unfinished)) :]
        at = bisect_left(members, point)
        first = max(at - before, 0)
        ahead = sum(one.ahead for one in slices) - (at - first)
        return _Window(
            min(offsets), sum(one.size for one in slices), ahead, members[first : at + after]
        )

    def _page(self, window: _Window) -> Page:
        entries, rank, previous_key = [], 0, None
        for position, member in enumerate(window.members, window.ahead + 1):
            key, player_id = split_member(member)
            if previous_key is None and position > 1:  # its tie may begin before the window
                rank = min(position, self._window(key, 0, 0).ahead + 1)
            elif key != previous_key:
                rank = position
            entries.append(Standing(rank, player_id, score_of(key)))
            previous_key = key
        return Page(self._name, window.size, window.offset, entries)


def _read_cursor(cursor: str) -> bytes:
    try:
        member = base64.b64decode(cursor, altchars="-_", validate=True)
        split_member(member)
    except (ValueError, IndexError):
        raise Invalid("the cursor is not one that `top` gave") from None
    return member
