"""Files under one folder or one URL of an object store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, ObjectStore

from ..core.errors import Invalid, Unavailable
from ..log.object_stores import cause_of, store_at


class Bucket:
    """Each file appears whole or not at all, and is on disk once `put` returns."""

    def __init__(self, where: str) -> None:
        self.where, self._folder = where.rstrip("/") or "/", None if "://" in where else Path(where)
        if self._folder and self._folder.is_file():
            raise Invalid(f"{where} is a file, and should be a folder")

    def __str__(self) -> str:
        return self.where

    def names(self, folder: str) -> list[str]:
        if self._folder and not self._folder.exists():
            return []
        with self._errors():
            return sorted(one["path"] for page in self._store.list(folder) for one in page)

    def get(self, name: str) -> bytes | None:
        if self._folder and not self._folder.exists():
            return None
        with self._errors(), suppress(FileNotFoundError):
            return bytes(self._store.get(name).bytes())
        return None

    def get_range(self, name: str, start: int, end: int) -> bytes:
        with self._errors():
            return bytes(self._store.get_range(name, start=start, end=end))

    def on_disk(self, name: str, copies: Path) -> Path:
        """Returns the path of a file that never changes. An object is first put among `copies`."""
        path = (self._folder or copies) / name
        if not (self._folder or path.exists()):
            with self._errors(), NamedTemporaryFile(dir=copies, delete=False) as draft:
                draft.writelines(self._store.get(name).stream())
            Path(draft.name).replace(path)
        return path

    def put(self, name: str, content: bytes | Path, is_new: bool = False) -> None:
        """If it `is_new`, raises `Unavailable` when another writer has made it first."""
        with self._errors():
            self._store.put(name, content, mode="create" if is_new else "overwrite")
            for path in [self._folder / name, (self._folder / name).parent] if self._folder else ():
                os.fsync(handle := os.open(path, os.O_RDONLY))
                os.close(handle)

    def delete(self, names: list[str]) -> None:
        for name in names:
            with self._errors(), suppress(FileNotFoundError):
                self._store.delete(name)

    @cached_property
    def _store(self) -> ObjectStore:
        return LocalStore(self._folder, mkdir=True) if self._folder else store_at(self.where)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except AlreadyExistsError:
            raise Unavailable(f"another process is writing to {self.where}") from None
        except (BaseError, OSError, ValueError) as error:
            raise Unavailable(f"cannot use {self.where}: {cause_of(error)}") from None
