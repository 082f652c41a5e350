"""Parquet files for the history that a ladder does not keep in memory."""

import os
import shutil
import uuid
import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from filelock import FileLock, Timeout

from ..core.arrays import Ints
from ..core.errors import Unavailable

READS_AHEAD = WRITES_BEHIND = 4

_reader = ThreadPoolExecutor(1, "segment-reader")
_writer = ThreadPoolExecutor(1, "segment-writer")


class ParquetFile:
    """A frame on disk. Once nothing refers to it, the next write deletes its file."""

    def __init__(self, path: Path, store: "ParquetSegmentStore") -> None:
        self._path = path
        self._written: Future[None] | None = None
        self._store = store  # which must outlive its files
        weakref.finalize(self, store.trash.append, path)

    def __deepcopy__(self, _: object) -> "ParquetFile":
        return self

    @property
    def path(self) -> Path:
        """Waits until the file is written. Raises `Unavailable` if that failed."""
        if self._written:
            self._written.result()
        return self._path

    def write_behind(self, frame: pl.DataFrame) -> Future[None]:
        self._written = _writer.submit(self._write, frame)
        return self._written

    def _write(self, frame: pl.DataFrame) -> None:
        try:
            while self._store.trash:
                self._store.trash.popleft().unlink(missing_ok=True)
            frame.write_parquet(
                self._path, compression="lz4", statistics=False, row_group_size=2**20
            )
        except (OSError, pl.exceptions.PolarsError) as error:
            raise Unavailable(f"cannot write {self._path}: {error}") from None

    def read_ahead(self, columns: Sequence[str] | None) -> None:
        self._store.ahead.append((self._name_of(columns), _reader.submit(self._read, columns)))

    def read(self, columns: Sequence[str] | None) -> pl.DataFrame:
        """Any thread may call it, even while another reads ahead."""
        early = dict(self._store.ahead.copy()).get(self._name_of(columns))
        return early.result() if early else self._read(columns)

    def _name_of(self, columns: Sequence[str] | None) -> object:
        return self._path, tuple(columns or ())

    def _read(self, columns: Sequence[str] | None) -> pl.DataFrame:
        wanted = list(columns) if columns else None
        try:
            frame = pl.read_parquet(self.path, columns=wanted, glob=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            with suppress(OSError):
                os.utime(self.path)  # which spoils each checkpoint that shares the file
            raise Unavailable(f"cannot read {self.path}: {error}") from None
        return frame.rechunk()


class MappedFile:
    """A memory-mapped file of 64-bit integers. It is deleted like a `ParquetFile`."""

    def __init__(self, path: Path, store: "ParquetSegmentStore") -> None:
        self.path, self._store = path, store
        self.numbers = np.asarray(np.memmap(path, np.int64, "r"))
        weakref.finalize(self, store.trash.append, path)

    def __deepcopy__(self, _: object) -> "MappedFile":
        return self


class ParquetSegmentStore:
    """The folder of one ladder in one process. A new one removes those of dead processes."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.folder = root / uuid.uuid4().hex
        lock = _lock(self.folder)
        lock.acquire()
        self.folder.mkdir()
        self.ahead: deque[tuple[object, Future[pl.DataFrame]]] = deque(maxlen=READS_AHEAD)
        self.trash: deque[Path] = deque()
        self._writes: deque[Future[None]] = deque()
        self._copies: dict[int, ParquetFile] = {}  # of frames that are in memory too, by identity
        weakref.finalize(self, _remove, self.folder, lock)
        for folder in root.iterdir():
            if folder.is_dir() and folder != self.folder:
                with suppress(Timeout), _lock(folder) as abandoned:
                    _remove(folder, abandoned)

    def __deepcopy__(self, _: object) -> "ParquetSegmentStore":
        return self

    def put(self, frame: pl.DataFrame) -> ParquetFile:
        """Writes a frame in the background, and only once however often it is put."""
        if id(frame) in self._copies:
            return self._copies[id(frame)]
        file = ParquetFile(self._new_path(".parquet"), self)
        self._writes.append(file.write_behind(frame))
        if len(self._writes) > WRITES_BEHIND:
            self._writes.popleft().result()
        self._remember(frame, file)
        return file

    def link(self, source: Path) -> Path:
        """Hard-links a file into this folder, so that it outlasts its other names."""
        path = self._new_path(source.suffix)
        path.hardlink_to(source)
        return path

    def map(self, parts: Iterable[Ints]) -> MappedFile:
        path = self._new_path(".int64")
        try:
            with path.open("wb") as file:
                file.writelines(part.data for part in parts)
        except OSError as error:
            path.unlink(missing_ok=True)
            raise Unavailable(f"cannot write {path}: {error}") from None
        return MappedFile(path, self)

    def load(self, source: Path) -> pl.DataFrame:
        """Links a file and reads it whole, so that a later `put` of the frame writes nothing."""
        file = ParquetFile(self.link(source), self)
        frame = file.read(None)
        self._remember(frame, file)
        return frame

    def _new_path(self, suffix: str) -> Path:
        return self.folder / f"{uuid.uuid4().hex}{suffix}"

    def _remember(self, frame: pl.DataFrame, file: ParquetFile) -> None:
        self._copies[id(frame)] = file
        weakref.finalize(frame, self._copies.pop, id(frame))


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)


def _remove(folder: Path, lock: FileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)
    lock.release()
