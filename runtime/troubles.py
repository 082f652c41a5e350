"""Notes what keeps a flow from serving a game, for `status` and `doctor` to show."""

from typing import Literal

from ..core.errors import LadderlogError
from ..log.bookmarks import Bookmarks, Trouble
from ..sinks.store import Store
from .clock import now_ms

Part = Literal["validate", "ladder", "archive"]


def note_trouble(bookmarks: Bookmarks, game: str, part: Part, text: str | None) -> None:
    """None says that the trouble is over."""
    if text or bookmarks.troubles.get(game, part):
        bookmarks.troubles.put(game, part, value=Trouble(text, now_ms()) if text else None)


def ladder_trouble(bookmarks: Bookmarks, store: Store, game: str) -> str | None:
    """Returns why a game's ladder has stopped, unless this store has had all its ledger since."""
    trouble = bookmarks.troubles.get(game, "ladder")
    if trouble and 1000 * (store.confirmed(game) or 0) <= trouble.at_ms + 1:
        return trouble.text
    return None


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, LadderlogError) else f"it failed with {error!r}"
