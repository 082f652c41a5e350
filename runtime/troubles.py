"""What keeps a flow from serving a game, noted in the log for `status` and `doctor`."""

from typing import Literal, NamedTuple

from ..core.errors import LadderlogError
from ..log.bookmarks import Bookmark, Bookmarks
from .deployment import Deployment, now_ms

Part = Literal["validate", "ladder", "archive"]


class Trouble(NamedTuple):
    text: str
    at_ms: int  # when it was last met


class Troubles:
    def __init__(self, bookmarks: Bookmarks) -> None:
        self._bookmarks = bookmarks

    def of(self, game: str, part: Part) -> Trouble | None:
        name = _mark(game, part)
        text = (self._bookmarks.value(name) or b"").decode()
        return Trouble(text, self._bookmarks.number(name) or 0) if text else None

    def note(self, game: str, part: Part, text: str) -> None:
        value = text[:1000].encode(errors="replace")
        self._bookmarks.set_all({_mark(game, part): Bookmark(offset=now_ms(), value=value)})

    def clear(self, game: str, part: Part) -> None:
        if self.of(game, part):
            self._bookmarks.put(_mark(game, part), 0)


def ladder_trouble(deployment: Deployment, troubles: Troubles, game: str) -> str | None:
    """Why a game's ladder has stopped, unless this store has had all of its ledger since."""
    trouble = troubles.of(game, "ladder")
    if trouble and 1000 * (deployment.store.confirmed(game) or 0) <= trouble.at_ms + 1:
        return trouble.text
    return None


def described(error: BaseException) -> str:
    return str(error) if isinstance(error, LadderlogError) else f"it failed with {error!r}"


def _mark(game: str, part: Part) -> str:
    return f"trouble/{game}/{part}"
