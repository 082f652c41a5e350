"""Hides erased players in what is read from the topics that still hold their ids."""

import re
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...core.ids import ERASED, QUOTED, clean_id
from ...log.bookmarks import Bookmarks, erasure_mark

_ID_FIELDS = ("player_id", "teams")


class Erasures:
    """The players erased from any of some games. It goes by bookmarks, so it loads no ladder."""

    def __init__(self, bookmarks: Bookmarks, games: Sequence[str]) -> None:
        self._bookmarks = bookmarks
        self._games = games

    def __contains__(self, player_id: str) -> bool:
        marks = (erasure_mark(game, clean_id(player_id)) for game in self._games)
        return any(map(self._bookmarks.number, marks))

    def masked(self, value: Any, field: str = "") -> Any:
        """Plain data, without those ids in the fields that hold one, or quoted in a `reason`."""
        if isinstance(value, dict):
            return {name: self.masked(one, name) for name, one in value.items()}
        if isinstance(value, list):
            return [self.masked(one, field) for one in value]
        if not isinstance(value, str):
            return value
        if field == "reason":
            return QUOTED.sub(self._masked_quote, value)
        return ERASED if field in _ID_FIELDS and value in self else value

    def _masked_quote(self, quote: re.Match[str]) -> str:
        with suppress(SyntaxError, ValueError):  # a reason may quote other things in other ways
            if literal_eval(quote[0]) in self:
                return ERASED
        return quote[0]
