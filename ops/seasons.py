"""Begins a day by hand, and lists events."""

from itertools import islice
from typing import Any

from ..flows.days import day_command
from ..flows.deployment import Deployment, now_ms
from ..log.log import EVENTS, backwards
from ..schemas.records import EVENT
from .prepare import prepare, timeline_of
from .send import send
from .settle import settle


def begin_day(deployment: Deployment, game: str) -> int | None:
    """Append today's entry, as `validate` does at midnight, once it has read what there is."""
    today_ms = timeline_of(deployment, game).day_at(now_ms()).start_ms
    prepare(deployment, [game])
    settle(deployment, ["validate"])
    return send(deployment, [day_command(game, today_ms)], wait=True)


def events(deployment: Deployment, count: int) -> list[dict[str, Any]]:
    """The latest ones, oldest first."""
    found = []
    for _, value in islice(backwards(deployment.log, EVENTS), count):
        event = EVENT.decode(value)
        branch, body = event.pop("body")
        found.append(
            event | {"kind": "milestone" if branch.endswith("Milestone") else "season_end", **body}
        )
    return found[::-1]
