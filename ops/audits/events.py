"""Lists milestones and season ends."""

from itertools import islice
from typing import Any

from ...core.address import Address
from ...log.bookmarks import Bookmarks
from ...log.log import EVENTS, backwards
from ...runtime.deployment import Deployment
from ...schemas.records import EVENT
from ..moderation.erasures import Erasures


def events(deployment: Deployment, count: int) -> list[dict[str, Any]]:
    """The latest ones, oldest first."""
    bookmarks = Bookmarks(deployment.log)
    found = []
    for _, value in islice(backwards(deployment.log, EVENTS), max(count, 0)):
        event = EVENT.decode(value)
        branch, body = event.pop("body")
        kind = "milestone" if branch.endswith("Milestone") else "season_end"
        erasures = Erasures(bookmarks, [Address.parse(event["board"]).game])
        found.append(event | {"kind": kind} | erasures.masked(body))
    return found[::-1]
