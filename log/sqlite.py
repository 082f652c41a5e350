"""The embedded log. Each topic has one partition, and nothing expires."""

import sqlite3
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..core.errors import NotFound, Unavailable, Unsafe
from .database import Database
from .log import BY_KEY, Record, Records, Topic, TopicInfo
from .sizes import MAX_RECORD_BYTES, Sizes

_TABLES = """
CREATE TABLE IF NOT EXISTS topics (
    number INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL, id TEXT NOT NULL, end INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS records (
    topic INTEGER, offset INTEGER, appended_at INTEGER NOT NULL, key BLOB, value BLOB,
    PRIMARY KEY (topic, offset)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS writers (topic TEXT PRIMARY KEY, writer TEXT NOT NULL)
"""
# Only the records of compacted topics are found by key, so the others do not pay for an index.
_KEY_INDEX = "CREATE INDEX IF NOT EXISTS by_key_{number} ON records (key) WHERE topic = {number}"
_OUTDATED = "DELETE FROM records INDEXED BY by_key_{number} WHERE topic = {number} AND key = ?"
_TRANSACTION_RECORDS = 10_000  # so that a long append lets other writers in


class SqliteLog:
    is_shared = False

    def __init__(self, path: Path, prefix: str) -> None:
        self._database = Database(path, _TABLES, version=1, is_cache=False)
        self._prefix = prefix
        self.sizes = Sizes(lambda _: MAX_RECORD_BYTES, self._name)

    def ensure(self, *topics: Topic) -> None:
        with self._database.transaction("write") as db:
            db.executemany(
                "INSERT OR IGNORE INTO topics (name, id, end) VALUES (?, ?, 0)",
                [(self._name(topic), uuid.uuid4().hex) for topic in topics],
            )

    def describe(self, topic: Topic) -> TopicInfo | None:
        with self._database.transaction("read") as db:
            row = db.execute("SELECT id FROM topics WHERE name = ?", [self._name(topic)]).fetchone()
        return row and TopicInfo(row[0], 1)

    def bounds(self, topic: Topic, partition: int = 0) -> tuple[int, int]:
        with self._database.transaction("read") as db:
            return 0, _find(db, self._name(topic))[1]

    def offset_at(self, topic: Topic, partition: int, time_ms: int) -> int:
        with self._database.transaction("read") as db:
            number, end = _find(db, self._name(topic))
            query = "SELECT min(offset) FROM records WHERE topic = ? AND appended_at >= ?"
            (offset,) = db.execute(query, [number, time_ms]).fetchone()
        return end if offset is None else offset

    def time_before(self, topic: Topic, partition: int, offset: int) -> int | None:
        with self._database.transaction("read") as db:
            number, _ = _find(db, self._name(topic))
            query = "SELECT appended_at FROM records WHERE topic = ? AND offset = ?"
            row = db.execute(query, [number, offset - 1]).fetchone()
        return row and row[0]

    def commit(self, flow: str, offsets: Mapping[tuple[Topic, int], int]) -> None:
        pass

    def append(self, topic: Topic, records: Iterable[Record], partition: int = BY_KEY) -> None:
        remaining = iter(self.sizes.checked(topic, records))
        while run := list(islice(remaining, _TRANSACTION_RECORDS)):
            with self._database.transaction("write") as db:
                _insert(db, self._name(topic), topic, run)

    def append_copies(self, topic: Topic, values: Sequence[bytes], times_ms: Sequence[int]) -> None:
        with self._database.transaction("write") as db:
            _insert(db, self._name(topic), topic, [(None, one) for one in values], times_ms)

    def delete(self, topic: Topic) -> None:
        with self._database.transaction("write") as db, suppress(NotFound):
            number, _ = _find(db, self._name(topic))
            db.execute("DELETE FROM records WHERE topic = ?", [number])
            db.execute("DELETE FROM topics WHERE number = ?", [number])

    def rewrite(self, topic: Topic, records: Mapping[int, Record | None]) -> None:
        """Replaces the records at some offsets, or with None removes them. Kafka cannot."""
        with self._database.transaction("write") as db:
            number, _ = _find(db, self._name(topic))
            for offset, record in records.items():
                where = "WHERE topic = ? AND offset = ?"
                change = (
                    "UPDATE records SET key = ?, value = ?" if record else "DELETE FROM records"
                )
                db.execute(f"{change} {where}", [*(record or ()), number, offset])

    def vacuum(self) -> None:
        self._database.vacuum()

    def fenced_writer(self, topic: Topic, number: int) -> "SqliteWriter":
        return SqliteWriter(self._database, self._name(topic), topic, number, self.sizes)

    def committed_end(self, topic: Topic) -> int:
        return self.bounds(topic)[1]

    def reader(self, topic: Topic, partition: int, start: int) -> "SqliteReader":
        return SqliteReader(self._database, self._name(topic), start, self.bounds(topic)[1])

    def close(self) -> None:
        self._database.close()

    def _name(self, topic: Topic) -> str:
        return f"{self._prefix}.{topic.name}"


