"""Reads one board from shards: exact across them, and without a scan."""

import base64
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from heapq import merge
from typing import Any, NamedTuple
from zlib import crc32

from ..core import sortkey
from ..core.address import BoardId
from ..core.errors import Invalid, NotFound
from ..core.ids import shown_id
from ..core.sortkey import Buckets, score_of, split_member
from .store import Counts, Layout, Shards, Slice, offset_of

RECOUNTS = 10
PAGE = 20_000  # members from one shard in one call

Bounds = tuple[int, int]  # the best and the worst that a rank can be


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
    bounds: Bounds
    percentile: float  # how much of the board is ahead
    about: Mapping[str, Any] = {}


class Moved(Exception):
    """The generation was replaced, or the player's score changed, in the middle of a read."""


class _Window(NamedTuple):
    offset: int
    size: int
    ahead: int  # how many members of the board come before these
    members: list[bytes]

    @property
    def has_more(self) -> bool:
        return self.ahead + len(self.members) < self.size


class BoardView:
    """Reads one board in one generation."""

    def __init__(self, store: Shards, layout: Layout, board: BoardId) -> None:
        self._store = store
        self._layout = layout
        self._board = board
        self._name = board.address(layout.game)
        self.was_empty = False  # whether a read has found no one on the board

    def top(self, point: bytes, k: int) -> Page:
        window = last = self._window(point, 0, k)
        while last.has_more and len(window.members) < k:
            last = self._window(window.members[-1] + b"\0", 0, k - len(window.members))
            window.members.extend(last.members)
        cursor = _cursor(window.members[-1]) if last.has_more else None
        return self._page(window)._replace(next_cursor=cursor)

    def friends(self, player_ids: list[str]) -> Page:
        """Returns these players, ranked among themselves."""
        players = [player_id.encode() for player_id in player_ids]
        keys = self._look_up(players)
        members = sorted(key + player for key, player in zip(keys, players, strict=True) if key)
        return self._page(_Window(self.require_shards(), len(members), 0, members))

    def ranks(self, player_ids: Sequence[str], buckets: Buckets | None) -> list[Rank | None]:
        """Returns each player's rank. One whose key changes before the count is looked up again."""
        ranks: dict[str, Rank] = {}
        wanted = player_ids
        for _ in range(RECOUNTS):
            keys = self._keys(wanted)
            if buckets:
                ranks |= self._estimated(keys, buckets)
                keys = {player_id: key for player_id, key in keys.items() if player_id not in ranks}
            if keys:
                ranks |= self._counted(keys)
            wanted = [player_id for player_id in keys if player_id not in ranks]
            if not wanted:
                return [ranks.get(player_id) for player_id in player_ids]
        raise Moved

    def neighbors(self, player_id: str, n: int) -> Page:
        key = self._keys([player_id]).get(player_id)
        if key is None:
            raise absent(player_id, self._name)
        member = key + player_id.encode()
        window = self._window(member, n, n + 1)
        if member not in window.members:
            raise Moved
        return self._page(window)

    def require_shards(self) -> int:
        """Returns the shards' lowest offset. Raises `Moved` if one is gone with its players."""
        return self._window(b"", 0, 0).offset

    def _keys(self, player_ids: Sequence[str]) -> dict[str, bytes]:
        """Returns the sort keys of those players who are on the board."""
        players = [player_id.encode(errors="replace") for player_id in player_ids]
        keys = self._look_up(players)
        if not all(keys):
            self.require_shards()
        return {player_id: key for player_id, key in zip(player_ids, keys, strict=True) if key}

    def _look_up(self, players: Sequence[bytes]) -> list[bytes | None]:
        """Returns each player's key, or None.

        An archive also answers to the placeholder for erased players, with more than a key. That
        answer is dropped.
        """
        keys = self._store.keys(self._layout, self._board, players)
        return [key if key and key[-1] <= sortkey.DESCENDING else None for key in keys]

    def _estimated(self, keys: dict[str, bytes], buckets: Buckets) -> dict[str, Rank]:
        """The ranks of those who are too far down to be worth counting."""
        size, offset = buckets.size, buckets.offset
        ranks = {}
        for player_id, key in keys.items():
            bounds = buckets.bounds(key)
            if bounds[0] > sortkey.EXACT_RANKS:
                ranks[player_id] = self._rank(player_id, key, bounds, size, offset, exact=False)
        return ranks

    def _counted(self, keys: dict[str, bytes]) -> dict[str, Rank]:
        """Returns the exact ranks of the players who still have these keys."""
        players = [player_id.encode(errors="replace") for player_id in keys]
        counts = self._store.counts(self._layout, self._board, players, list(keys.values()))
        offset = _lowest_offset(counts)
        size = sum(one.size for one in counts)
        moved = {at for one in counts for at in one.moved}
        aheads = map(sum, zip(*(one.ahead for one in counts), strict=True))
        return {
            player_id: self._rank(player_id, key, (ahead + 1, ahead + 1), size, offset)
            for at, ((player_id, key), ahead) in enumerate(zip(keys.items(), aheads, strict=True))
            if at not in moved
        }

    def _rank(
        self, player_id: str, key: bytes, bounds: Bounds, size: int, offset: int, exact: bool = True
    ) -> Rank:
        rank = (bounds[0] + bounds[1]) // 2
        percentile = round(100_000 * (rank - 1) / (size or 1)) / 1000
        score = score_of(key)
        return Rank(self._name, player_id, rank, score, exact, size, offset, bounds, percentile)

    def _window(self, point: bytes, before: int, after: int) -> _Window:
        slices = self._store.slices(self._layout, self._board, point, before, min(after, PAGE))
        offset = _lowest_offset(slices)
        members = list(merge(*(one.members for one in slices)))
        # Past the last member of a shard that has more, the merge would have holes.
        unfinished = [one for one in slices if after > PAGE and one.ahead + PAGE < one.size]
        if unfinished:
            del members[bisect_right(members, min(one.members[-1] for one in unfinished)) :]
        at = bisect_left(members, point)
        first = max(at - before, 0)
        ahead = sum(one.ahead for one in slices) - (at - first)
        size = sum(one.size for one in slices)
        self.was_empty = size == 0
        return _Window(offset, size, ahead, members[first : at + after])

    def _page(self, window: _Window) -> Page:
        entries = []
        rank, previous_key = 0, None
        for position, member in enumerate(window.members, window.ahead + 1):
            key, player_id = split_member(member)
            if previous_key is None and position > 1:  # its tie may begin before the window
                rank = min(position, self._window(key, 0, 0).ahead + 1)
            elif key != previous_key:
                rank = position
            entries.append(Standing(rank, shown_id(player_id), score_of(key)))
            previous_key = key
        return Page(self._name, window.size, window.offset, entries)


def absent(player_id: str, board: str) -> NotFound:
    return NotFound(f"{player_id!r} is not on {board}", "player_id")


def _lowest_offset(shards: Sequence[Slice | Counts]) -> int:
    """Returns the lowest offset. Raises `Moved` for a shard gone, or half filled in a failover."""
    offset = min(offset_of(one.version or "0") for one in shards)
    if not offset:
        raise Moved
    return offset


def _cursor(member: bytes) -> str:
    """Encodes a member and a checksum. It needs no secret: it shows only what `top` does."""
    return base64.urlsafe_b64encode(member + crc32(member).to_bytes(4)).decode().rstrip("=")


def read_cursor(cursor: str) -> bytes:
    with suppress(ValueError):
        member = base64.urlsafe_b64decode(f"{cursor}==")[:-4]
        if member and _cursor(member) == cursor:
            return member
    raise Invalid("the cursor is not one that `top` gave", "cursor")
