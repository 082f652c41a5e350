"""Closed spans as Parquet, in a folder or an object store: `standings` and `participations`."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from ..core.address import BoardId
from ..core.errors import Unavailable
from .export import gathered
from .store import Counts, Layout, Slice, keys_of

ROW_GROUP = 50_000
_FORMAT = {"ladderlog_archive": "1"}


class Archive:
    """Of one span. It answers a reader as one shard of a store would."""

    def __init__(self, where: str, version: str = "0", ledger_id: str = "") -> None:
        self.where = where
        self._version = version
        self._ledger_id = ledger_id

    def write(self, name: str, parts: Iterable[pl.DataFrame], closed_ms: int) -> None:
        """Replaces a table whole, and reads it back. Raises `Unavailable` unless it is the same.

        One that was written from later in the ledger is left alone.
        """
        if self._metadata().get("ledger_id", self._ledger_id) != self._ledger_id:
            raise Unavailable(f"{self.where} is another log's archive. Use another --archive")
        metadata = _FORMAT | {
            "closed_ms": str(closed_ms),
            "ledger_id": self._ledger_id,
            "offset": self._version,
        }
        folder = None if "://" in self.where else Path(self.where)
        target = self._path(name)
        with self._errors():
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            with gathered(parts, folder) as (rows, draft):
                if int(self._metadata(name).get("offset", 0)) > int(self._version):
                    return
                first_to = draft if folder else target  # an object store replaces whole anyway
                rows.sink_parquet(first_to, row_group_size=ROW_GROUP, metadata=metadata)
                if folder:
                    _move_durably(draft, target)
                if _checksum(rows) != _checksum(self._scan(name)):
                    raise Unavailable(f"{target} did not read back as it was written")

    def closed_ms(self) -> int | None:
        """The day of its first writing. None unless it is ours, and can be read through."""
        with suppress(Unavailable), self._errors():
            metadata = self._metadata()
            if metadata.get("ledger_id") == self._ledger_id:
                _checksum(self._scan("standings"))
                return int(metadata["closed_ms"])
        return None

    def table(self, board: BoardId) -> pl.DataFrame:
        with self._errors():
            return self._board(board).select("rank", "player_id", "score").collect()

    def keys(self, layout: Layout, board: BoardId, players: Sequence[bytes]) -> list[bytes | None]:
        ids = [player.decode() for player in players]
        with self._errors():
            rows = self._board(board).filter(pl.col("player_id").is_in(ids))
            found = dict(rows.select("player_id", "member").collect().rows())
        return keys_of(map(found.get, ids), players)

    def slices(
        self, layout: Layout, board: BoardId, point: bytes, before: int, after: int
    ) -> list[Slice]:
        rows = self._board(board)
        with self._errors():
            size = rows.select("size").head(1).collect()["size"].sum()
            found = rows.filter(pl.col("member") >= point).select("position").head(1).collect()
            ahead = found.item() if len(found) else size
            is_around = pl.col("position").is_between(ahead - before, ahead + after, "left")
            members = rows.filter(is_around).select("member").collect()["member"].to_list()
        return [Slice(self._version, int(size), int(ahead), members)]

    def counts(
        self, layout: Layout, board: BoardId, players: Sequence[bytes], keys: Sequence[bytes]
    ) -> list[Counts]:
        with self._errors():
            members = self._board(board).select("member").collect()["member"]
        ahead = members.search_sorted(pl.Series(keys, dtype=pl.Binary), side="left")
        return [Counts(self._version, len(members), ahead.to_list(), [])]

    def _board(self, board: BoardId) -> pl.LazyFrame:
        return self._scan("standings").filter(region=board.region, board=board.name)

    def _metadata(self, name: str = "standings") -> dict[str, str]:
        with suppress(Unavailable), self._errors():
            return pl.read_parquet_metadata(self._path(name))
        return {}

    def _scan(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet(self._path(name), glob=False, hive_partitioning=False)

    def _path(self, name: str) -> str:
        return f"{self.where}/{name}.parquet"

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pl.exceptions.PolarsError) as error:
            raise Unavailable(f"cannot use the archive {self.where}: {error}") from None


def standings_part(board: BoardId, keyed: pl.DataFrame) -> pl.DataFrame:
    """`member` is the sort key and the id, by which cursors go on working."""
    return keyed.select(
        pl.repeat(board.region, pl.len()).alias("region"),
        pl.repeat(board.name, pl.len()).alias("board"),
        "rank",
        "player_id",
        "score",
        position=pl.int_range(pl.len()),
        size=pl.repeat(len(keyed), pl.len(), dtype=pl.Int64),
        member=pl.col("key") + pl.col("player_id").cast(pl.Binary),
    )


def _move_durably(draft: Path, target: str) -> None:
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    draft.replace(target)


def _checksum(rows: pl.LazyFrame) -> Any:
    return rows.select(pl.len(), pl.struct(pl.all()).hash().bitwise_xor()).collect().row(0)
