"""`top`, `rank`, `neighbors` and `friends`."""

from typing import Annotated, Any

from typer import Option

from ..flows.deployment import Deployment
from ..sinks.reader import BoardReader
from ..sinks.view import Page, Standing
from .app import command
from .options import Board, Player
from .output import Format, Style, show

_DETAILS = ("name", "tier", "change")


@command("top")
def top(
    deployment: Deployment,
    board: Board,
    k: Annotated[int, Option("-k", help="How many entries.")] = 20,
    everyone: Annotated[bool, Option("--all", help="The whole board.")] = False,
    cursor: Annotated[str | None, Option(help="Go on after a page: its next_cursor.")] = None,
    style: Format = Style.table,
) -> None:
    """Print the top of a board."""
    show_page(
        style,
        BoardReader(deployment.store, details=True).top(board, None if everyone else k, cursor),
    )


@command("rank")
def rank(
    deployment: Deployment,
    board: Board,
    player: Player,
    exact: Annotated[
        bool, Option("--exact", help="Also far down a board that has shards.")
    ] = False,
    style: Format = Style.table,
) -> None:
    """Print a player's rank and score."""
    found = BoardReader(deployment.store, details=True).rank(board, player, exact)
    document = found._asdict() | dict(found.about)
    del document["about"]
    columns = [*Standing._fields, *(name for name in _DETAILS if name in found.about)]
    title = _title(found.board, found.size, found.offset)
    if not found.exact:
        title += f"; the rank is between {found.bounds[0]:,} and {found.bounds[1]:,}"
    show(style, document, columns, title=title)


@command("friends")
def friends(
    deployment: Deployment, board: Board, player: Player, style: Format = Style.table
) -> None:
    """Print a player and their friends, ranked among themselves."""
    show_page(style, BoardReader(deployment.store, details=True).friends(board, player))


@command("neighbors")
def neighbors(
    deployment: Deployment,
    board: Board,
    player: Player,
    n: Annotated[int, Option("-n", help="How many entries on each side.")] = 5,
    style: Format = Style.table,
) -> None:
    """Print the part of a board around a player."""
    show_page(style, BoardReader(deployment.store, details=True).neighbors(board, player, n))


def show_page(style: Style, page: Page) -> None:
    entries: list[dict[str, Any]] = [
        one._asdict() | dict(page.about.get(one.player_id, {})) for one in page.entries
    ]
    details = [name for name in _DETAILS if any(name in one for one in entries)]
    document = page._asdict() | {"entries": entries}
    del document["about"]
    rows = [dict.fromkeys(details) | one for one in entries]
    show(
        style,
        document,
        [*Standing._fields, *details],
        rows,
        _title(page.board, page.size, page.offset),
    )


def _title(board: str, size: int, offset: int) -> str:
    return f"{board}: {size:,} ranked, at offset {offset}"
