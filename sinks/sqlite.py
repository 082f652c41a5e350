"""The embedded store. A rank counts the entries ahead, so its cost grows with the rank."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..core.address import BoardId
from ..core.sortkey import PAST
from ..log.database import Database
from .store import Catalog, Change, Charge, Counts, Layout, Slice, Write

_TABLES = """
CREATE TABLE IF NOT EXISTS games (game TEXT PRIMARY KEY, catalog TEXT, live TEXT, claim TEXT);
CREATE TABLE IF NOT EXISTS shards (
    generation TEXT, shard INTEGER, game TEXT, version TEXT, PRIMARY KEY (generation, shard)
);
CREATE TABLE IF NOT EXISTS entries (
    generation TEXT, board TEXT, shard INTEGER, member BLOB, player BLOB,
    PRIMARY KEY (generation, board, shard, member)
) WITHOUT ROWID;
CREATE UNIQUE INDEX IF NOT EXISTS players ON entries (generation, board, player);
CREATE TABLE IF NOT EXISTS leases (name TEXT PRIMARY KEY, holder TEXT, until REAL);
CREATE TABLE IF NOT EXISTS confirmations (game TEXT PRIMARY KEY, time REAL);
CREATE TABLE IF NOT EXISTS charges (
    account TEXT, what TEXT, until REAL, PRIMARY KEY (account, what)
)
"""
_BOARD = "FROM entries WHERE generation = ? AND board = ? AND shard = ?"
_BETWEEN = f"{_BOARD} AND member >= ? AND member < ?"
_COUNT = f"SELECT count(*) {_BETWEEN}"
_SHARD = "WHERE generation = ? AND shard = ?"
_PLAYER = "FROM entries WHERE generation = ? AND board = ? AND player = ?"


class SqliteStore:
    def __init__(self, path: Path, prefix: str) -> None:
        self._database = Database(path, _TABLES, version=1, is_cache=True)
        self._prefix = prefix
        self.profiles = Layout("", f"profiles.{prefix}", 1)

    def check(self) -> None:
        pass

    def catalog(self, game: str) -> Catalog | None:
        text = self._value("SELECT catalog FROM games WHERE game = ?", self._name(game))
        return text and Catalog.decode(text)

    def versions(self, layout: Layout) -> list[str | None]:
        with self._database.transaction("read") as db:
            return [_version(db, layout, shard) for shard in range(layout.shards)]

    def write(self, layout: Layout, writes: Sequence[Write]) -> bool:
        applied = 0
        with self._database.transaction("write") as db:
            for write in writes:
                if (_version(db, layout, write.shard) or "") != write.base:
                    continue
                applied += 1
                for change in write.changes:
                    _apply(db, layout, write.shard, change)
                row = layout.generation, write.shard, self._name(layout.game), write.version
                db.execute("REPLACE INTO shards VALUES (?, ?, ?, ?)", row)
        return applied == len(writes)

    def claim(self, layout: Layout) -> None:
        row = self._name(layout.game), layout.generation
        insert = "INSERT INTO games (game, claim) VALUES (?1, ?2)"
        self._change(f"{insert} ON CONFLICT DO UPDATE SET claim = ?2", [row])

    def fill(self, layout: Layout, changes: Iterable[tuple[int, Change]]) -> None:
        for shard, change in changes:
            with self._database.transaction("write") as db:
                where = layout.generation, shard
                if _version(db, layout, shard):  # else it was swept, and no one would sweep again
                    _apply(db, layout, shard, change)
                    db.execute(f"UPDATE shards SET version = version || '.' {_SHARD}", where)

    def switch(self, catalog: Catalog) -> bool:
        update = "UPDATE games SET catalog = ?, live = claim, claim = NULL"
        row = catalog.encode(), self._name(catalog.layout.game), catalog.layout.generation
        return self._change(f"{update} WHERE game = ? AND claim = ?", [row]) == 1

    def drop(self, layout: Layout, boards: Iterable[BoardId]) -> None:
        rows = [(layout.generation, str(board)) for board in boards]
        self._change("DELETE FROM entries WHERE generation = ? AND board = ?", rows)

    def sweep(self, game: str) -> None:
        with self._database.transaction("write") as db:
            dead = db.execute(
                "SELECT DISTINCT generation FROM shards JOIN games USING (game) "
                "WHERE game = ? AND generation IS NOT live AND generation IS NOT claim",
                [self._name(game)],
            ).fetchall()
            db.executemany("DELETE FROM shards WHERE generation = ?", dead)
            db.executemany("DELETE FROM entries WHERE generation = ?", dead)

    def keys(self, layout: Layout, board: BoardId, players: Sequence[bytes]) -> list[bytes | None]:
        query = f"SELECT member {_PLAYER}"
        where = layout.generation, str(board)
        with self._database.transaction("read") as db:
            members = [_one(db, query, *where, player) for player in players]
        pairs = zip(members, players, strict=True)
        return [member and member.removesuffix(player) for member, player in pairs]

    def slices(
        self,
        layout: Layout,
        board: BoardId,
        point: bytes,
        before: int,
        after: int,
        within: bytes = b"",
    ) -> list[Slice]:
        slices = []
        with self._database.transaction("read") as db:
            for shard in range(layout.shards):
                where = layout.generation, str(board), shard, within
                size, ahead = (_one(db, _COUNT, *where, end) for end in (within + PAST, point))
                first = max(ahead - before, 0)
                query = f"SELECT member {_BETWEEN} ORDER BY member LIMIT ? OFFSET ?"
                rows = db.execute(query, [*where, within + PAST, ahead + after - first, first])
                members = [member for (member,) in rows]
                slices.append(Slice(_version(db, layout, shard), size, ahead, members))
        return slices

    def counts(
        self,
        layout: Layout,
        board: BoardId,
        players: Sequence[bytes],
        keys: Sequence[bytes],
        within: bytes = b"",
    ) -> list[Counts]:
        counts = []
        with self._database.transaction("read") as db:
            for shard in range(layout.shards):
                where = layout.generation, str(board), shard
                size, *ahead = (
                    _one(db, _COUNT, *where, within, at) for at in (within + PAST, *keys)
                )
                moved = [
                    at
                    for at, player in enumerate(players)
                    if layout.shard_of(player) == shard
                    and not _one(db, f"SELECT 1 {_BOARD} AND member = ?", *where, keys[at] + player)
                ]
                counts.append(Counts(_version(db, layout, shard), size, ahead, moved))
        return counts

    def ties(self, layout: Layout, board: BoardId, keys: Sequence[bytes]) -> list[int]:
        shards = [(layout.generation, str(board), shard) for shard in range(layout.shards)]
        with self._database.transaction("read") as db:
            return [sum(_one(db, _COUNT, *one, key, key + PAST) for one in shards) for key in keys]

    def boards(self, layout: Layout) -> set[BoardId]:
        query = "SELECT DISTINCT board FROM entries WHERE generation = ?"
        with self._database.transaction("read") as db:
            return {BoardId(*name.split(":")) for (name,) in db.execute(query, [layout.generation])}

    def dump(
        self, layout: Layout, shard: int, board: BoardId
    ) -> tuple[set[bytes], dict[bytes, bytes]]:
        with self._database.transaction("read") as db:
            query = f"SELECT CAST(player AS BLOB), CAST(member AS BLOB) {_BOARD}"
            rows = db.execute(query, [layout.generation, str(board), shard]).fetchall()
        keys = {player: member.removesuffix(player) for player, member in rows}
        return {member for _, member in rows}, keys

    def lease(self, name: str, holder: str, seconds: float) -> bool:
        with self._database.transaction("write") as db:
            now = time.time()
            taken = db.execute(
                "INSERT INTO leases VALUES (?1, ?2, ?3) "
                "ON CONFLICT DO UPDATE SET holder = ?2, until = ?3 "
                "WHERE holder = ?2 OR until <= ?4",
                [self._name(name), holder, now + seconds, now],
            )
        return taken.rowcount == 1

    def record_freshness(self, game: str, time_s: float) -> None:
        self._change("REPLACE INTO confirmations VALUES (?, ?)", [(self._name(game), time_s)])

    def confirmed(self, game: str) -> float | None:
        return self._value("SELECT time FROM confirmations WHERE game = ?", self._name(game))

    def charge(self, charges: Sequence[Charge], window_s: float) -> list[float]:
        now = time.time()
        waits_s = []
        with self._database.transaction("write") as db:
            db.execute("DELETE FROM charges WHERE until <= ?", [now])
            for account, what, allowance in charges:
                query = "SELECT what, until FROM charges WHERE account = ?"
                name = self._name(account)
                made = dict(db.execute(query, [name]))
                until = min(made.values(), default=now + window_s)
                if what in made or len(made) < allowance:
                    db.execute("REPLACE INTO charges VALUES (?, ?, ?)", [name, what, until])
                    waits_s.append(0)
                else:
                    waits_s.append(until - now)
        return waits_s

    def refund(self, charges: Sequence[Charge]) -> None:
        rows = [(self._name(one.account), one.what) for one in charges]
        self._change("DELETE FROM charges WHERE account = ? AND what = ?", rows)

    def vacuum(self) -> None:
        self._database.vacuum()

    def close(self) -> None:
        self._database.close()

    def _value(self, query: str, *parameters: object) -> Any:
        with self._database.transaction("read") as db:
            return _one(db, query, *parameters)

    def _change(self, statement: str, rows: Sequence[Sequence[object]]) -> int:
        """Runs a statement for each row in one transaction, and returns how many rows changed."""
        with self._database.transaction("write") as db:
            return db.executemany(statement, rows).rowcount

    def _name(self, name: str) -> str:
        return f"{self._prefix}:{name}"


def _one(db: sqlite3.Connection, query: str, *parameters: object) -> Any:
    row = db.execute(query, parameters).fetchone()
    return row and row[0]


def _version(db: sqlite3.Connection, layout: Layout, shard: int) -> str | None:
    return _one(db, f"SELECT version FROM shards {_SHARD}", layout.generation, shard)


def _apply(db: sqlite3.Connection, layout: Layout, shard: int, change: Change) -> None:
    board, players, keys = change
    where = layout.generation, str(board)
    pairs = list(zip(players, keys, strict=True))
    db.executemany(f"DELETE {_PLAYER}", [(*where, player) for player, key in pairs if not key])
    rows = [(*where, shard, key + player, player) for player, key in pairs if key]
    db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", rows)
