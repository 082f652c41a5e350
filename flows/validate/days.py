"""Appends an entry for each new day, once `validate` has read all that was sent before it."""

from ...core.entries import Command
from ...core.errors import Unsafe
from ...log.log import ledger
from ...runtime.deployment import Deployment, now_ms
from ...runtime.inputs import Input, inputs
from ...runtime.rulebook import Rulebook
from ...schemas.records import encode_entry, to_entry

LOOK_EVERY_MS = 1000


def day_command(game: str, at_ms: int) -> Command:
    return Command(game, "day", {"at": at_ms}, f"day {at_ms}")


class Days:
    """After an outage, only the latest day is appended. It stands for those before it."""

    def __init__(self, deployment: Deployment, rulebook: Rulebook) -> None:
        self._deployment = deployment
        self._rulebook = rulebook
        self._begun: dict[str, int] = {}  # by game, the day that waits for these inputs
        self._inputs: list[Input] = []
        self._look_ms = 0
        self.poll()

    def poll(self) -> None:
        if not self._begun:
            self._look()
        if all(one.position(self._rulebook.bookmarks) >= one.end for one in self._inputs):
            while self._begun:
                self._append(*self._begun.popitem())

    def _look(self) -> None:
        """Note the days that have begun, and where the inputs end now."""
        time_ms = now_ms()
        if time_ms < self._look_ms:
            return
        self._look_ms = time_ms + LOOK_EVERY_MS
        for game in self._rulebook.readable_games():
            at_ms = self._rulebook.timeline(game).day_at(time_ms).start_ms
            if at_ms > self._last_ms(game):
                self._begun[game] = at_ms
        self._inputs = inputs(self._deployment) if self._begun else []

    def _append(self, game: str, at_ms: int) -> None:
        try:
            self._rulebook.ledger_id(game)
        except Unsafe:  # it gets its day once its ledger is whole again
            return
        entry = to_entry(day_command(game, at_ms), now_ms())
        self._deployment.log.append(ledger(game), [(None, encode_entry(entry))])
        self._rulebook.bookmarks.put(f"day/{game}", at_ms)

    def _last_ms(self, game: str) -> int:
        """A new ledger stands at the time of its making."""
        _, first = self._rulebook.rules_history(game).entries[0]
        return self._rulebook.bookmarks.number(f"day/{game}") or first.recorded_at
