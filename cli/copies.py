"""`backup`, `restore` and `export`."""

import sys
from typing import Annotated

from typer import Argument, Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from . import options as shared
from .app import command, exit_on_sigterm
from .output import Format, Style, show

Place = Annotated[str, Argument(metavar="DIR", help="A folder, or an object store's URL.")]
_COPIED = ["game", "offset", "entries"]
_EXPORTED = ["since", "offset", "rows", "standings"]


@command("backup", "s3://studio/backups")
def backup(deployment: Deployment, place: Place, style: Format = Style.table) -> None:
    """Copy what the log has gained since the last backup there."""
    from ..ops.copies.backup import backup

    games = backup(deployment, place)
    show(style, {"games": games}, _COPIED, games)


@command("restore", "s3://studio/backups", takes_id=True)
def restore(
    deployment: Deployment,
    place: Place,
    as_of: Annotated[str | None, Option(metavar="MARK", help="Leave out what came later.")] = None,
    games: Annotated[list[str] | None, Option("--game", help="Only this game.")] = None,
    no_wait: Annotated[bool, Option("--no-wait", help="Leave the boards to `run`.")] = False,
    style: Format = Style.table,
) -> None:
    """Fill an empty deployment from a backup."""
    from ..ops.copies.restore import restore

    done = restore(deployment, place, games or (), as_of, not no_wait)
    show(style, {"games": done}, _COPIED, done)


@command("export", "arena --out lake --since 812")
def export(
    deployment: Deployment,
    game: shared.Game,
    out: Annotated[
        str | None, Option(metavar="DIR", help="A folder or a URL, for Parquet.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="OFFSET", help="Only what has changed since, with deletes.")
    ] = None,
    iceberg: Annotated[str | None, Option(metavar="NAMESPACE", help="Of two tables.")] = None,
    catalog: Annotated[str | None, Option(help="As PyIceberg's settings name it.")] = None,
    follow: Annotated[bool, Option("--follow", help="Keep the tables up to date.")] = False,
    every_s: Annotated[float, Option(min=0.1, help="Between their commits.")] = 10,
    style: Format = Style.table,
) -> None:
    """Write participations and standings for a warehouse."""
    if bool(out) == bool(iceberg) or (out and (follow or catalog)) or (iceberg and since):
        raise Invalid("give --out, perhaps with --since; or --iceberg, perhaps with --follow")
    if out:
        from ..ops.copies.export import export

        show(style, export(deployment, game, out, since), _EXPORTED)
        return
    from ..ops.copies import iceberg as tables

    mirror = tables.Mirror(deployment, game, iceberg or "", catalog)
    show(style, mirror.update(), _EXPORTED)
    if follow:
        exit_on_sigterm()
        sys.stdout.flush()
        for done in tables.follow(mirror, every_s):
            show(style, done, _EXPORTED)
            sys.stdout.flush()
