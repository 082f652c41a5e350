"""The games that the API knows: their rules, and a ladder of each for questions about history."""

import time
from contextlib import suppress

from ..core.errors import Invalid, LadderlogError, NotFound, Unavailable
from ..core.ladder.ladder import Ladder
from ..core.matchmaking.policy import Policy
from ..core.timeline import Timeline
from ..log.log import ledger
from ..runtime.deployment import Deployment
from ..runtime.erasures import Erasures
from ..runtime.games import Games
from ..runtime.rulebook import Rulebook


class GameCatalog:
    def __init__(self, deployment: Deployment) -> None:
        self.timelines = {game: Timeline.of(rules) for game, rules in deployment.filed.items()}
        self.begun: set[str] = set()  # those whose ledger has their settings
        self.log_failure: LadderlogError | None = None  # of the last `refresh`
        self._deployment = deployment
        self._rulebook: Rulebook | None = None
        self._ladders: dict[str, Ladder] = {}
        self._purges: dict[str, int] = {}
        self._policies: dict[tuple[str, str], Policy] = {}
        self.as_of_s: dict[str, float] = {}  # when each of them last had its whole ledger
        self.in_force = Games({}, has_sources=False).with_new(deployment.filed)

    def refresh(self) -> None:
        """Loads the rules that the ledgers have. While the log is down, the last ones stand."""
        try:
            rulebook = self._rulebook = self._rulebook or Rulebook(self._deployment.log)
            rulebook.refresh()
            purges = {game: rulebook.purges(game) for game in rulebook.games()}
            for game, _ in purges.items() - self._purges.items():
                self._ladders.pop(game, None)  # which has the purged ids
            self._purges = purges
            recorded = {game: rulebook.timeline(game) for game in rulebook.readable_games()}
            self.timelines = self.timelines | recorded
            self.begun = {game for game in recorded if rulebook.history(game).settings}
            self.in_force = self._deployment.games(rulebook).with_new(self._deployment.filed)
            self.log_failure, self._policies = None, {}
        except LadderlogError as error:
            self.log_failure = error

    def policy(self, game: str, mode: str) -> Policy:
        """Returns a mode's matchmaking rules, compiled at most once between two refreshes."""
        if not (policy := self._policies.get((game, mode))):
            policy = self._policies[game, mode] = Policy(self.in_force.rules[game], mode)
        return policy

    def is_erased(self, game: str, player_id: str) -> bool:
        if self._rulebook is None:
            return False
        return player_id in Erasures(self._rulebook.bookmarks, [game])

    def named(self, game: str | None) -> str:
        """Returns the game that a request names. The name may be left out if there is only one."""
        known = ", ".join(self.timelines) or "none"
        if game is None and len(self.timelines) != 1:
            raise Invalid(f"game: name one of {known}", "game")
        if game is not None and game not in self.timelines:
            raise NotFound(f"there is no game {game!r}; there are {known}", "game")
        return game or next(iter(self.timelines))

    def ladder(self, game: str) -> Ladder:
        """Returns a game's ladder, brought up to date. Only one thread at a time may read it."""
        asked_s = time.time()
        ladder = self._ladders.pop(game, None)
        if ladder is None:
            ladder = self._deployment.ledgers.current(game)
            self.as_of_s[game] = asked_s
        elif not self.log_failure:
            end = ladder.offset
            with suppress(Unavailable):
                _, end = self._deployment.log.bounds(ledger(game))
                self.as_of_s[game] = asked_s
            self._deployment.ledgers.advance(game, ladder, end)
        self._ladders[game] = ladder  # only now, since a failure may leave it half advanced
        return ladder