class SqliteWriter:
    def __init__(self, database: Database, name: str, topic: Topic, at: int, sizes: Sizes) -> None:
        self._database, self._name, self._topic, self._sizes = database, name, topic, sizes
        self._row = f"{name}.{at}" if at else name, uuid.uuid4().hex
        with database.transaction("write") as db:
            db.execute("REPLACE INTO writers VALUES (?, ?)", self._row)

    def commit(self, records: Iterable[Record]) -> None:
        records = list(self._sizes.checked(self._topic, records))
        with self._database.transaction("write") as db:
            query = "SELECT 1 FROM writers WHERE topic = ? AND writer = ?"
            if db.execute(query, self._row).fetchone() is None:
                raise Unavailable(f"another process has taken over writing to {self._name}")
            _insert(db, self._name, self._topic, records)


class SqliteReader:
    def __init__(self, database: Database, name: str, start: int, end: int) -> None:
        self._database, self._name, self._position, self._end = database, name, start, end

    def read(self, limit: int, wait_s: float = 0) -> Records:
        deadline = time.monotonic() + wait_s
        rows = self._select(limit)
        while not rows and time.monotonic() < deadline:
            time.sleep(0.01)
            rows = self._select(limit)
        offsets, keys, values, times_ms = ([row[column] for row in rows] for column in range(4))
        self._position = offsets[-1] + 1 if len(rows) == limit else self._end
        return Records(offsets, keys, values, self._position, times_ms)

    def known_end(self) -> int:
        return self._end

    def close(self) -> None:
        pass

    def _select(self, limit: int) -> list[sqlite3.Row]:
        with self._database.transaction("read") as db:
            number, self._end = _find(db, self._name)
            if self._position > self._end:
                raise Unsafe(f"offset {self._position} is no longer in the topic {self._name}")
            return db.execute(
                "SELECT offset, key, value, appended_at FROM records WHERE topic = ? "
                "AND offset >= ? ORDER BY offset LIMIT ?",
                [number, self._position, limit],
            ).fetchall()


def _insert(
    db: sqlite3.Connection,
    name: str,
    topic: Topic,
    records: list[Record],
    times_ms: Sequence[int] = (),
) -> None:
    number, end = _find(db, name)
    times_ms = times_ms or [time.time_ns() // 1_000_000] * len(records)
    if topic.kept == "compacted":
        db.execute(_KEY_INDEX.format(number=number))
        db.executemany(_OUTDATED.format(number=number), [(key,) for key, _ in records])
    rows = [(number, end + at, times_ms[at], *record) for at, record in enumerate(records)]
    db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?)", rows)
    db.execute("UPDATE topics SET end = ? WHERE number = ?", [end + len(records), number])


def _find(db: sqlite3.Connection, name: str) -> tuple[int, int]:
    """A topic's number and end."""
    row = db.execute("SELECT number, end FROM topics WHERE name = ?", [name]).fetchone()
    if row is None:
        raise NotFound(f"there is no topic {name}")
    return row
