"""The games of a log, and the rules that each one's ledger has.

Bookmarks lead to the rules entries and reverts, so that no one reads a whole ledger for them.
"""

from ..core.charter import CHARTER_KINDS, Charter
from ..core.entries import Entry, RulesChange, identity
from ..core.errors import NotFound, Unsafe
from ..core.rules import Rules
from ..core.timeline import Timeline
from ..log.bookmarks import Bookmarks, charter_mark, game_mark
from ..log.log import Log, TopicInfo, ledger, scan
from ..schemas.records import decode_entry, encode_entry, entry_starts
from .deployment import now_ms

FIRST_RULES_ID = identity(b"first rules")
_NOT_YET_APPENDED = 2**62  # a position after all real ones


class Rulebook:
    def __init__(self, log: Log) -> None:
        self.bookmarks = Bookmarks(log)
        self._log = log
        self._charters: dict[str, Charter] = {}

    def games(self) -> list[str]:
        return self.bookmarks.games()

    def timeline(self, game: str) -> Timeline:
        return self.charter(game).timeline

    def charter(self, game: str) -> Charter:
        if game not in self._charters:
            info = self._ledger(game)
            starts = {FIRST_RULES_ID: 0}
            starts |= {one: self._start(game, one, info) for one in self._marked(game)}
            found = (self._find(game, entry_id, start) for entry_id, start in starts.items())
            self._charters[game] = Charter(filter(None, found))
        return self._charters[game]

    def ledger_id(self, game: str) -> str:
        return self._ledger(game).id

    def begin(self, game: str, rules: Rules) -> None:
        """Start a game's ledger, with its rules as the first entry."""
        topic = ledger(game)
        self._log.ensure(topic)
        if self._log.bounds(topic)[1] == 0:
            self._log.append(topic, [(None, encode_entry(first_entry(rules)))])
        if info := self._log.describe(topic):
            self.bookmarks.set(game_mark(game), info, 0)

    def expect(self, game: str, entry: Entry) -> None:
        """Go by a rules entry or a revert that is on its way to the ledger."""
        known = self.charter(game).entries
        if all(other.id != entry.id for _, other in known):
            position = max(known[-1][0] + 1, _NOT_YET_APPENDED)
            self._charters[game] = Charter([*known, (position, entry)])

    def mark(self, game: str, entry: Entry) -> None:
        """Call before such an entry is appended, so that it is found even after a crash."""
        info = self._ledger(game)
        name = charter_mark(game, entry.id.hex())
        if self.bookmarks.get(name, ledger(game), info) is None:
            self.bookmarks.set(name, info, self._log.bounds(ledger(game))[1])

    def refresh(self) -> None:
        """Learn of new games, and of the rules and reverts that anyone has appended since."""
        self.bookmarks.refresh()
        for game, charter in list(self._charters.items()):
            placed = {entry.id for at, entry in charter.entries if at < _NOT_YET_APPENDED}
            for entry_id in set(self._marked(game)) - placed:
                self._place(game, entry_id)

    def _marked(self, game: str) -> list[bytes]:
        """The ids of the entries that bookmarks lead to."""
        return [bytes.fromhex(name) for name in self.bookmarks.under(charter_mark(game, ""))]

    def _start(self, game: str, entry_id: bytes, info: TopicInfo) -> int:
        """From where to look for such an entry."""
        return self.bookmarks.get(charter_mark(game, entry_id.hex()), ledger(game), info) or 0

    def _place(self, game: str, entry_id: bytes) -> None:
        found = self._find(game, entry_id, self._start(game, entry_id, self._ledger(game)))
        if found:
            others = [(at, one) for at, one in self.charter(game).entries if one.id != entry_id]
            self._charters[game] = Charter([*others, found])

    def _find(self, game: str, entry_id: bytes, start: int) -> tuple[int, Entry] | None:
        topic = ledger(game)
        headers = entry_starts(*CHARTER_KINDS)
        for records in scan(self._log, topic, 0, start, self._log.bounds(topic)[1], run=1000):
            for offset, value in zip(records.offsets, records.values, strict=True):
                if value and value.startswith(headers):
                    entry = decode_entry(value)
                    if entry.id == entry_id:
                        return offset, entry
        return None

    def _ledger(self, game: str) -> TopicInfo:
        """Refuses a ledger that has lost entries, or can lose them."""
        if game not in self.games():
            known = ", ".join(self.games()) or "none"
            raise NotFound(f"unknown game {game[:100]!r}; the log has {known}")
        topic = ledger(game)
        info = self._log.describe(topic)
        self.bookmarks.get(game_mark(game), topic, info)  # raises if it is gone, or another
        assert info is not None
        self._log.ensure(topic)
        first, end = self._log.bounds(topic)
        if first > 0 or end == 0:
            raise Unsafe(
                f"the topic {topic.name} has lost entries: it holds offsets {first} to {end}"
            )
        return info


def first_entry(rules: Rules) -> Entry:
    return Entry("rules", RulesChange(rules=rules.recorded(), since=None), FIRST_RULES_ID, now_ms())
