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
from .store import Counts, Layout, Slice

_FORMAT = {"ladderlog_archive": "1"}


class Archive:
    """Of one span. It answers a reader as one shard of a store would."""

    def __init__(self, where: str, version: str = "0", ledger_id: str = "") -> None:
        self.where, self._version, self._ledger_id = where, version, ledger_id

    def write(self, name: str, parts: Iterable[pl.DataFrame], closed_ms: int) -> None:
        """Replaces a table whole, and reads it back. Raises `Unavailable` unless it is the same.

        One that was written from later in the ledger is left alone.
        """
        target = f"{self.where}/{name}.parquet"
        folder = None if "://" in self.where else Path(self.where)
        if self._metadata().get("ledger_id", self._ledger_id) != self._ledger_id:
            raise Unavailable(f"{self.where} is another log's archive. Use another --archive")
        with self._errors():
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            with gathered(parts, folder) as (rows, draft):
                metadata = _FORMAT | {
                    "closed_ms": str(closed_ms),
                    "ledger_id": self._ledger_id,
                    "offset": self._version,
                }
                if int(self._metadata(name).get("offset", 0)) > int(self._version):
                    return
                rows.sink_parquet(
                    draft if folder else target, row_group_size=50_000, metadata=metadata
                )
                if folder:
                    with draft.open("rb") as file:
                        os.fsync(file.fileno())
                    draft.replace(target)
                if _checksum(rows) != _checksum(self._scan(name)):
                    raise Unavailable(f"{target} did not read back as it was written")

    def closed_ms(self) -> int | None:
        """The day of its first writing. None unless it is ours, and can be read through."""
        with suppress(Unavailable), self._errors():
            if (metadata := self._metadata()).get("ledger_id") == self._ledger_id:
                _checksum(self._scan("standings"))
                return int(metadata["closed_ms"])
        return None

    def table(self, board: BoardId) -> pl.DataFrame:
        with self._errors():
            return self._board(board).select("rank", "player_id", "score").collect()

    def keys(self, layout: Layout, board: BoardId, players: Sequence[bytes]) -> list[bytes | None]:
        wanted = pl.col("player_id").is_in([player.decode() for player in players])
        with self._errors():
            found = dict(
                self._board(board).filter(wanted).select("player_id", "member").collect().rows()
            )
        members = (found.get(player.decode()) for player in players)
        return [one and one.removesuffix(who) for who, one in zip(players, members, strict=True)]

    def slices(
        self, layout: Layout, board: BoardId, point: bytes, before: int, after: int
    ) -> list[Slice]:
        rows = self._board(board)
        with self._errors():
            size = rows.select("size").head(1).collect()["size"].sum()
            found = rows.filter(pl.col("member") >= point).select("position").head(1).collect()
            ahead = found.item() if len(found) else size
            around = rows.filter(
                pl.col("position").is_between(ahead - before, ahead + after, "left")
            )
            members = around.select("member").collect()["member"].to_list()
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
            return pl.read_parquet_metadata(f"{self.where}/{name}.parquet")
        return {}

    def _scan(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet(f"{self.where}/{name}.parquet", glob=False, hive_partitioning=False)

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


def _checksum(rows: pl.LazyFrame) -> Any:
    return rows.select(pl.len(), pl.struct(pl.all()).hash().bitwise_xor()).collect().row(0)
