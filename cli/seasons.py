"""`close` and `events`."""

from typing import Any

from ..runtime.deployment import Deployment
from .app import command
from .options import Count, Game
from .output import Format, Style, show


@command("close", "arena", takes_id=True)
def close(deployment: Deployment, game: Game, style: Format = Style.table) -> None:
    """Close the seasons that are over now, and not only at the ledger's first midnight."""
    from ..ops.corrections.seasons import close_seasons

    show(style, close_seasons(deployment, game), ["seasons", "offset"])


@command("events", "-n 50")
def events(deployment: Deployment, n: Count = 20, style: Format = Style.table) -> None:
    """List the latest milestones and season ends."""
    from ..ops.audits.events import events

    found = events(deployment.log, n)
    rows = [one | {"what": _event_text(one)} for one in found]
    show(style, {"events": found}, ["id", "board", "what"], rows)


def _event_text(event: dict[str, Any]) -> str:
    if event["kind"] == "season_end":
        return f"final ranks, page {event['page']} of {event['pages']}"
    parts = []
    if event["top"]:
        parts.append(f"entered the top {event['top']}")
    if event["tier"] != event["previous_tier"]:
        parts.append(f"is now in {event['tier'] or 'no tier'}")
    return f"{event['player_id']} {' and '.join(parts)}"
