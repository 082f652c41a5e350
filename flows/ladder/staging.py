"""A span's tables in local files, from which they are archived while the ladder moves on."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from ...sinks.archive import Archive, Checksum, checksum


class Written(NamedTuple):
    offset: int  # of the ladder that the tables were taken from
    closed_ms: int
    checksums: dict[str, Checksum]


class Staged:
    """Its files are deleted once they are written, or are found to have been written already."""

    def __init__(
        self, tables: Mapping[str, Iterable[pl.DataFrame]], offset: int, folder: Path
    ) -> None:
        shutil.rmtree(folder, ignore_errors=True)  # what a process that was killed has left
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._offset = TemporaryDirectory(dir=folder), offset
        self._files: dict[str, list[Path]] = {name: [] for name in tables}
        for name, parts in tables.items():
            for at, part in enumerate(parts):
                self._files[name].append(Path(self._folder.name, f"{name}-{at}.parquet"))
                part.write_parquet(self._files[name][-1], compression="lz4")

    def write_to(self, archive: Archive, day_ms: int | None) -> Written:
        """An archive keeps the day of its first writing. Without a day, it is left with none."""
        with self._folder:
            closed_ms = 0 if day_ms is None else archive.closed_ms() or day_ms
            checksums = {}
            for name, files in self._files.items():
                size_bytes = sum(file.stat().st_size for file in files)
                checksums[name] = archive.write(name, self._rows(name), closed_ms, size_bytes)
        return Written(self._offset, closed_ms, checksums)

    def is_same_as(self, written: Written) -> bool:
        is_same = {name: checksum(self._rows(name)) for name in self._files} == written.checksums
        if is_same:
            self._folder.cleanup()
        return is_same

    def _rows(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet(self._files[name], glob=False, hive_partitioning=False)
