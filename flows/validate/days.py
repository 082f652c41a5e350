"""Appends an entry for each new day, once `validate` has read all that was sent before it."""

from contextlib import suppress

from ...core.entries import Command
from ...core.errors import Unsafe
from ...log.log import Topic, ledger
from ...runtime.clock import now_ms
from ...runtime.inputs import Input, inputs
from ...runtime.rulebook import Rulebook
from ...schemas.records import encode_entry, to_entry


def day_command(game: str, at_ms: int) -> Command:
    return Command(game, "day", {"at": at_ms}, f"day {at_ms}")


class Days:
    """After an outage, only the latest day is appended. It stands for those before it."""

    def __init__(self, rulebook: Rulebook, topics: list[Topic]) -> None:
        self._rulebook, self._topics = rulebook, topics
        self._begun: dict[str, int] = {}  # by game, the day that waits for these inputs
        self._inputs: list[Input] = []

    def poll(self) -> None:
        self._rulebook.refresh()
        if not self._begun:
            self._look()
        if all(one.position(self._rulebook.bookmarks) >= one.end for one in self._inputs):
            while self._begun:
                with suppress(Unsafe):  # a game gets its day once its ledger is whole again
                    self._append(*self._begun.popitem())

    def _look(self) -> None:
        """Notes the days that have begun, and where the inputs end now."""
        for game in self._rulebook.readable_games():
            at_ms = self._rulebook.timeline(game).day_at(now_ms()).start_ms
            if at_ms > self._last_ms(game):
                self._begun[game] = at_ms
        self._inputs = inputs(self._rulebook.log, self._topics) if self._begun else []

    def _append(self, game: str, at_ms: int) -> None:
        self._rulebook.ledger_id(game)
        entry = to_entry(day_command(game, at_ms), now_ms())
        self._rulebook.log.append(ledger(game), [(None, encode_entry(entry))])
        self._rulebook.bookmarks.last_day_ms.put(game, value=at_ms)

    def _last_ms(self, game: str) -> int:
        """A new ledger stands at the time of its making."""
        _, first = self._rulebook.history(game).entries[0]
        return self._rulebook.bookmarks.last_day_ms.get(game) or first.recorded_at
