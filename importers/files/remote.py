"""Lists and downloads the objects at a URL, with the environment's usual credentials."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

from obstore.exceptions import BaseError, GenericError

from ...core.errors import Invalid, Unavailable
from ...log.object_stores import cause_of, store_at
from . import limits


class Remote:
    """The objects at one URL: itself, those that its glob matches, or those under it."""

    def __init__(self, url: str, title: str) -> None:
        self._title, self._is_web = title, url.startswith(("http://", "https://"))
        self._root, self._key = re.findall(r"(.*?://[^/]*)/?(.*)", url)[0]
        self.folder: str | None = None  # once `keys` has found that it is one
        with self._errors():
            self._store = store_at(url if self._is_web else self._root)

    def keys(self) -> list[str]:
        if self._is_web:
            return [""]
        with self._errors():
            if glob := re.search(r"[*?\[]", self._key):
                under = self._under(self._key[: glob.start()].rpartition("/")[0])
                return [key for key in under if _matches(key, self._key)]
            with suppress(FileNotFoundError):
                if self._key.strip("/") == self._key and self._key:
                    return [self._store.head(self._key)["path"]]
            self.folder = f"{self._key.strip('/')}/".lstrip("/")
            return self._under(self.folder)

    def title_of(self, key: str) -> str:
        return (
            self._title
            if self._is_web
            else f"{self._title.removesuffix(self._key).rstrip('/')}/{key}"
        )

    def pieces(self, key: str) -> Iterator[bytes]:
        with self._errors():
            found = self._store.get(key)
            limits.require_bytes(self.title_of(key), found.meta["size"])
            yield from found.stream()

    def _under(self, folder: str) -> list[str]:
        return [one["path"] for page in self._store.list(folder) for one in page if one["size"]]

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            kind = Unavailable if isinstance(error, GenericError) else Invalid  # such as a time-out
            raise kind(f"cannot read {self._title}: {cause_of(error)}") from None


def _matches(key: str, pattern: str) -> bool:
    """A `*` stays within a folder, unless it is doubled."""
    is_as_deep = "**" in pattern or key.count("/") == pattern.count("/")
    return is_as_deep and fnmatchcase(key, pattern.replace("**/", "*"))
