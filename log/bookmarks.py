"""What the flows remember outside the ledgers. It is kept in the log, so any host can take over."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, Generic, Literal, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from ..core.errors import Unsafe
from ..schemas.records import BOOKMARK
from .log import BOOKMARKS, Log, Topic, scan

V = TypeVar("V")


class Position(NamedTuple):
    """An offset in a topic, with a copy of the record there if one is wanted."""

    topic_id: str = ""
    offset: int = 0
    value: bytes | None = None

    def offset_in(self, topic: Topic, topic_id: str | None) -> int:
        """Raises `Unsafe` if the position is in an earlier topic of the same name."""
        if topic_id != self.topic_id:
            raise Unsafe(f"the topic {topic.name} was deleted or made anew since it was last used")
        return self.offset


class ZoneProgress(NamedTuple):
    """Says where a zone's matchmaker can start again. An older one is safe too, only slower."""

    requests_id: str  # of the topic, which differs if that is made anew
    read: list[int]  # by partition: it has dealt with the requests before this offset
    resume: list[int]  # by partition: no waiting ticket or running lease is before this offset
    since_ms: int  # no earlier decision still matters
    voided_ms: int = 0  # each match that was aborted by then has its void among the commands


class ArchiveState(IntEnum):
    NONE, CURRENT, STALE = range(3)


class Verification(NamedTuple):
    at_ms: int
    has_passed: bool


class Trouble(NamedTuple):
    text: str
    at_ms: int  # when it was last met


class Swap(NamedTuple):
    """Says how far a purge has come in putting a ledger's copy in its place."""

    step: Literal["catching up", "replacing", "cleaning"]
    old_topic_id: str
    erasures: list[int]  # the offsets of those that it purges


class Emitted(NamedTuple):
    """The `ratings` topic has all ratings as of `start`, and perhaps some as of up to `end`."""

    start: int
    end: int


class Packing(NamedTuple, Generic[V]):
    """Fits one type of value into `bookmark.avsc`, which has the fields of a `Position`."""

    pack: Callable[[V], Position]
    unpack: Callable[[Position], V | None]


_POSITION = Packing[Position](lambda one: one, lambda one: one)
_NUMBER = Packing[int](lambda number: Position(offset=number), lambda one: one.offset)
_TEXT = Packing[str](lambda text: Position(value=text.encode()), lambda one: _text(one))
_STATE = Packing[ArchiveState](_NUMBER.pack, lambda one: ArchiveState(one.offset))
_VERIFICATION = Packing[Verification](
    lambda last: Position(offset=last.at_ms if last.has_passed else -last.at_ms),
    lambda one: Verification(abs(one.offset), one.offset > 0),
)
_TROUBLE = Packing[Trouble](
    lambda one: Position(offset=one.at_ms, value=one.text[:1000].encode(errors="replace")),
    lambda one: Trouble(_text(one), one.offset) if one.value else None,
)


def _as_json(kind: Callable[..., V]) -> Packing[V]:
    def pack(value: Any) -> Position:
        return _TEXT.pack(json.dumps(value._asdict()))

    return Packing(pack, lambda one: kind(**json.loads(_text(one))))


class Table(Generic[V]):
    """Holds the bookmarks of one kind by name. A write returns once it is in the log."""

    def __init__(self, log: Log, kind: str, rows: dict[str, Position], packing: Packing[V]) -> None:
        self._log, self._kind, self._rows, self._packing = log, kind, rows, packing

    def get(self, *name: str) -> V | None:
        row = self._rows.get("/".join(name))
        return row and self._packing.unpack(row)

    def names(self, start: str = "") -> list[str]:
        """Returns the rest of each name that has this start."""
        return sorted(one.removeprefix(start) for one in list(self._rows) if one.startswith(start))

    def items(self, start: str = "") -> dict[str, V]:
        """Returns the values of the `names` that have this start."""
        found = ((name, self.get(start + name)) for name in self.names(start))
        return {name: value for name, value in found if value is not None}

    def put(self, *name: str, value: V | None) -> None:
        self.update({"/".join(name): value})

    def update(self, values: Mapping[str, V | None]) -> None:
        """Writes several at once. None removes one."""
        pack = self._packing.pack
        rows = {name: None if one is None else pack(one) for name, one in values.items()}
        keys = (f"{self._kind}/{name}".rstrip("/").encode() for name in rows)
        records = (row and BOOKMARK.encode(row._asdict()) for row in rows.values())
        self._log.append(BOOKMARKS, list(zip(keys, records, strict=True)))
        for name, row in rows.items():
            _keep(self._rows, name, row)


