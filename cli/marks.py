"""`mark` and `diff`."""

from typing import Annotated

from typer import Argument, Option

from ..runtime.deployment import Deployment
from . import options as shared
from .app import command
from .output import Format, Style, show


@command("mark", "arena paid", takes_id=True, takes_offset=True)
def mark(
    deployment: Deployment,
    game: shared.Game,
    name: Annotated[str | None, Argument(metavar="[NAME]")] = None,
    style: Format = Style.table,
) -> None:
    """Name the ledger's present offset. Without a name, list the marks."""
    from ..ops.audits.marks import Mark, marks

    if name is None:
        deployment.ledgers.end(game)
        show(style, {"marks": (found := marks(deployment.log, game))}, Mark._fields, found)
    else:
        from ..ops.corrections.mark import mark

        show(style, mark(deployment, game, name), Mark._fields)


@command("diff", "arena --from paid --board table")
def diff(
    deployment: Deployment,
    game: shared.Game,
    start: Annotated[
        str, Option("--from", metavar="OFFSET", help="An offset, a mark or a date of play.")
    ],
    board: Annotated[
        str, Option(help="An address. A bare name means the latest season at --from.")
    ],
    options: shared.FileFlags,
    end: Annotated[str | None, Option("--to", metavar="OFFSET", help="[default: now]")] = None,
    prizes: Annotated[
        str | None, Option(metavar="FILE", help="A file of `rank` and `prize`.")
    ] = None,
    style: Format = Style.table,
) -> None:
    """Compare a board at two offsets, and say who is owed what."""
    from ..importers.files.locations import Files
    from ..ops.audits.diff import diff

    done = diff(
        deployment.ledgers, game, board, start, end, Files(prizes) if prizes else None, options
    )
    columns = ["player_id", "rank_before", "rank_after", "score_before", "score_after"]
    between = f"between offsets {done.from_offset} and {done.to_offset}"
    title = f"{done.board}: {len(done.players):,} differ {between}"
    show(style, done, list(done.players[0]) if done.players else columns, done.players, title)
