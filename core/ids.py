"""The one spelling of an id, wherever it comes in, and how messages quote one."""

import re
from ast import literal_eval
from collections.abc import Container
from contextlib import suppress
from itertools import count
from typing import Any
from unicodedata import normalize

ERASED = "(erased)"  # what is shown for the id of any erased player
BOT = "(bot "  # how the id of a bot begins
ID_FIELDS = ("player_id", "player_ids", "players", "team", "teams", "gone", "vacant", "replaced")
ID_FIELDS += ("into", "friends", "blocked")
BY_ID_FIELDS = ("roles", "member_attributes")

# As `repr` quotes an id. A message that was cut short may end within one.
QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.?|(?!\1)[^\\])*(?:\1|\Z)""")


def clean_id(text: str) -> str:
    """Returns an id without space around it, and with accents composed."""
    return normalize("NFC", text.strip())


def profile_key(game: str, player_id: str) -> bytes:
    """Returns a profile's key, in its topic and in the store."""
    return f"{game}:{player_id}".encode(errors="replace")


def profile_owner(key: bytes) -> tuple[str, str]:
    """Returns the game and the player that a profile's key names."""
    game, _, player_id = key.decode(errors="replace").partition(":")
    return game, player_id


def bot_ids(counts: list[int]) -> list[list[str]]:
    """Names the bots of a match, given how many each team has."""
    numbers = count(1)
    return [[f"{BOT}{next(numbers)})" for _ in range(bots)] for bots in counts]


def alias(number: int) -> str:
    """Returns what a past board holds in place of an erased id, by the number of the erasure.

    It starts with a space, as no id does, so it cannot be looked up or be another player's.
    """
    return f" {number} {ERASED}"


def shown_id(held: str) -> str:
    """Returns the id to show for an id or an alias."""
    return ERASED if held.startswith(" ") else held


def without_ids(message: str) -> str:
    """Blanks all that a message quotes, for a log: its lines outlast a later erasure."""
    return QUOTED.sub("'...'", message)


def masked(value: Any, erased: Container[str], field: str = "") -> Any:
    """Returns plain data without erased ids: in the fields that hold ids, or quoted in a reason."""
    if isinstance(value, dict) and field in BY_ID_FIELDS:
        return {player_id: one for player_id, one in value.items() if player_id not in erased}
    if isinstance(value, dict):
        return {name: masked(one, erased, name) for name, one in value.items()}
    if isinstance(value, list):
        return [masked(one, erased, field) for one in value]
    if field == "reason" and isinstance(value, str):
        return QUOTED.sub(lambda one: ERASED if _unquoted(one[0]) in erased else one[0], value)
    return ERASED if field in ID_FIELDS and isinstance(value, str) and value in erased else value


def _unquoted(quote: str) -> str:
    with suppress(SyntaxError, ValueError):  # a reason may quote other things in other ways
        return literal_eval(quote)
    return ""
