"""Knows the latest versions of each match of a game, so that a source can revise them.

It is a cache of the ledger in the data folder, and is filled anew if it is lost.
"""

from collections import defaultdict
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from ...core.entries import Entry, Origin
from ...log.database import Database
from ...log.log import Records, is_a_source, ledger, scan
from ...runtime.rulebook import Rulebook
from ...schemas.records import decode_entry, entry_starts
from ...sinks.stamp import STATE_VERSION
from .drafts import Draft

_TABLES = """
    CREATE TABLE IF NOT EXISTS progress (ledger_id TEXT, offset INTEGER);
    CREATE TABLE IF NOT EXISTS ids (id BLOB PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS versions (
        match_id TEXT, lane TEXT, offset INTEGER, batch BLOB, entry BLOB,
        PRIMARY KEY (match_id, lane)
    );
    CREATE INDEX IF NOT EXISTS batches ON versions (batch) WHERE batch IS NOT NULL
"""
_OF_MATCHES = entry_starts("result", "correction", "void", "commit")


class Version(NamedTuple):
    lane: str  # the partition of the source that it came from. It is blank for all else
    offset: int | None  # at which it takes effect, once it is in the ledger
    entry: Entry


class Versions:
    def __init__(self, folder: Path, rulebook: Rulebook, game: str) -> None:
        self._rulebook, self._game = rulebook, game
        self._database = Database(folder / f"{STATE_VERSION}.sqlite", _TABLES, 1, is_cache=True)
        self._on_their_way = defaultdict[str, list[Draft]](list)  # by match

    def catch_up(self) -> None:
        """Takes in what the ledger has gained. Raises `Unsafe` if the ledger is not whole."""
        log, topic = self._rulebook.log, ledger(self._game)
        ledger_id = self._rulebook.ledger_id(self._game)
        with self._database.transaction("write") as db:
            known_id, start = db.execute("SELECT * FROM progress").fetchone() or ("", 0)
            end = log.bounds(topic)[1]
            if known_id != ledger_id or start > end:
                for table in ("progress", "ids", "versions"):
                    db.execute(f"DELETE FROM {table}")
                db.execute("INSERT INTO progress VALUES (?, ?)", (ledger_id, start := 0))
        for run in scan(log, topic, 0, start, end):
            with self._database.transaction("write") as db:
                _take_in(db, run)
        with self._database.transaction("read") as db:
            for match_id, drafts in list(self._on_their_way.items()):
                drafts[:] = [one for one in drafts if not (one.error or _has(db, one.entry.id))]
                if not drafts:
                    del self._on_their_way[match_id]

    def of(self, match_id: str) -> list[Version]:
        """Returns the latest version in each lane, with those of sources last, oldest first."""
        query = "SELECT lane, offset, entry FROM versions WHERE match_id = ? ORDER BY lane > '', 2"
        with self._database.transaction("read") as db:
            rows = db.execute(query, (match_id,)).fetchall()
        stored = [Version(lane, offset, decode_entry(value)) for lane, offset, value in rows]
        sent = (one.entry for one in self._on_their_way.get(match_id, ()))
        return stored + [Version(lane_of(one.origin), None, one) for one in sent]

    def expect(self, draft: Draft) -> None:
        """Goes by a checked draft until it is in the ledger, or is rejected after all."""
        self._on_their_way[draft.entry.body["match_id"]].append(draft)

    def close(self) -> None:
        self._database.close()


def lane_of(origin: Origin | None) -> str:
    return (
        f"{origin['topic']}/{origin['partition']}"
        if origin and is_a_source(origin["topic"])
        else ""
    )


def _take_in(db: Connection, run: Records) -> None:
    """As in the fold, a repeat of an id is no version, and nor is a match's second result."""
    (start,) = db.execute("SELECT offset FROM progress").fetchone()  # another process may be ahead
    for offset, value in zip(run.offsets, run.values, strict=True):
        if offset < start or not (value and value.startswith(_OF_MATCHES)):
            continue
        entry = decode_entry(value)
        if entry.kind == "commit":
            committed = "UPDATE versions SET offset = ?, batch = NULL WHERE batch = ?"
            db.execute(committed, (offset, entry.batch))
            continue
        match_id, lane = entry.body["match_id"], lane_of(entry.origin)
        if lane and not db.execute("INSERT OR IGNORE INTO ids VALUES (?)", (entry.id,)).rowcount:
            continue
        like = "SELECT 1 FROM versions WHERE match_id = ? AND (lane > '') = ?"
        if entry.kind != "result" or not db.execute(like, (match_id, bool(lane))).fetchone():
            row = match_id, lane, offset, entry.batch, value
            db.execute("REPLACE INTO versions VALUES (?, ?, ?, ?, ?)", row)
    db.execute("UPDATE progress SET offset = max(offset, ?)", (run.end,))


def _has(db: Connection, entry_id: bytes) -> bool:
    return bool(db.execute("SELECT 1 FROM ids WHERE id = ?", (entry_id,)).fetchone())
