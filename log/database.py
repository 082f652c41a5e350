"""A SQLite file that several threads and processes share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock

from ..core.errors import Unavailable, Unsafe

TIMEOUT_S = 60  # for another process to finish writing
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB  # as the low byte of an extended code
_MAKE_ANEW = "Stop ladderlog and delete that file; `ladderlog run` makes it anew from the log"
_RESTORE = "Use `ladderlog restore` to bring a backup into an empty data folder"


class Database:
    def __init__(self, path: Path, tables: str, version: int, is_cache: bool) -> None:
        """A file `is_cache` if all that it holds can be made anew from the log."""
        self._path, self._is_cache = path, is_cache
        self._lock = threading.RLock()
        with self._errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path, timeout=TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = FULL")
            if self._version() == 0:
                with FileLock(f"{path}.lock", TIMEOUT_S):  # going to WAL does not wait its turn
                    self._connection.executescript(
                        f"PRAGMA journal_mode = WAL; {tables}; PRAGMA user_version = {version}"
                    )
            if self._version() != version:
                raise Unsafe(f"{path} was written by a later release of ladderlog")

    @contextmanager
    def transaction(self, mode: Literal["read", "write"]) -> Iterator[sqlite3.Connection]:
        with self._lock, self._errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if mode == "write" else "BEGIN")
            yield self._connection

    def vacuum(self) -> None:
        """Leaves in its files no bytes of what has been deleted."""
        with self._lock, self._errors():
            self._connection.execute("VACUUM")
            if self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise Unavailable(f"another process does not stop reading {self._path}")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _version(self) -> int:
        return self._connection.execute("PRAGMA user_version").fetchone()[0]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGE:
                raise Unavailable(f"cannot use {self._path}: {error}") from None
            remedy = _MAKE_ANEW if self._is_cache else _RESTORE
            raise Unsafe(f"{self._path} is damaged ({error}). {remedy}") from None
