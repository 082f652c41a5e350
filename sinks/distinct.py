"""The distinct keys of a board with dense ranks, which a store holds as a board beside it.

A dense rank is one more than the count of distinct keys ahead. Each key's id is a hash of it, so it
lies in one shard however many have its players.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from ..core.address import DISTINCT, BoardId
from ..core.entries import identity
from ..core.ladder.listing import Standings
from .store import Layout, Store


def distinct_keys(standings: Iterable[Standings]) -> Iterator[Standings]:
    """Yields the whole table, given the whole board."""
    seen = set[bytes]()
    for board, _, keys in standings:
        if new := [key for key in dict.fromkeys(keys) if key not in seen]:
            seen.update(new)
            yield Standings(board.beside(DISTINCT), list(map(_id, new)), new)


def distinct_changes(
    store: Store, layout: Layout, board: BoardId, changes: Iterable[Standings]
) -> Standings:
    """Returns the table's changes, given the board's and a store that has yet to get them."""
    new = {who: key for one in changes for who, key in zip(one.players, one.keys, strict=True)}
    gained = Counter(filter(None, new.values()))
    gained.subtract(filter(None, store.keys(layout, board, list(new))))
    added = [key for key, players in gained.items() if players > 0]
    left = [key for key, players in gained.items() if players < 0]
    held = zip(left, store.ties(layout, board, left), strict=True)
    gone = [key for key, players in held if players + gained[key] <= 0]
    return Standings(board.beside(DISTINCT), [*map(_id, added + gone)], added + [b""] * len(gone))


def _id(key: bytes) -> bytes:
    return identity(key).hex().encode()
