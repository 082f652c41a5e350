"""Closed spans as Parquet, in a folder or an object store: `standings` and `participations`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ..core.address import DISTINCT, SHOWN, BoardId
from ..core.errors import Unavailable
from ..core.sortkey import IN_GROUP, PAST, split_member
from .store import Counts, Layout, Slice

Checksum = tuple[int, int | None]  # the number of rows, and a hash of them

TIMEOUT_S = 5  # of one request to an object store. Polars makes a failed one a second time.
UPLOAD_S = 120  # at most, on top of that, for one part of a large table
ROW_GROUP = 50_000
_FORMAT = {"ladderlog_archive": "1"}


class Archive:
    """The Parquet files of one span. It answers a reader as one shard of a store would."""

    def __init__(self, where: str, version: str = "0", ledger_id: str = "") -> None:
        self.where = where
        self._version = version
        self._ledger_id = ledger_id

    def write(self, name: str, rows: pl.LazyFrame, closed_ms: int, size_bytes: int = 0) -> Checksum:
        """Replaces a table whole, and reads it back. Raises `Unavailable` unless it is the same.

        One that was written from later in the ledger is left alone. `size_bytes` is roughly the
        table's size on disk, since a large upload is given more time.
        """
        if self._metadata().get("ledger_id", self._ledger_id) != self._ledger_id:
            raise Unavailable(f"{self.where} is another log's archive. Use another --archive")
        source = {"ledger_id": self._ledger_id, "offset": self._version}
        metadata = _FORMAT | {"closed_ms": str(closed_ms)} | source
        target, timeout_s = self._path(name), TIMEOUT_S + min(size_bytes // 10**6, UPLOAD_S)
        with self._errors():
            wanted = checksum(rows)
            if int(self._metadata(name).get("offset", 0)) > int(self._version):
                return wanted
            with self._replacing(target) as draft:
                options = self._options(timeout_s)
                rows.sink_parquet(
                    draft, row_group_size=ROW_GROUP, metadata=metadata, storage_options=options
                )
            if wanted != checksum(self._scan(name, timeout_s)):
                raise Unavailable(f"{target} did not read back as it was written")
        return wanted

    def closed_ms(self) -> int | None:
        """Returns the day of the first write, or None if it is another log's or cannot be read."""
        metadata = self._metadata()
        if metadata.get("ledger_id") == self._ledger_id:
            with self._errors(), _unless_unreadable():
                checksum(self._scan("standings"))
                return int(metadata["closed_ms"])
        return None

    def require_readable(self) -> None:
        with self._errors():
            self._scan("standings").head(1).collect()

    def table(self, board: BoardId, columns: Sequence[str]) -> pl.DataFrame:
        with self._errors():
            return self._board(board).select(columns).collect()

    def keys(self, layout: Layout, board: BoardId, players: Sequence[bytes]) -> list[bytes | None]:
        ids = [player.decode().rpartition(IN_GROUP)[2] for player in players]
        with self._errors():
            rows = self._board(board).filter(pl.col("player_id").is_in(ids)).collect()
        found = {stored_id: key for key, stored_id in map(split_member, rows["member"])}
        if board.parts()[1] == SHOWN:
            found = dict(zip(found, rows["show"].cast(pl.Binary), strict=True))
        return [found.get(player.decode()) for player in players]

    def slices(
        self,
        layout: Layout,
        board: BoardId,
        point: bytes,
        before: int,
        after: int,
        within: bytes = b"",
    ) -> list[Slice]:
        rows = self._board(board, within)
        with self._errors():
            size = rows.select("size").head(1).collect()["size"].sum()
            found = rows.filter(pl.col("member") >= point).select("position").head(1).collect()
            ahead = found.item() if len(found) else size
            is_around = pl.col("position").is_between(ahead - before, ahead + after, "left")
            members = rows.filter(is_around).select("member").collect()["member"].to_list()
        return [Slice(self._version, int(size), int(ahead), members)]

    def counts(
        self,
        layout: Layout,
        board: BoardId,
        players: Sequence[bytes],
        keys: Sequence[bytes],
        within: bytes = b"",
    ) -> list[Counts]:
        with self._errors():
            members = self._board(board, within).select("member").collect()["member"]
        ahead = members.search_sorted(pl.Series(keys, dtype=pl.Binary), side="left")
        return [Counts(self._version, len(members), ahead.to_list(), [])]

    def _board(self, board: BoardId, within: bytes = b"") -> pl.LazyFrame:
        """Returns the rows of a board, or of a table beside it, with `position` and `size`."""
        ranked, table = board.parts()
        rows = self._scan("standings").filter(region=ranked.region, board=ranked.name)
        if within:
            rows = rows.filter(pl.col("member") >= within, pl.col("member") < within + PAST)
        if table == DISTINCT:
            rows = rows.filter(pl.col("rank").is_first_distinct()).with_columns(_places())
        return rows

    def _metadata(self, name: str = "standings") -> dict[str, str]:
        with self._errors(), _unless_unreadable():
            return pl.read_parquet_metadata(self._path(name), self._options(TIMEOUT_S))
        return {}

    def _scan(self, name: str, timeout_s: int | None = None) -> pl.LazyFrame:
        options = self._options(timeout_s or TIMEOUT_S)
        return pl.scan_parquet(
            self._path(name), glob=False, hive_partitioning=False, storage_options=options
        )

    def _options(self, timeout_s: int) -> dict[str, Any] | None:
        """Returns an object store's timeouts, without which Polars would wait for ever."""
        if "://" not in self.where:
            return None
        return {
            "timeout": f"{timeout_s}s",
            "connect_timeout": f"{TIMEOUT_S}s",
            "retry_timeout_ms": TIMEOUT_S * 500,  # so that it does not repeat what has timed out
        }

    @contextmanager
    def _replacing(self, target: str) -> Iterator[str]:
        """Yields the path to write to, so that the target is replaced whole.

        An object store does that by itself, so there the path is the target.
        """
        if "://" in target:
            yield target
            return
        Path(self.where).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.where, prefix=".export-") as folder:
            draft = Path(folder, "draft")
            yield str(draft)
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(target)

    def _path(self, name: str) -> str:
        return f"{self.where}/{name}.parquet"

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise Unavailable(f"the archive {self.where} does not answer") from None
        except (OSError, pl.exceptions.PolarsError) as error:
            raise Unavailable(f"cannot use the archive {self.where}: {error}") from None


def standings_part(board: BoardId, members: pl.DataFrame) -> pl.DataFrame:
    """Returns a board's `Listing.members` as rows of an archive, in which cursors still work."""
    absent = {name: pl.lit(None, pl.String) for name in ("group", "show") if name not in members}
    return members.with_columns(**absent).select(
        pl.repeat(board.region, pl.len()).alias("region"),
        pl.repeat(board.name, pl.len()).alias("board"),
        "rank",
        "player_id",
        "score",
        *_places(),
        "member",
        "group",
        "show",
    )


def _places() -> list[pl.Expr]:
    """Returns each row's `position` and its board's `size`, within its group if it has one."""
    size = pl.len().over("group").cast(pl.Int64)
    return [pl.int_range(pl.len()).over("group").alias("position"), size.alias("size")]


def checksum(rows: pl.LazyFrame) -> Checksum:
    return rows.select(pl.len(), pl.struct(pl.all()).hash().bitwise_xor()).collect().row(0)


@contextmanager
def _unless_unreadable() -> Iterator[None]:
    """Passes over a file that is missing or damaged, but not over a store that is silent."""
    try:
        yield
    except TimeoutError:
        raise
    except (OSError, pl.exceptions.PolarsError):
        pass
