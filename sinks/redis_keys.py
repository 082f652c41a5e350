"""The names of our keys in Redis. All those of a shard share one hash tag."""

from collections.abc import Iterable
from zlib import crc32

from ..core.address import BoardId
from .store import Layout


class KeyNames:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def own(self, name: str) -> str:
        return f"{self._prefix}:{name}"

    def of_game(self, game: str, name: str) -> str:
        return f"{self._prefix}:{game}:{name}{{{game}}}"

    def generations(self, game: str) -> str:
        """Returns the prefix of all generations' keys. A generation's name and a dot follow it."""
        return f"{self._prefix}:{game}:{{"

    def version(self, layout: Layout, shard: int) -> str:
        return f"{self._shard(layout, shard)}:version"

    def members(self, layout: Layout, shard: int, board: BoardId) -> str:
        return f"{self._shard(layout, shard)}:{board}:members"

    def hashes(self, layout: Layout, shard: int, board: BoardId) -> list[str]:
        start = f"{self._shard(layout, shard)}:{board}:keys"
        return [f"{start}{at}" for at in range(_buckets(layout, board))]

    def hashes_of(
        self, layout: Layout, shard: int, board: BoardId, players: Iterable[bytes]
    ) -> list[bytes]:
        """Returns the name of the hash that each player is in."""
        start = f"{self._shard(layout, shard)}:{board}:keys".encode()
        shards, buckets = layout.shards, _buckets(layout, board)
        return [b"%b%d" % (start, code // shards % buckets) for code in map(crc32, players)]

    def _shard(self, layout: Layout, shard: int) -> str:
        return f"{self._prefix}:{layout.game}:{{{layout.generation}.{shard}}}"


def _buckets(layout: Layout, board: BoardId) -> int:
    """Returns how many hashes a board is spread over. A small table has only one."""
    return layout.buckets if board.name else 1
