"""Knows the erased players without loading a ladder, to hide them in what other topics hold."""

from collections.abc import Iterable, Sequence

from ..core.entries import Entry
from ..core.purging import id_hash, is_a_pseudonym
from ..log.bookmarks import Bookmarks

PURGED = -1  # in the place of the time of the erasure
DAYS_TO_PURGE = 30


class Erasures:
    """The players erased from any of some games, by default from any game at all.

    It is an index of the ledgers' erasure entries. It holds hashes, so that it names no one.
    """

    def __init__(self, bookmarks: Bookmarks, games: Sequence[str] = ()) -> None:
        self._table, self._games = bookmarks.erased, games or bookmarks.ledgers.names()

    def __contains__(self, player_id: object) -> bool:
        return any(self._table.get(game, id_hash(str(player_id))) for game in self._games)

    def is_purged(self, player_id: str) -> bool:
        return any(self._table.get(game, id_hash(player_id)) == PURGED for game in self._games)

    def waiting_since_ms(self) -> int | None:
        """Returns the time of the oldest erasure that has not been purged."""
        times_ms = (one for game in self._games for one in self._table.items(f"{game}/").values())
        return min((one for one in times_ms if one != PURGED), default=None)

    def add(self, erasures: Iterable[Entry]) -> None:
        """An erasure that names a pseudonym has been purged."""
        found = {}
        for entry, game in ((entry, game) for entry in erasures for game in self._games):
            player_id = entry.body["player_id"]
            name = f"{game}/{id_hash(player_id)}"
            since_ms = found.get(name) or self._table.get(name) or entry.recorded_at
            found[name] = PURGED if is_a_pseudonym(player_id) else since_ms
        self._table.update(found)
