"""Names offsets of a ledger, such as the one at which prizes were paid."""

import re
from typing import NamedTuple

from ...core.errors import Invalid, NotFound
from ...log.bookmarks import Bookmarks
from ...log.log import Log

Offset = int | str  # a number, or the name of a mark


class Mark(NamedTuple):
    name: str
    offset: int


def marks(log: Log, game: str) -> list[Mark]:
    found = Bookmarks(log).marks.items(f"{game}/").items()
    return sorted((Mark(*one) for one in found), key=lambda one: one.offset)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w. -]{0,99}", name) or name.isdecimal():
        allowed = "letters, digits, spaces, . _ and -, and not digits alone"
        raise Invalid(f"{name!r} cannot name a mark: use {allowed}")
    return name


def offset_of(log: Log, game: str, given: Offset) -> int:
    if isinstance(given, int) or re.fullmatch(r"-?[0-9]{1,18}", given):
        return int(given)
    known = dict(marks(log, game))
    if given not in known:
        raise NotFound(f"{game} has no mark {given!r}; it has {', '.join(known) or 'none'}")
    return known[given]
