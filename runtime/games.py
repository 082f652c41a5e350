"""The rules of all games at one moment, and the topics and zones that follow from them."""

from collections.abc import Callable
from typing import Self

from ..core.matchmaking.zones import Zoning
from ..core.rules import Rules
from ..log.log import COMMANDS, RESULTS, source
from .rulebook import Rulebook


class Games:
    def __init__(self, rules: dict[str, Rules], has_sources: bool) -> None:
        """Only Kafka `has_sources`: the embedded log holds no topic of a team's own."""
        self.rules, self._has_sources = rules, has_sources
        self.with_matchmaking = {game: its for game, its in rules.items() if its.matched_modes}
        self.zoning = Zoning(self.with_matchmaking)
        named = {
            source(one.topic): (game, one) for game, its in rules.items() for one in its.source
        }
        self.sources = named if has_sources else {}  # each with its game and its settings
        self.inputs = [COMMANDS, RESULTS, *self.sources]  # the topics that `validate` reads

    @classmethod
    def recorded(cls, rulebook: Rulebook, stand_in: Callable[[str], Rules | None]) -> Self:
        games = rulebook.readable_games()
        found = {game: rulebook.history(game).rules or stand_in(game) for game in games}
        return cls({game: rules for game, rules in found.items() if rules}, rulebook.log.is_shared)

    def with_new(self, filed: dict[str, Rules]) -> "Games":
        """Adds the games that are only in the rules file. They take tickets, but have no source."""
        new = {game: rules.model_copy(update={"source": []}) for game, rules in filed.items()}
        return Games(new | self.rules, self._has_sources)