class _Copy(NamedTuple):
    topic_id: str
    end: int
    rows: dict[str, dict[str, Position]]  # by kind and name


# A command makes a dozen `Bookmarks`. Each goes on from where the last one on its log began.
_latest = WeakKeyDictionary[Log, _Copy]()


class Bookmarks:
    """A private copy of the `bookmarks` topic, as it was when this was made or last refreshed."""

    def __init__(self, log: Log) -> None:
        self._log, self._end = log, 0
        self._rows = defaultdict[str, dict[str, Position]](dict)
        if info := log.describe(BOOKMARKS):
            (first, end), known = log.bounds(BOOKMARKS), _latest.get(log)
            if known and known.topic_id == info.id and known.end <= end:
                self._end = known.end
                self._rows.update(_copied(known.rows))
            self._read(first, end)
            _latest[log] = _Copy(info.id, end, _copied(self._rows))
        # Each comment gives the parts of the name, and then what the value says.
        self.inputs = self._table("validate", _POSITION)  # topic, partition: where to go on
        self.zones = self._table("zone", _as_json(ZoneProgress))  # zone
        self.ledgers = self._table("game", _POSITION)  # game: see `Rulebook.ledger_id`
        self.amendments = self._table("charter", _POSITION)  # game, entry id: see `Rulebook`
        self.erased = self._table("erased", _NUMBER)  # game, hash of the player: see `Erasures`
        self.last_day_ms = self._table("day", _NUMBER)  # game: the latest day in its ledger
        self.announced_offset = self._table("announced", _NUMBER)  # game: milestones are out to it
        self.editions = self._table("ended", _NUMBER)  # game, board: hash of its announced ranks
        self.archive_root = self._table("archive", _TEXT)  # no name: the folder or URL
        self.archives = self._table("archive", _STATE)  # game, span
        self.checked_day_ms = self._table("checked", _NUMBER)  # game: when its archives were read
        self.verifications = self._table("verified", _VERIFICATION)  # game: the last scheduled one
        self.troubles = self._table("trouble", _TROUBLE)  # game, part
        self.marks = self._table("mark", _NUMBER)  # game, name: an offset of its ledger
        self.answers = self._table("answer", _TEXT)  # game, hash of an id, attempt: see `Answers`
        self.emitted = self._table("emitted", _as_json(Emitted))  # game
        self.swaps = self._table("swap", _as_json(Swap))  # game
        self.rewinds = self._table("rewind", _POSITION)  # as `inputs`, when a swap began
        self.restoring = self._table("restoring", _TEXT)  # no name: the backup, until that is done

    def refresh(self) -> None:
        """Takes in what has been written since, by anyone."""
        if self._end or self._log.describe(BOOKMARKS):
            self._read(*self._log.bounds(BOOKMARKS))

    def _table(self, kind: str, packing: Packing[V]) -> Table[V]:
        return Table(self._log, kind, self._rows[kind], packing)

    def _read(self, first: int, end: int) -> None:
        for records in scan(self._log, BOOKMARKS, 0, max(first, self._end), end):
            for key, value in dict(zip(records.keys, records.values, strict=True)).items():
                kind, _, name = (key or b"").decode().partition("/")
                _keep(self._rows[kind], name, Position(**BOOKMARK.decode(value)) if value else None)
        self._end = end


def _keep(rows: dict[str, Position], name: str, row: Position | None) -> None:
    if row:
        rows[name] = row
    else:
        rows.pop(name, None)


def _copied(rows: dict[str, dict[str, Position]]) -> dict[str, dict[str, Position]]:
    return {kind: dict(its) for kind, its in rows.items()}


def _text(row: Position) -> str:
    return (row.value or b"").decode()
