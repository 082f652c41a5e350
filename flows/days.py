"""Appends an entry for each new day, once `validate` has read all that was sent before it."""

from ..core.entries import Command
from ..log.log import ledger
from ..schemas.records import encode_entry, to_entry
from .deployment import Deployment, now_ms
from .inputs import Input, inputs
from .rulebook import Rulebook

LOOK_EVERY_MS = 1000


def day_command(game: str, at_ms: int) -> Command:
    return Command(game, "day", {"at": at_ms}, f"day {at_ms}")


class Days:
    """After an outage, only the latest day is appended. It stands for those before it."""

    def __init__(self, deployment: Deployment, rulebook: Rulebook) -> None:
        self._deployment, self._rulebook = deployment, rulebook
        self._begun: dict[str, int] = {}  # by game, the day that waits for these inputs
        self._inputs: list[Input] = []
        self._look_ms = 0
        self.poll()

    def poll(self) -> None:
        log, bookmarks = self._deployment.log, self._rulebook.bookmarks
        if not self._begun and (time_ms := now_ms()) >= self._look_ms:
            self._look_ms = time_ms + LOOK_EVERY_MS
            days = {
                game: self._rulebook.timeline(game).day_at(time_ms).start_ms
                for game in self._rulebook.games()
            }
            self._begun = {
                game: at_ms for game, at_ms in days.items() if at_ms > self._last_ms(game)
            }
            self._inputs = inputs(self._deployment) if self._begun else []
        if all(one.position(bookmarks) >= one.end for one in self._inputs):
            while self._begun:
                game, at_ms = self._begun.popitem()
                log.append(
                    ledger(game),
                    [(None, encode_entry(to_entry(day_command(game, at_ms), now_ms())))],
                )
                bookmarks.put(f"day/{game}", at_ms)

    def _last_ms(self, game: str) -> int:
        made_ms = self._rulebook.charter(game).entries[0][1].recorded_at
        return self._rulebook.bookmarks.number(f"day/{game}") or made_ms
