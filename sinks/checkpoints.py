"""Saves a ladder or a detector, so that a restart need not read its ledger again.

A checkpoint is a folder of Parquet files, shared with the segment store by hard links, and a small
pickle of how they fit together. It is only a cache: one that fails any check is ignored.
"""

import io
import json
import logging
import pickle
import shutil
import time
import uuid
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl

from .. import core
from ..core.errors import Unavailable
from ..core.integrity.detector import AnomalyDetector
from ..core.ladder.ladder import Ladder
from .segment_store import MappedFile, ParquetFile, ParquetSegmentStore

logger = logging.getLogger("ladderlog")

KEPT = 2
PAUSE_S = 60
SHARE = 0.005  # the most of its time that a flow spends on saving
OWN_FILE_FROM_BYTES = 100_000
_CONTAINERS = {
    "datetime.date",
    "builtins.list",
    "builtins.range",
    "collections.Counter",
    "collections.defaultdict",
}


class Checkpoints:
    def __init__(self, folder: Path, seal: Callable[[int], str]) -> None:
        """Keeps checkpoints in a folder.

        `seal` identifies the code, and the ledger up to an offset. A checkpoint must match it.
        """
        self._folder = folder
        self._seal = seal
        self._saved_offset = 0
        self._next_save = 0.0

    def save(self, ladder: Ladder | AnomalyDetector) -> None:
        """Writes a checkpoint. A failure is only logged, since the ladder can go on without."""
        segment_store = ladder.segment_store
        assert isinstance(segment_store, ParquetSegmentStore)
        draft = segment_store.folder / uuid.uuid4().hex
        final = self._folder / f"{ladder.offset:020}"
        try:
            draft.mkdir()
            with (draft / "ladder.pickle").open("wb") as file:
                _Packer(file, segment_store, draft).dump(ladder)
            manifest = _manifest(draft, self._seal(ladder.offset))
            (draft / "manifest.json").write_text(json.dumps(manifest))
            self._folder.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(final, ignore_errors=True)
            draft.rename(final)
        except (OSError, Unavailable) as error:
            logger.warning("could not save a checkpoint in %s: %s", self._folder, error)
            shutil.rmtree(draft, ignore_errors=True)
        self._prune()

    def save_if_due(self, ladder: Ladder | AnomalyDetector) -> None:
        """Saves if the ladder has moved since its last load or save, and the pause has passed."""
        if ladder.offset <= self._saved_offset:
            return
        began = time.monotonic()
        if began >= self._next_save:
            self.save(ladder)
            self._saved_offset = ladder.offset
            self._next_save = began + max(PAUSE_S, (time.monotonic() - began) / SHARE)

    def load(self, segment_store: ParquetSegmentStore, offset: int) -> Any:
        """Returns the newest saved ladder that goes no further than an offset, or None."""
        for folder in self._newest_first():
            if int(folder.name) <= offset and self._is_sound(folder):
                try:
                    with (folder / "ladder.pickle").open("rb") as file:
                        loaded = _Unpacker(file, segment_store, folder).load()
                    self._saved_offset = loaded.offset
                    return loaded
                except Exception as error:  # a damaged file can fail in any way
                    logger.warning("ignoring the checkpoint in %s: %r", folder, error)
        return None

    def newest_offset(self, offset: int) -> int:
        """Returns the offset of the newest checkpoint up to this one, sound or not, or else 0."""
        offsets = (int(one.name) for one in self._newest_first())
        return max((at for at in offsets if at <= offset), default=0)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _prune(self) -> None:
        folders = self._newest_first()
        for folder in set(folders) - set(islice(filter(self._is_sound, folders), KEPT)):
            shutil.rmtree(folder, ignore_errors=True)

    def _newest_first(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]" * 20), reverse=True)

    def _is_sound(self, folder: Path) -> bool:
        try:
            recorded = json.loads((folder / "manifest.json").read_bytes())
            return recorded == _manifest(folder, self._seal(int(folder.name)))
        except (OSError, ValueError):
            return False


def _manifest(folder: Path, seal: str) -> dict[str, Any]:
    stored = (path for path in folder.iterdir() if path.suffix in (".parquet", ".int64"))
    files = {path.name: path.stat() for path in stored}
    return {
        "seal": seal,
        "pickle": crc32((folder / "ladder.pickle").read_bytes()),
        "files": {name: [stat.st_size, stat.st_mtime_ns] for name, stat in files.items()},
    }


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BufferedWriter, store: ParquetSegmentStore, folder: Path) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._store, self._folder = store, folder

    def persistent_id(self, obj: Any) -> tuple[Any, ...] | None:
        match obj:
            case ParquetSegmentStore():
                return ("segment store",)
            case ParquetFile():
                return "stored", self._link(obj)
            case MappedFile():
                return "mapped", self._link(obj)
            case pl.DataFrame():
                return "frame", self._link(self._store.put(obj))
            case np.ndarray() if obj.dtype == object:
                frame = pl.Series("values", obj.tolist(), pl.String).to_frame()
                return "array", self._link(self._store.put(frame)), obj.shape
            case np.ndarray() if obj.nbytes >= OWN_FILE_FROM_BYTES:
                frame = pl.DataFrame({"values": obj.ravel()})
                return "array", self._link(self._store.put(frame)), obj.shape
            case np.ndarray():
                return "bytes", obj.tobytes(), obj.dtype.str, obj.shape
        return None

    def _link(self, file: ParquetFile | MappedFile) -> str:
        path = self._folder / file.path.name
        if not path.exists():
            path.hardlink_to(file.path)
        return path.name


class _Unpacker(pickle.Unpickler):
    """Makes nothing but the core's own classes and plain containers, so a file cannot run code."""

    def __init__(self, file: io.BufferedReader, store: ParquetSegmentStore, folder: Path) -> None:
        super().__init__(file)
        self._store, self._folder = store, folder

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in _CONTAINERS or module.startswith(f"{core.__name__}."):
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} has no place in a checkpoint")

    def persistent_load(self, pid: Any) -> Any:
        store, folder = self._store, self._folder
        match pid:
            case ("segment store",):
                return store
            case "stored", name:
                return ParquetFile(store.link(folder / name), store)
            case "mapped", name:
                return MappedFile(store.link(folder / name), store)
            case "frame", name:
                return store.load(folder / name)
            case "array", name, shape:
                values = ParquetFile(store.link(folder / name), store).read(None).to_series()
                return values.to_numpy(writable=True).reshape(shape)
            case "bytes", data, dtype, shape:
                return np.frombuffer(data, dtype).reshape(shape).copy()
        raise pickle.UnpicklingError(f"unknown part {pid!r:.100}")
