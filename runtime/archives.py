"""Where closed seasons are archived. The log holds that, so that every host uses one place."""

from pathlib import Path

from ..log.bookmarks import ARCHIVE_ROOT_MARK, Bookmark, Bookmarks
from .deployment import Settings


def archive_root(settings: Settings) -> str:
    """The place that this host would choose."""
    root = (settings.archive or str(settings.data / "archive")).rstrip("/")
    return root if "://" in root else str(Path(root).resolve())


def recorded_archive_root(bookmarks: Bookmarks) -> str:
    """Empty if none is recorded yet."""
    return (bookmarks.value(ARCHIVE_ROOT_MARK) or b"").decode()


def record_archive_root(bookmarks: Bookmarks, root: str) -> None:
    if root != recorded_archive_root(bookmarks):
        bookmarks.set_all({ARCHIVE_ROOT_MARK: Bookmark(value=root.encode())})
