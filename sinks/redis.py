"""The store on Redis.

A shard of a board is a sorted set whose members all have score 0, and so sort by their bytes, and
a hash from player to sort key. All the keys of a shard share one hash tag.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from itertools import chain
from operator import add
from typing import Any

import hiredis
import redis
from redis.exceptions import NoPermissionError

from ..core.address import BoardId
from ..core.errors import Invalid, LadderlogError, Unavailable, Unsafe
from .store import Catalog, Change, Layout, Slice, Write

TIMEOUT_S = 5
COMMAND_MEMBERS = 2_000  # keeps each command of a fill to milliseconds

_WRITE = resources.files(str(__package__)).joinpath("write.lua").read_text()
_SWITCH = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[2], ARGV[2])
return redis.call('DEL', KEYS[1])
"""
_SLICE = """
local ahead = redis.call('ZLEXCOUNT', KEYS[2], '-', '(' .. ARGV[1])
local first, last = math.max(ahead - ARGV[2], 0), ahead + ARGV[3] - 1
local members = first <= last and redis.call('ZRANGE', KEYS[2], first, last) or {}
return {redis.call('GET', KEYS[1]) or '', redis.call('ZCARD', KEYS[2]), ahead, members}
"""
_LEASE = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) return 1 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""


class RedisStore:
    def __init__(self, url: str, prefix: str) -> None:
        # A client made from a URL never retries. A write that may have applied is the publisher's
        # to sort out.
        try:
            self._redis: Any = redis.from_url(
                url if "://" in url else f"redis://{url}",
                socket_connect_timeout=TIMEOUT_S,
                socket_timeout=TIMEOUT_S,
            )
        except ValueError:
            raise Invalid("the Redis address should look like redis://host:6379") from None
        options = self._redis.connection_pool.connection_kwargs
        self._address = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
        self._prefix = prefix
        self.profiles = Layout("", f"profiles.{prefix}", 1)

    def check(self) -> None:
        with self._errors():
            info = self._redis.info()
        if int(str(info["redis_version"]).split(".")[0]) < 7:
            raise Unsafe(
                f"Redis at {self._address} is {info['redis_version']}; 7 or later is needed"
            )
        if info["maxmemory_policy"] != "noeviction":
            raise Unsafe(
                f"Redis at {self._address} can evict part of a board: its maxmemory-policy is "
                f"{info['maxmemory_policy']}. Mend it with CONFIG SET maxmemory-policy noeviction"
            )

    def catalog(self, game: str) -> Catalog | None:
        with self._errors():
            text = self._redis.get(self._game_key(game, "catalog"))
        return text and Catalog.decode(text)

    def versions(self, layout: Layout) -> list[str | None]:
        keys = [self._version_key(layout, shard) for shard in range(layout.shards)]
        return [
            version and version.decode() for version in self._pipe(("GET", key) for key in keys)
        ]

    def write(self, layout: Layout, writes: Sequence[Write]) -> bool:
        return all(self._pipe(self._write_command(layout, write) for write in writes))

    def claim(self, layout: Layout) -> None:
        self._pipe([("SET", self._game_key(layout.game, "claim"), layout.generation)])

    def fill(self, layout: Layout, changes: Iterable[tuple[int, Change]]) -> None:
        self._pipe(
            command
            for shard, change in changes
            for command in self._fill_commands(layout, shard, change)
        )

    def switch(self, catalog: Catalog) -> bool:
        keys = [self._game_key(catalog.layout.game, name) for name in ("claim", "catalog")]
        return all(
            self._pipe([("EVAL", _SWITCH, 2, *keys, catalog.layout.generation, catalog.encode())])
        )

    def drop(self, layout: Layout, boards: Iterable[BoardId]) -> None:
        shards = range(layout.shards)
        self._pipe(
            ("UNLINK", *self._board_keys(layout, at, board)) for board in boards for at in shards
        )

    def sweep(self, game: str) -> None:
        start = f"{self._prefix}:{game}:{{"
        with self._errors():
            found = list(self._redis.scan_iter(f"{start}*", count=10_000))
            # Read after the scan, and the claim first: what is spared now can still go live.
            claimed = self._redis.get(self._game_key(game, "claim")) or b""
        catalog = self.catalog(game)
        spared = [claimed.decode(), catalog.layout.generation if catalog else ""]
        starts = tuple(f"{start}{generation}.".encode() for generation in spared)
        dead = [key for key in found if not key.startswith(starts)]
        # Versions go first, so that a reader who sees one has seen the whole shard.
        self._pipe(
            ("UNLINK", key) for key in sorted(dead, key=lambda key: not key.endswith(b"}:version"))
        )

    def keys(self, layout: Layout, board: BoardId, players: Sequence[bytes]) -> list[bytes | None]:
        by_shard = defaultdict(list)
        for player in players:
            by_shard[layout.shard_of(player)].append(player)
        replies = self._pipe(
            ("HMGET", self._board_keys(layout, shard, board)[1], *its)
            for shard, its in by_shard.items()
        )
        found = dict(zip(chain(*by_shard.values()), chain(*replies), strict=True))
        return [found[player] for player in players]

    def slices(
        self, layout: Layout, board: BoardId, point: bytes, before: int, after: int
    ) -> list[Slice]:
        keys = [
            (self._version_key(layout, shard), self._board_keys(layout, shard, board)[0])
            for shard in range(layout.shards)
        ]
        replies = self._pipe(("EVAL_RO", _SLICE, 2, *pair, point, before, after) for pair in keys)
        return [Slice(version.decode() or None, *rest) for version, *rest in replies]

    def boards(self, layout: Layout) -> set[BoardId]:
        with self._errors():
            pattern = f"{self._prefix}:{layout.game}:{{{layout.generation}.*"
            keys = [key.decode(errors="replace") for key in self._redis.scan_iter(pattern, 10_000)]
        names = (key.partition("}:")[2].split(":")[:-1] for key in keys)
        return {BoardId(*name) for name in names if len(name) == len(BoardId._fields)}

    def dump(
        self, layout: Layout, shard: int, board: BoardId
    ) -> tuple[set[bytes], dict[bytes, bytes]]:
        members_key, keys_key = self._board_keys(layout, shard, board)
        with self._errors():
            scored = self._redis.zscan_iter(members_key, count=10_000)
            members = {member + b" (with a score)" * bool(score) for member, score in scored}
            return members, dict(self._redis.hscan_iter(keys_key, count=10_000))

    def lease(self, name: str, holder: str, seconds: float) -> bool:
        key = f"{self._prefix}:lease.{name}"
        return all(self._pipe([("EVAL", _LEASE, 1, key, holder, round(seconds * 1000))]))

    def close(self) -> None:
        self._redis.close()

    def _game_key(self, game: str, name: str) -> str:
        return f"{self._prefix}:{game}:{name}{{{game}}}"

    def _shard_key(self, layout: Layout, shard: int) -> str:
        return f"{self._prefix}:{layout.game}:{{{layout.generation}.{shard}}}"

    def _version_key(self, layout: Layout, shard: int) -> str:
        return f"{self._shard_key(layout, shard)}:version"

    def _board_keys(self, layout: Layout, shard: int, board: BoardId) -> tuple[str, str]:
        start = f"{self._shard_key(layout, shard)}:{board}"
        return f"{start}:members", f"{start}:keys"

    def _write_command(self, layout: Layout, write: Write) -> tuple[Any, ...]:
        keys, arguments = [self._version_key(layout, write.shard)], [write.base, write.version]
        for board, players, sort_keys in write.changes:
            keys += self._board_keys(layout, write.shard, board)
            arguments += [int(board.is_ranked), len(players), *_interleaved(players, sort_keys)]
        return "EVAL", _WRITE, len(keys), *keys, *arguments

    def _fill_commands(
        self, layout: Layout, shard: int, change: Change
    ) -> Iterator[tuple[Any, ...]]:
        board, all_players, all_keys = change
        members_key, keys_key = self._board_keys(layout, shard, board)
        for start in range(0, len(all_players), COMMAND_MEMBERS):
            players = all_players[start : start + COMMAND_MEMBERS]
            keys = all_keys[start : start + COMMAND_MEMBERS]
            if board.is_ranked:
                members = list(map(add, keys, players))
                yield "ZADD", members_key, *_interleaved([b"0"] * len(members), members)
            yield "HSET", keys_key, *_interleaved(players, keys)

    def _pipe(self, commands: Iterable[tuple[Any, ...]]) -> list[Any]:
        """Send each command as it is made, so that Redis works while we make the next."""
        with self._errors():
            connection = self._redis.connection_pool.get_connection()
            try:
                sent = 0
                for command in commands:
                    connection.send_packed_command([hiredis.pack_command(command)])
                    sent += 1
                return [connection.read_response() for _ in range(sent)]
            except BaseException:
                connection.disconnect()  # it may have replies that no one has read
                raise
            finally:
                self._redis.connection_pool.release(connection)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (redis.AuthenticationError, NoPermissionError) as error:
            raise LadderlogError(f"Redis at {self._address} refused: {error}") from None
        except redis.ResponseError as error:
            raise Unavailable(f"Redis at {self._address} failed a command: {error}") from None
        except redis.RedisError as error:
            raise Unavailable(f"cannot reach Redis at {self._address}: {error}") from None


def _interleaved(firsts: Sequence[bytes], seconds: Sequence[bytes]) -> list[bytes]:
    both = [b""] * (2 * len(firsts))
    both[::2], both[1::2] = firsts, seconds
    return both
