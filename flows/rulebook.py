"""The games of a log, and the rules that each one's ledger has."""

from ..core.entries import Entry, RulesChange, identity
from ..core.errors import NotFound, Unsafe
from ..core.rules import Rules
from ..log.bookmarks import Bookmarks, rules_mark
from ..log.log import BOOKMARKS, Log, TopicInfo, ledger, scan
from ..schemas.records import decode_entry, encode_entry
from .deployment import now_ms


class Rulebook:
    def __init__(self, log: Log) -> None:
        log.ensure(BOOKMARKS)
        self.bookmarks = Bookmarks(log)
        self._log = log
        self._rules: dict[str, Rules] = {}

    def games(self) -> list[str]:
        return self.bookmarks.games()

    def rules(self, game: str) -> Rules:
        if game not in self._rules:
            offset = self._newest(game)[1]
            for records in scan(self._log, ledger(game), 0, offset, offset + 1):
                for value in records.values:
                    self._rules[game] = Rules.model_validate_json(decode_entry(value).body["rules"])
        return self._rules[game]

    def ledger_id(self, game: str) -> str:
        return self._newest(game)[0].id

    def begin(self, game: str, rules: Rules) -> None:
        """Start a game's ledger, with its rules as the first entry."""
        topic, recorded = ledger(game), rules.recorded()
        self._log.ensure(topic)
        if self._log.bounds(topic)[1] == 0:
            entry = Entry("rules", RulesChange(rules=recorded), identity(b"first rules"), now_ms())
            self._log.append(topic, [(None, encode_entry(entry))])
        if info := self._log.describe(topic):
            self.bookmarks.set(rules_mark(game), info, 0)

    def _newest(self, game: str) -> tuple[TopicInfo, int]:
        """The ledger and the offset of its newest rules. Refuses a ledger that can lose entries."""
        if game not in self.games():
            raise NotFound(
                f"unknown game {game[:100]!r}; the log has {', '.join(self.games()) or 'none'}"
            )
        topic = ledger(game)
        info = self._log.describe(topic)
        offset = self.bookmarks.get(rules_mark(game), topic, info)
        assert info is not None and offset is not None
        self._log.ensure(topic)
        first, end = self._log.bounds(topic)
        if first > 0 or end <= offset:
            raise Unsafe(
                f"the topic {topic.name} has lost entries: it holds offsets {first} to {end}"
            )
        return info, offset
