"""`erase`, `purge` and `merge`."""

from typing import Annotated

from typer import Argument, Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from . import options as shared
from .app import command
from .impact import show_change
from .output import Format, Style, print_section, show

AllGames = Annotated[bool, Option("--all-games", help="In the place of GAME.")]


@command("erase", 'arena ann --reason "Request 88"', takes_id=True, takes_offset=True)
def erase(
    deployment: Deployment,
    reason: shared.Reason,
    options: shared.FileFlags,
    words: Annotated[list[str] | None, Argument(metavar="[GAME] [PLAYER]...")] = None,
    file: Annotated[str | None, Option(help="Many, in a column player_id.")] = None,
    all_games: AllGames = False,
    yes: Annotated[
        bool, Option("--yes", help="Even if they never played, or were merged.")
    ] = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Hide players' ids from every board, export and replay. It cannot be undone."""
    from ..importers.files.locations import Files
    from ..ops.moderation.accounts import erase, player_ids_in

    game, *players = [None, *(words or ())] if all_games else words or [None]
    if bool(players) == bool(file) or not (game or all_games):
        raise Invalid("give a GAME or --all-games, and a PLAYER or --file")
    ids = player_ids_in(Files(file), options) if file else [one or "" for one in players]
    done = erase(deployment, game, ids, reason, yes, not no_wait)
    show(style, done, ["player_id" if done.player_id else "players", "state"])
    if style is Style.table:
        print_section("What remains", done.remains)


@command("purge", "arena", takes_id=True)
def purge(
    deployment: Deployment,
    game: Annotated[str | None, Argument(metavar="[GAME]")] = None,
    all_games: AllGames = False,
    style: Format = Style.table,
) -> None:
    """Take erased ids out of the ledger, its caches and its archives."""
    from ..ops.moderation.purge import Purged, purge, purge_all

    if bool(game) == all_games or (all_games and deployment.request.id):
        raise Invalid("give a GAME, or --all-games without an --id")
    if game:
        return show(style, purge(deployment, game), Purged._fields)
    purged = purge_all(deployment)
    return show(style, {"games": purged}, Purged._fields, purged)


@command("merge", 'arena ann-old ann --reason "One person"', takes_id=True, takes_offset=True)
def merge(
    deployment: Deployment,
    game: shared.Game,
    old: Annotated[str, Argument(metavar="OLD")],
    new: Annotated[str, Argument(metavar="NEW")],
    reason: shared.Reason,
    yes: Annotated[bool, Option("--yes", help="Even if they met, or one has not played.")] = False,
    dry_run: shared.DryRun = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Make all that one account has played, and will play, count as another's."""
    from ..ops.moderation.accounts import merge

    done = merge(deployment, game, old, new, reason, yes, dry_run, not no_wait)
    show_change(style, game, done, ["player_id", "into", "shared_matches"])
