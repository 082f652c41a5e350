"""The games of a log, and the rules and settings that each one's ledger has.

An *amendment* is a rules, settings or revert entry. A bookmark holds a copy of each, so that no one
reads a ledger for them. It is set in two steps: before the append, to where the entry will be
found, and afterwards to the entry itself.
"""

from contextlib import suppress
from secrets import token_bytes

from ..core.entries import Entry, RulesChange, SettingsChange, identity
from ..core.errors import NotFound, Unavailable, Unsafe
from ..core.purging import is_a_pseudonym
from ..core.rules import GameSettings, Rules
from ..core.rules_history import RULES_HISTORY_KINDS, RulesHistory
from ..core.timeline import Timeline
from ..log.bookmarks import Bookmarks, Position
from ..log.log import Log, ledger
from ..schemas.records import decode_entry, encode_entry
from .clock import now_ms
from .entries import entries_since
from .erasures import Erasures

FIRST_RULES_ID = identity(b"first rules")
INDEXED_KINDS = "erasure", *RULES_HISTORY_KINDS
_NOT_YET_APPENDED = 2**62  # a position after all real ones


class Rulebook:
    def __init__(self, log: Log) -> None:
        self.log, self.bookmarks = log, Bookmarks(log)
        self._histories: dict[str, RulesHistory] = {}
        self._unreadable: dict[str, str] = {}  # why, until the next refresh

    def games(self) -> list[str]:
        return self.bookmarks.ledgers.names()

    def readable_games(self) -> list[str]:
        """Returns the games whose rules can be read, which a broken ledger may prevent."""
        readable = []
        for game in self.games():
            with suppress(Unsafe):
                self.history(game)
                readable.append(game)
        return readable

    def timeline(self, game: str) -> Timeline:
        return self.history(game).timeline

    def history(self, game: str) -> RulesHistory:
        if game not in self._histories:
            self._beginning(game)
            if game in self._unreadable:
                raise Unsafe(self._unreadable[game])
            found = (self._find(game, one) for one in {FIRST_RULES_ID, *self._amendment_ids(game)})
            try:
                self._histories[game] = RulesHistory(filter(None, found))
            except Unsafe as error:
                self._unreadable[game] = str(error)
                raise
        return self._histories[game]

    def ledger_id(self, game: str) -> str:
        """Returns the id of a ledger, which is that of its first topic: a purge gives it another.

        Raises `Unsafe` if it has lost entries, or can.
        """
        topic, began = ledger(game), self._beginning(game)
        if self.is_being_swapped(game):
            advice = f"If that was interrupted, `ladderlog purge {game}` or `run` finishes it"
            raise Unavailable(f"the ledger of {game} is being purged. {advice}")
        info = self.log.describe(topic)
        began.offset_in(topic, info and info.id)
        self.log.ensure(topic)
        first, end = self.log.bounds(topic)
        if first > 0 or end == 0:
            problem = f"has lost entries: it holds offsets {first} to {end}"
            raise Unsafe(f"the topic {topic.name} {problem}")
        return began.value.decode() if began.value else began.topic_id

    def purges(self, game: str) -> int:
        """Counts how often a ledger has been purged."""
        return self._beginning(game).offset

    def is_being_swapped(self, game: str) -> bool:
        swap = self.bookmarks.swaps.get(game)
        return swap is not None and swap.step != "cleaning"

    def begin(self, game: str, rules: Rules) -> None:
        """Starts a game's ledger with its rules, or takes on a copy from another log."""
        topic = ledger(game)
        if self.bookmarks.restoring.get():
            raise Unsafe("a restore into this log has not finished; run it again")
        self.log.ensure(topic)
        if self.log.bounds(topic)[1] == 0:
            self.log.append(topic, [(None, encode_entry(first_entry(rules)))])
        if info := self.log.describe(topic):
            found = list(entries_since(self.log, game, 0, *INDEXED_KINDS))
            self.index(game, info.id, found)
            self.bookmarks.ledgers.put(game, value=Position(info.id, int(has_purged(found))))

    def index(self, game: str, topic_id: str, entries: list[tuple[int, Entry]]) -> None:
        """Puts a ledger's erasures and amendments in their bookmarks."""
        erasures = [one for _, one in entries if one.kind == "erasure"]
        Erasures(self.bookmarks, [game]).add(erasures)
        self._copy(game, topic_id, [one for one in entries[::-1] if one[1].kind != "erasure"])

    def record(self, game: str, settings: GameSettings, actor: str | None, reason: str) -> None:
        """Appends settings. They go past `commands`, so that they hold for all that is waiting."""
        body = SettingsChange(settings=settings.model_dump_json())
        entry = Entry("settings", body, token_bytes(12), now_ms(), actor=actor, reason=reason)
        self.bookmark_pending(game, entry)
        self.log.append(ledger(game), [(None, encode_entry(entry))])
        self.copy_amendments(game)

    def assume_pending(self, game: str, entry: Entry) -> None:
        """Goes by a rules entry or a revert that is on its way to the ledger."""
        known = self.history(game).entries
        if all(other.id != entry.id for _, other in known):
            position = max(known[-1][0] + 1, _NOT_YET_APPENDED)
            self._histories[game] = RulesHistory([*known, (position, entry)])

    def drop_pending(self, game: str) -> None:
        """Forgets the pending amendments, since they have been rejected."""
        self._histories.pop(game, None)

    def bookmark_pending(self, game: str, entry: Entry) -> None:
        """Notes where an amendment is about to be appended, so that a crash cannot hide it."""
        position = Position(self.ledger_id(game), self.log.bounds(ledger(game))[1])
        if not self.bookmarks.amendments.get(game, entry.id.hex()):
            self.bookmarks.amendments.put(game, entry.id.hex(), value=position)

    def copy_amendments(self, game: str) -> None:
        """Puts each amendment that has reached the ledger in its bookmark."""
        self.refresh()
        appended = [one for one in self.history(game).entries if one[0] < _NOT_YET_APPENDED]
        if uncopied := [one for one in appended if not self._position(game, one[1].id).value]:
            self._copy(game, self.ledger_id(game), uncopied)

    def refresh(self) -> None:
        """Learns of the games and amendments that anyone has added since."""
        self.bookmarks.refresh()
        self._unreadable.clear()
        for game, history in list(self._histories.items()):
            entries = {entry.id: (at, entry) for at, entry in history.entries}
            placed = {one for one, (at, _) in entries.items() if at < _NOT_YET_APPENDED}
            found = (self._find(game, one) for one in self._amendment_ids(game) - placed)
            with suppress(Unsafe):  # a broken ledger keeps the rules that it had
                if new := {entry.id: (at, entry) for at, entry in filter(None, found)}:
                    self._histories[game] = RulesHistory((entries | new).values())

    def _copy(self, game: str, topic_id: str, entries: list[tuple[int, Entry]]) -> None:
        """Of two entries with one id, the later in the list is kept."""
        copies = {
            f"{game}/{entry.id.hex()}": Position(topic_id, at, encode_entry(entry))
            for at, entry in entries
        }
        self.bookmarks.amendments.update(copies)

    def _amendment_ids(self, game: str) -> set[bytes]:
        return set(map(bytes.fromhex, self.bookmarks.amendments.names(f"{game}/")))

    def _position(self, game: str, entry_id: bytes) -> Position:
        return self.bookmarks.amendments.get(game, entry_id.hex()) or Position()

    def _find(self, game: str, entry_id: bytes) -> tuple[int, Entry] | None:
        position = self._position(game, entry_id)
        if position.value:
            return position.offset, decode_entry(position.value)
        self.ledger_id(game)
        found = entries_since(self.log, game, position.offset, *RULES_HISTORY_KINDS)
        return next(((at, one) for at, one in found if one.id == entry_id), None)

    def _beginning(self, game: str) -> Position:
        if began := self.bookmarks.ledgers.get(game):
            return began
        known = ", ".join(self.games()) or "none"
        raise NotFound(f"unknown game {game[:100]!r}; the log has {known}")


def has_purged(entries: list[tuple[int, Entry]]) -> bool:
    return any(
        one.kind == "erasure" and is_a_pseudonym(one.body["player_id"]) for _, one in entries
    )


def first_entry(rules: Rules) -> Entry:
    settings = rules.settings.model_dump_json()
    body = RulesChange(rules=rules.recorded(), since=None, settings=settings, boards=None)
    return Entry("rules", body, FIRST_RULES_ID, now_ms())
