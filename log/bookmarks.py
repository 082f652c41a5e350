"""Named places in the log, kept in the log itself so that any host can resume from them."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..core.entries import identity
from ..core.errors import Unsafe
from ..schemas.records import BOOKMARK
from .log import BOOKMARKS, Log, Topic, TopicInfo, scan


def input_mark(topic: Topic, partition: int) -> str:
    """How far `validate` has dealt with a partition."""
    return f"validate/{topic.name}/{partition}"


REQUESTS_MARK = "matchmake/requests/0"  # for display: the matchmaker resumes from its own ticks


def game_mark(game: str) -> str:
    """That a game's ledger has begun."""
    return f"game/{game}"


def rules_history_mark(game: str, entry_id: str) -> str:
    """An offset in a game's ledger at or shortly before a rules, settings or revert entry."""
    return f"charter/{game}/{entry_id}"


ARCHIVE_ROOT_MARK = "archive"  # the folder or URL that holds closed seasons


def archive_mark(game: str, span: str) -> str:
    return f"archive/{game}/{span}"


def verified_mark(game: str) -> str:
    """The time of the last scheduled `verify`, negated if it failed."""
    return f"verified/{game}"


def erasure_mark(game: str, player_id: str) -> str:
    """That a player is to have no profile again. It does not show who."""
    return f"erased/{game}/{identity(player_id.encode()).hex()}"


class Bookmark(NamedTuple):
    topic_id: str = ""
    offset: int = 0
    value: bytes | None = None


class _Read(NamedTuple):
    """The marks of one topic, up to an offset."""

    topic_id: str
    end: int
    marks: dict[str, Bookmark]


# A command makes a dozen `Bookmarks`. Each goes on from where the last one on its log began.
_latest = WeakKeyDictionary[Log, _Read]()


class Bookmarks:
    """A private copy of the marks, as they were when it was made or last refreshed."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._marks: dict[str, Bookmark] = {}
        self._end = 0
        if info := log.describe(BOOKMARKS):
            (first, end), known = log.bounds(BOOKMARKS), _latest.get(log)
            if known and known.topic_id == info.id and known.end <= end:
                self._marks, self._end = dict(known.marks), known.end
            self._read(first, end)
            _latest[log] = _Read(info.id, end, dict(self._marks))

    def refresh(self) -> None:
        """Take in what has been marked since, by anyone."""
        if self._end or self._log.describe(BOOKMARKS):
            self._read(*self._log.bounds(BOOKMARKS))

    def _read(self, first: int, end: int) -> None:
        for records in scan(self._log, BOOKMARKS, 0, max(first, self._end), end):
            for key, value in dict(zip(records.keys, records.values, strict=True)).items():
                name = (key or b"").decode()
                if value is None:
                    self._marks.pop(name, None)
                else:
                    self._marks[name] = Bookmark(**BOOKMARK.decode(value))
        self._end = end

    def games(self) -> list[str]:
        return self.under(game_mark(""))

    def under(self, start: str) -> list[str]:
        """The rest of each name that starts so."""
        return sorted(name.removeprefix(start) for name in self._marks if name.startswith(start))

    def get(self, name: str, topic: Topic, info: TopicInfo | None) -> int | None:
        """Raises `Unsafe` if the mark was made in another topic of the same name."""
        if name not in self._marks:
            return None
        if info is None or info.id != self._marks[name].topic_id:
            raise Unsafe(f"the topic {topic.name} was deleted or made anew since it was last used")
        return self._marks[name].offset

    def number(self, name: str) -> int | None:
        """A mark that is no place in a topic."""
        return self._marks[name].offset if name in self._marks else None

    def value(self, name: str) -> bytes | None:
        return self._marks.get(name, Bookmark()).value

    def put(self, name: str, number: int) -> None:
        self.set(name, TopicInfo("", 0), number)

    def set(self, name: str, info: TopicInfo, offset: int) -> None:
        self.set_all({name: Bookmark(info.id, offset)})

    def set_all(self, marks: dict[str, Bookmark]) -> None:
        values = (BOOKMARK.encode(mark._asdict()) for mark in marks.values())
        self._log.append(BOOKMARKS, list(zip(map(str.encode, marks), values, strict=True)))
        self._marks |= marks
