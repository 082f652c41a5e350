"""Reads one board from shards: exact across them, and without a scan."""

import base64
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from heapq import merge
from typing import Any, NamedTuple, Protocol
from zlib import crc32

from ..core import sortkey
from ..core.address import BoardId
from ..core.errors import Invalid, NotFound
from ..core.sortkey import Buckets, score_of, split_member
from .store import Counts, Layout, Slice, offset_of

RECOUNTS = 10
PAGE = 20_000  # members from one shard in one call


class Shards(Protocol):
    """A store, or an archive."""

    def keys(
        self, layout: Layout, board: BoardId, players: Sequence[bytes]
    ) -> list[bytes | None]: ...

    def slices(
        self, layout: Layout, board: BoardId, point: bytes, before: int, after: int
    ) -> list[Slice]: ...

    def counts(
        self, layout: Layout, board: BoardId, players: Sequence[bytes], keys: Sequence[bytes]
    ) -> list[Counts]: ...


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
    about: Mapping[str, Mapping[str, Any]] = {}  # by player: any name, avatar, tier and change


class Rank(NamedTuple):
    board: str
    player_id: str
    rank: int
    score: Decimal
    exact: bool
    size: int
    offset: int
    bounds: tuple[int, int]  # the best and the worst that the rank can be
    percentile: float  # how much of the board is ahead
    about: Mapping[str, Any] = {}


class Moved(Exception):
    """The generation was replaced, or the player's score changed, in the middle of a read."""


class _Window(NamedTuple):
    offset: int
    size: int
    ahead: int  # how many members of the board come before these
    members: list[bytes]


class BoardView:
    """One board in one generation."""

    def __init__(self, store: Shards, layout: Layout, board: BoardId) -> None:
        self._store, self._layout, self._board = store, layout, board
        self._name = board.address(layout.game)

    def top(self, point: bytes, k: int) -> Page:
        window = last = self._window(point, 0, k)
        while (has_more := last.ahead + len(last.members) < last.size) and len(window.members) < k:
            last = self._window(window.members[-1] + b"\0", 0, k - len(window.members))
            window.members.extend(last.members)
        cursor = _cursor(window.members[-1]) if has_more else None
        return self._page(window)._replace(next_cursor=cursor)

    def friends(self, player_ids: list[str]) -> Page:
        """Ranked among themselves."""
        players = [player_id.encode() for player_id in player_ids]
        keys = self._store.keys(self._layout, self._board, players)
        members = sorted(key + player for key, player in zip(keys, players, strict=True) if key)
        return self._page(_Window(self._window(b"", 0, 0).offset, len(members), 0, members))

    def ranks(self, player_ids: Sequence[str], buckets: Buckets | None) -> list[Rank | None]:
        """A player whose key has changed by the time that we count is looked up again."""
        ranks: list[Rank | None] = [None] * len(player_ids)
        wanted = dict(enumerate(player_id.encode(errors="replace") for player_id in player_ids))
        for _ in range(RECOUNTS):
            keys = self._store.keys(self._layout, self._board, list(wanted.values()))
            if not all(keys):
                self._window(b"", 0, 0)  # raises if it is a whole shard that is gone
            to_count: dict[int, bytes] = {}
            for at, key in zip(wanted, keys, strict=True):
                if key and buckets and (bounds := buckets.bounds(key))[0] > sortkey.EXACT_RANKS:
                    ranks[at] = self._rank(
                        player_ids[at], key, bounds, False, buckets.size, buckets.offset
                    )
                elif key:
                    to_count[at] = key
            if not to_count:
                return ranks
            order = list(to_count)
            counts = self._store.counts(
                self._layout, self._board, [wanted[at] for at in order], list(to_count.values())
            )
            offset, size = _lowest_offset(counts), sum(one.size for one in counts)
            wanted = {
                order[number]: wanted[order[number]] for one in counts for number in one.moved
            }
            aheads = map(sum, zip(*(one.ahead for one in counts), strict=True))
            for (at, key), ahead in zip(to_count.items(), aheads, strict=True):
                if at not in wanted:
                    ranks[at] = self._rank(
                        player_ids[at], key, (ahead + 1, ahead + 1), True, size, offset
                    )
            if not wanted:
                return ranks
        raise Moved

    def _rank(
        self,
        player_id: str,
        key: bytes,
        bounds: tuple[int, int],
        exact: bool,
        size: int,
        offset: int,
    ) -> Rank:
        rank = (bounds[0] + bounds[1]) // 2
        percentile = round(100_000 * (rank - 1) / (size or 1)) / 1000
        return Rank(
            self._name, player_id, rank, score_of(key), exact, size, offset, bounds, percentile
        )

    def neighbors(self, player_id: str, n: int) -> Page:
        member = self._key(player_id) + player_id.encode()
        window = self._window(member, n, n + 1)
        if member not in window.members:
            raise Moved
        return self._page(window)

    def _key(self, player_id: str) -> bytes:
        (key,) = self._store.keys(self._layout, self._board, [player_id.encode(errors="replace")])
        if key is None:
            self._window(b"", 0, 0)  # raises if it is the whole shard that is gone
            raise absent(player_id, self._name)
        return key

    def _window(self, point: bytes, before: int, after: int) -> _Window:
        slices = self._store.slices(self._layout, self._board, point, before, min(after, PAGE))
        offset = _lowest_offset(slices)
        members = list(merge(*(one.members for one in slices)))
        # Past the last member of a shard that has more, the merge would have holes.
        if unfinished := [one for one in slices if after > PAGE and one.ahead + PAGE < one.size]:
            del members[bisect_right(members, min(one.members[-1] for one in unfinished)) :]
        at = bisect_left(members, point)
        first = max(at - before, 0)
        ahead = sum(one.ahead for one in slices) - (at - first)
        return _Window(offset, sum(one.size for one in slices), ahead, members[first : at + after])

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


def absent(player_id: str, board: str) -> NotFound:
    return NotFound(f"{player_id!r} is not on {board}", "player_id")


def _lowest_offset(shards: Sequence[Slice | Counts]) -> int:
    """A shard that is gone, or that a failover has left half filled, is at none."""
    if not (offset := min(offset_of(one.version or "0") for one in shards)):
        raise Moved
    return offset


def _cursor(member: bytes) -> str:
    """It ends in a checksum. It needs no secret, since it opens nothing that `top` does not."""
    return base64.urlsafe_b64encode(member + crc32(member).to_bytes(4)).decode().rstrip("=")


def read_cursor(cursor: str) -> bytes:
    with suppress(ValueError):
        member = base64.urlsafe_b64decode(f"{cursor}==")[:-4]
        if member and _cursor(member) == cursor:
            return member
    raise Invalid("the cursor is not one that `top` gave", "cursor")
