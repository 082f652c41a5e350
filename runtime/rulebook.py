"""The games of a log, and the rules and settings that each one's ledger has.

A bookmark holds a copy of each rules, settings and revert entry, so that no one reads a ledger for
them. It is set in two steps: before the append, to where the entry will be found, and afterwards
to the entry itself.
"""

import secrets
from collections.abc import Iterator
from contextlib import suppress

from ..core.entries import Entry, RulesChange, SettingsChange, identity
from ..core.errors import NotFound, Unsafe
from ..core.rules import GameSettings, Rules
from ..core.rules_history import RULES_HISTORY_KINDS, RulesHistory
from ..core.timeline import Timeline
from ..log.bookmarks import Bookmark, Bookmarks, game_mark, rules_history_mark
from ..log.log import Log, TopicInfo, ledger, scan
from ..schemas.records import decode_entry, encode_entry, entry_starts
from .deployment import now_ms

FIRST_RULES_ID = identity(b"first rules")
_NOT_YET_APPENDED = 2**62  # a position after all real ones


class Rulebook:
    def __init__(self, log: Log) -> None:
        self.bookmarks = Bookmarks(log)
        self._log = log
        self._histories: dict[str, RulesHistory] = {}
        self._unreadable: dict[str, str] = {}  # why, until the next refresh

    def games(self) -> list[str]:
        return self.bookmarks.games()

    def readable_games(self) -> list[str]:
        """Those whose rules can be read. That may take a ledger, and a ledger may be broken."""
        readable = []
        for game in self.games():
            with suppress(Unsafe):
                self.rules_history(game)
                readable.append(game)
        return readable

    def timeline(self, game: str) -> Timeline:
        return self.rules_history(game).timeline

    def rules_history(self, game: str) -> RulesHistory:
        if game not in self._histories:
            self._require(game)
            if game in self._unreadable:
                raise Unsafe(self._unreadable[game])
            found = (self._find(game, one) for one in {FIRST_RULES_ID, *self._marked(game)})
            try:
                self._histories[game] = RulesHistory(filter(None, found))
            except Unsafe as error:
                self._unreadable[game] = str(error)
                raise
        return self._histories[game]

    def ledger_id(self, game: str) -> str:
        return self._ledger(game).id

    def begin(self, game: str, rules: Rules) -> None:
        """Start a game's ledger with its rules, or take on one that was copied from another log."""
        topic = ledger(game)
        self._log.ensure(topic)
        if self._log.bounds(topic)[1] == 0:
            self._log.append(topic, [(None, encode_entry(first_entry(rules)))])
        if info := self._log.describe(topic):
            firsts = {entry.id: (at, entry) for at, entry in [*self._scan(game, 0)][::-1]}
            self._copy(game, info, list(firsts.values()))
            self.bookmarks.set(game_mark(game), info, 0)

    def record(self, game: str, settings: GameSettings, actor: str | None, reason: str) -> None:
        """Append settings. They go past `commands`, so that they hold for all that is waiting."""
        body = SettingsChange(settings=settings.model_dump_json())
        entry = Entry(
            "settings", body, secrets.token_bytes(12), now_ms(), actor=actor, reason=reason
        )
        self.mark(game, entry)
        self._log.append(ledger(game), [(None, encode_entry(entry))])
        self.complete_marks(game)

    def expect(self, game: str, entry: Entry) -> None:
        """Go by a rules entry or a revert that is on its way to the ledger."""
        known = self.rules_history(game).entries
        if all(other.id != entry.id for _, other in known):
            position = max(known[-1][0] + 1, _NOT_YET_APPENDED)
            self._histories[game] = RulesHistory([*known, (position, entry)])

    def expect_nothing(self, game: str) -> None:
        """Forget what was expected, since it has been rejected."""
        self._histories.pop(game, None)

    def mark(self, game: str, entry: Entry) -> None:
        """Call before such an entry is appended, so that it is found even after a crash."""
        info = self._ledger(game)
        name = rules_history_mark(game, entry.id.hex())
        if self.bookmarks.get(name, ledger(game), info) is None:
            self.bookmarks.set(name, info, self._log.bounds(ledger(game))[1])

    def complete_marks(self, game: str) -> None:
        """Call afterwards, to put each entry that has reached the ledger in its bookmark."""
        self.refresh()
        uncopied = [
            (at, entry)
            for at, entry in self.rules_history(game).entries
            if at < _NOT_YET_APPENDED
            and not self.bookmarks.value(rules_history_mark(game, entry.id.hex()))
        ]
        if uncopied:
            self._copy(game, self._ledger(game), uncopied)

    def refresh(self) -> None:
        """Learn of new games, and of the rules, settings and reverts appended since, by anyone."""
        self.bookmarks.refresh()
        self._unreadable.clear()
        for game, rules_history in list(self._histories.items()):
            entries = {entry.id: (at, entry) for at, entry in rules_history.entries}
            placed = {one for one, (at, _) in entries.items() if at < _NOT_YET_APPENDED}
            found = (self._find(game, one) for one in set(self._marked(game)) - placed)
            with suppress(Unsafe):  # a broken ledger keeps the rules that it had
                if new := {entry.id: (at, entry) for at, entry in filter(None, found)}:
                    self._histories[game] = RulesHistory((entries | new).values())

    def _copy(self, game: str, info: TopicInfo, entries: list[tuple[int, Entry]]) -> None:
        marks = {
            rules_history_mark(game, entry.id.hex()): Bookmark(info.id, at, encode_entry(entry))
            for at, entry in entries
        }
        self.bookmarks.set_all(marks)

    def _marked(self, game: str) -> list[bytes]:
        """The ids of the entries that bookmarks lead to."""
        return [bytes.fromhex(name) for name in self.bookmarks.under(rules_history_mark(game, ""))]

    def _find(self, game: str, entry_id: bytes) -> tuple[int, Entry] | None:
        name = rules_history_mark(game, entry_id.hex())
        offset = self.bookmarks.number(name) or 0
        if copy := self.bookmarks.value(name):
            return offset, decode_entry(copy)
        self._ledger(game)
        return next(((at, one) for at, one in self._scan(game, offset) if one.id == entry_id), None)

    def _scan(self, game: str, start: int) -> Iterator[tuple[int, Entry]]:
        topic, starts = ledger(game), entry_starts(*RULES_HISTORY_KINDS)
        for records in scan(self._log, topic, 0, start, self._log.bounds(topic)[1], run=1000):
            for offset, value in zip(records.offsets, records.values, strict=True):
                if value and value.startswith(starts):
                    yield offset, decode_entry(value)

    def _require(self, game: str) -> None:
        if game not in self.games():
            known = ", ".join(self.games()) or "none"
            raise NotFound(f"unknown game {game[:100]!r}; the log has {known}")

    def _ledger(self, game: str) -> TopicInfo:
        """Refuses a ledger that has lost entries, or can lose them."""
        self._require(game)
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
    settings = rules.settings.model_dump_json()
    body = RulesChange(rules=rules.recorded(), since=None, settings=settings)
    return Entry("rules", body, FIRST_RULES_ID, now_ms())
