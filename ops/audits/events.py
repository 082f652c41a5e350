"""Lists milestones and season ends."""

from itertools import islice
from typing import Any

from ...core.address import Address
from ...core.ids import masked
from ...log.bookmarks import Bookmarks
from ...log.log import EVENTS, Log, backwards
from ...runtime.erasures import Erasures
from ...schemas.records import EVENT


def events(log: Log, count: int) -> list[dict[str, Any]]:
    """Returns the latest events, oldest first."""
    bookmarks = Bookmarks(log)
    found = []
    for _, value in islice(backwards(log, EVENTS), max(count, 0)):
        event = EVENT.decode(value)
        branch, body = event.pop("body")
        kind = "milestone" if branch.endswith("Milestone") else "season_end"
        erasures = Erasures(bookmarks, [Address.parse(event["board"]).game])
        found.append(event | {"kind": kind} | masked(body, erasures))
    return found[::-1]
