"""Lists milestones and season ends."""

from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

from ...core.address import Address
from ...core.ids import masked
from ...log.bookmarks import Bookmarks
from ...log.log import EVENTS, Log, backwards, kept_bounds, scan
from ...runtime.erasures import Erasures
from ...schemas.records import EVENT


def events(log: Log, count: int) -> list[dict[str, Any]]:
    """Returns the latest events, oldest first."""
    values = (value for _, value in islice(backwards(log, EVENTS), max(count, 0)))
    return list(map(partial(_shown, Bookmarks(log)), values))[::-1]


def events_from(log: Log, start: int, count: int) -> tuple[list[dict[str, Any]], int]:
    """Returns the events from an offset of their topic on, and the offset at which to go on."""
    first, end = kept_bounds(log, EVENTS)
    with closing(scan(log, EVENTS, 0, min(max(first, start), end), end, count)) as runs:
        run = next((one for one in runs if one.values), None)
    if run is None:
        return [], max(start, end)
    return list(map(partial(_shown, Bookmarks(log)), run.values)), run.end


def _shown(bookmarks: Bookmarks, value: bytes | None) -> dict[str, Any]:
    event = EVENT.decode(value)
    branch, body = event.pop("body")
    kind = "milestone" if branch.endswith("Milestone") else "season_end"
    erasures = Erasures(bookmarks, [Address.parse(event["board"]).game])
    return event | {"kind": kind} | masked(body, erasures)
