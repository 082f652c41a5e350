"""The store on Redis.

A shard of a board is a sorted set whose members all have score 0, and so sort by their bytes, and
a hash from player to sort key. All the keys of a shard share one hash tag.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from itertools import chain
from operator import add
from typing import Any

from ..core.address import BoardId
from ..core.errors import Unsafe
from .redis_servers import Servers
from .store import Catalog, Change, Charge, Counts, Layout, Slice, Write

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
_COUNT = """
local ahead = {}
for at, point in ipairs(ARGV) do ahead[at] = redis.call('ZLEXCOUNT', KEYS[2], '-', '(' .. point) end
return {redis.call('GET', KEYS[1]) or '', redis.call('ZCARD', KEYS[2]), ahead}
"""
_CHARGE = """
if redis.call('SADD', KEYS[1], ARGV[1]) == 0 then return 0 end
local count = redis.call('SCARD', KEYS[1])
if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[3]) end
if count <= tonumber(ARGV[2]) then return 0 end
redis.call('SREM', KEYS[1], ARGV[1])
return math.max(redis.call('PTTL', KEYS[1]), 1)
"""
_LEASE = """
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '0' then redis.call('DEL', KEYS[1]) return 1 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""


class RedisStore:
    def __init__(self, url: str, prefix: str, uses_replicas: bool = False) -> None:
        self.servers, self._prefix = Servers(url, uses_replicas), prefix
        self._read, self._write = self.servers.read, self.servers.write
        self.profiles = Layout("", f"profiles.{prefix}", 1)

    def check(self) -> None:
        for address, info in self.servers.infos().items():
            if int(str(info["redis_version"]).split(".")[0]) < 7:
                raise Unsafe(f"Redis at {address} is {info['redis_version']}; 7 or later is needed")
            if info["maxmemory_policy"] != "noeviction":
                raise Unsafe(
                    f"Redis at {address} can evict part of a board: its maxmemory-policy is "
                    f"{info['maxmemory_policy']}. Mend it with "
                    "CONFIG SET maxmemory-policy noeviction"
                )

    def catalog(self, game: str) -> Catalog | None:
        (text,) = self._read([("GET", self._game_key(game, "catalog"))])
        return text and Catalog.decode(text)

    def versions(self, layout: Layout) -> list[str | None]:
        keys = [self._version_key(layout, shard) for shard in range(layout.shards)]
        return [
            version and version.decode() for version in self._read(("GET", key) for key in keys)
        ]

    def write(self, layout: Layout, writes: Sequence[Write]) -> bool:
        return all(self._write(self._write_command(layout, write) for write in writes))

    def claim(self, layout: Layout) -> None:
        self._write([("SET", self._game_key(layout.game, "claim"), layout.generation)])

    def fill(self, layout: Layout, changes: Iterable[tuple[int, Change]]) -> None:
        self._write(
            command
            for shard, change in changes
            for command in self._fill_commands(layout, shard, change)
        )

    def switch(self, catalog: Catalog) -> bool:
        keys = [self._game_key(catalog.layout.game, name) for name in ("claim", "catalog")]
        return all(
            self._write([("EVAL", _SWITCH, 2, *keys, catalog.layout.generation, catalog.encode())])
        )

    def drop(self, layout: Layout, boards: Iterable[BoardId]) -> None:
        shards = range(layout.shards)
        self._write(
            ("UNLINK", *self._board_keys(layout, at, board)) for board in boards for at in shards
        )

    def sweep(self, game: str) -> None:
        start = f"{self._prefix}:{game}:{{"
        found = self._scan(f"{start}*")
        # Read after the scan, and the claim first: what is spared now can still go live.
        claimed = self._read([("GET", self._game_key(game, "claim"))])[0] or b""
        catalog = self.catalog(game)
        spared = [claimed.decode(), catalog.layout.generation if catalog else ""]
        starts = tuple(f"{start}{generation}.".encode() for generation in spared)
        dead = [key for key in found if not key.startswith(starts)]
        # Versions go first, so that a reader who sees one has seen the whole shard.
        self._write(
            ("UNLINK", key) for key in sorted(dead, key=lambda key: not key.endswith(b"}:version"))
        )

    def keys(self, layout: Layout, board: BoardId, players: Sequence[bytes]) -> list[bytes | None]:
        by_shard: dict[int, Any] = (
            {0: players} if layout.shards == 1 and players else defaultdict(list)
        )
        for player in players if layout.shards > 1 else ():
            by_shard[layout.shard_of(player)].append(player)
        replies = self._read(
            ("HMGET", self._board_keys(layout, shard, board)[1], *its)
            for shard, its in by_shard.items()
        )
        if len(replies) == 1:
            return replies[0]
        found = dict(zip(chain(*by_shard.values()), chain(*replies), strict=True))
        return [found[player] for player in players]

    def slices(
        self, layout: Layout, board: BoardId, point: bytes, before: int, after: int
    ) -> list[Slice]:
        replies = self._on_each_shard(_SLICE, layout, board, point, before, after)
        return [Slice(version.decode() or None, *rest) for version, *rest in replies]

    def counts(self, layout: Layout, board: BoardId, points: Sequence[bytes]) -> list[Counts]:
        replies = self._on_each_shard(_COUNT, layout, board, *points)
        return [Counts(version.decode() or None, *rest) for version, *rest in replies]

    def boards(self, layout: Layout) -> set[BoardId]:
        pattern = f"{self._prefix}:{layout.game}:{{{layout.generation}.*"
        keys = [key.decode(errors="replace") for key in self._scan(pattern)]
        names = (key.partition("}:")[2].split(":")[:-1] for key in keys)
        return {BoardId(*name) for name in names if len(name) == len(BoardId._fields)}

    def dump(
        self, layout: Layout, shard: int, board: BoardId
    ) -> tuple[set[bytes], dict[bytes, bytes]]:
        members_key, keys_key = self._board_keys(layout, shard, board)

        def scan(client: Any) -> tuple[set[bytes], dict[bytes, bytes]]:
            scored = client.zscan_iter(members_key, count=10_000)
            members = {member + b" (with a score)" * bool(score) for member, score in scored}
            return members, dict(client.hscan_iter(keys_key, count=10_000))

        return self.servers.call(scan, is_read=True)

    def lease(self, name: str, holder: str, seconds: float) -> bool:
        key = f"{self._prefix}:lease.{name}"
        return all(self._write([("EVAL", _LEASE, 1, key, holder, round(seconds * 1000))]))

    def confirm(self, game: str, time_s: float) -> None:
        self._write([("SET", self._game_key(game, "confirmed"), repr(time_s))])

    def confirmed(self, game: str) -> float | None:
        (text,) = self._read([("GET", self._game_key(game, "confirmed"))])
        return text and float(text)

    def charge(self, charges: Sequence[Charge], window_s: float) -> list[float]:
        window_ms = round(1000 * window_s)
        waits_ms = self._write(
            ("EVAL", _CHARGE, 1, f"{self._prefix}:charges.{account}", what, allowance, window_ms)
            for account, what, allowance in charges
        )
        return [wait_ms / 1000 for wait_ms in waits_ms]

    def refund(self, charges: Sequence[Charge]) -> None:
        self._write(("SREM", f"{self._prefix}:charges.{one.account}", one.what) for one in charges)

    def close(self) -> None:
        self.servers.close()

    def _on_each_shard(
        self, script: str, layout: Layout, board: BoardId, *arguments: Any
    ) -> list[Any]:
        starts, members = (
            (self._shard_key(layout, at) for at in range(layout.shards)),
            f"{board}:members",
        )
        return self._read(
            ("EVAL_RO", script, 2, f"{start}:version", f"{start}:{members}", *arguments)
            for start in starts
        )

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
        yield "APPEND", self._version_key(layout, shard), "."

    def _scan(self, pattern: str) -> list[bytes]:
        return self.servers.call(lambda one: list(one.scan_iter(pattern, 10_000)), is_read=True)


def _interleaved(firsts: Sequence[bytes], seconds: Sequence[bytes]) -> list[bytes]:
    both = [b""] * (2 * len(firsts))
    both[::2], both[1::2] = firsts, seconds
    return both
