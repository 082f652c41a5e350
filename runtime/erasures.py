"""Knows the erased players without loading a ladder, to hide them in what other topics hold."""

from collections.abc import Sequence

from ..core.entries import identity
from ..core.ids import clean_id
from ..log.bookmarks import Bookmarks


class Erasures:
    """The players erased from any of some games, by default from any game at all.

    It is an index of the ledgers' erasure entries. It holds hashes, so that it names no one.
    """

    def __init__(self, bookmarks: Bookmarks, games: Sequence[str] = ()) -> None:
        self._table, self._games = bookmarks.erased, games or bookmarks.ledgers.names()

    def __contains__(self, player_id: object) -> bool:
        return any(self._table.get(_name(game, str(player_id))) for game in self._games)

    def add(self, player_ids: Sequence[str]) -> None:
        self._table.update({_name(game, one): True for game in self._games for one in player_ids})


def _name(game: str, player_id: str) -> str:
    return f"{game}/{identity(clean_id(player_id).encode(errors='replace')).hex()}"
