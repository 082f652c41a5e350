"""Parquet files for the history that a ladder does not keep in memory."""

import os
import shutil
import uuid
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from ..core.errors import Unavailable


class ParquetFile:
    """Deleted when the last reference to it goes."""

    def __init__(self, path: Path, shelf: "ParquetShelf") -> None:
        self.path = path
        self._shelf = shelf  # which must outlive its files
        weakref.finalize(self, path.unlink, missing_ok=True)

    def __deepcopy__(self, _: object) -> "ParquetFile":
        return self

    def read(self, columns: Sequence[str] | None) -> pl.DataFrame:
        try:
            frame = pl.read_parquet(
                self.path, columns=list(columns) if columns else None, glob=False
            )
        except (OSError, pl.exceptions.PolarsError) as error:
            with suppress(OSError):
                os.utime(self.path)  # which spoils each checkpoint that shares the file
            raise Unavailable(f"cannot read {self.path}: {error}") from None
        return frame.rechunk()


class ParquetShelf:
    """A folder for one ladder in one process. Those of dead processes are cleared away."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.folder = root / uuid.uuid4().hex
        lock = _lock(self.folder)
        lock.acquire()
        self.folder.mkdir()
        self._copies: dict[int, ParquetFile] = {}  # of frames that are in memory too, by identity
        weakref.finalize(self, _remove, self.folder, lock)
        for folder in root.iterdir():
            if folder.is_dir() and folder != self.folder:
                with suppress(Timeout), _lock(folder) as abandoned:
                    _remove(folder, abandoned)

    def __deepcopy__(self, _: object) -> "ParquetShelf":
        return self

    def put(self, frame: pl.DataFrame) -> ParquetFile:
        """A frame is written once, however often it is put."""
        if id(frame) in self._copies:
            return self._copies[id(frame)]
        file = self._new_file()
        try:
            frame.write_parquet(file.path, compression="lz4", statistics=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise Unavailable(f"cannot write {file.path}: {error}") from None
        self._remember(frame, file)
        return file

    def adopt(self, path: Path) -> ParquetFile:
        """Share a file, so that it outlasts its other names."""
        file = self._new_file()
        file.path.hardlink_to(path)
        return file

    def take_down(self, file: ParquetFile) -> pl.DataFrame:
        self._remember(frame := file.read(None), file)
        return frame

    def _new_file(self) -> ParquetFile:
        return ParquetFile(self.folder / f"{uuid.uuid4().hex}.parquet", self)

    def _remember(self, frame: pl.DataFrame, file: ParquetFile) -> None:
        self._copies[id(frame)] = file
        weakref.finalize(frame, self._copies.pop, id(frame))


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
    lock.release()
