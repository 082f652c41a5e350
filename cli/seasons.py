"""`close`, `events` and `profiles`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..runtime.deployment import Deployment
from . import options as shared
from .app import command
from .output import Format, Style, show

if TYPE_CHECKING:
    from ..importers.fields import FileOptions


@command("close")
def close(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """Close the seasons that are over now, and not only at the ledger's first midnight."""
    from ..ops.corrections.seasons import close_seasons

    show(style, close_seasons(deployment, game), ["seasons", "offset"])


@command("events")
def events(
    deployment: Deployment,
    n: Annotated[int, Option("-n", min=1, help="How many.")] = 20,
    style: Format = Style.table,
) -> None:
    """List the latest milestones and season ends."""
    from ..ops.audits.events import events

    found = events(deployment.log, n)
    rows = [one | {"what": _told(one)} for one in found]
    show(style, {"events": found}, ["id", "board", "what"], rows)


@command("profiles")
def profiles(
    deployment: Deployment,
    game: shared.Game,
    file: shared.File,
    options: "FileOptions",
    style: Format = Style.table,
) -> None:
    """Set profiles: player_id, and any of name, avatar, clan, verified, friends (joined by |)."""
    from ..ops.moderation.profiles import import_profiles

    show(style, {"profiles": import_profiles(deployment, game, file, options)}, ["profiles"])


def _told(event: dict[str, Any]) -> str:
    if event["kind"] == "season_end":
        return f"final ranks, page {event['page']} of {event['pages']}"
    told = []
    if event["top"]:
        told.append(f"entered the top {event['top']}")
    if event["tier"] != event["previous_tier"]:
        told.append(f"is now in {event['tier'] or 'no tier'}")
    return f"{event['player_id']} {' and '.join(told)}"
