"""`top`, `rank` and `neighbors`."""

from typing import Annotated

from typer import Option

from ..flows.deployment import Deployment
from ..sinks.reader import BoardReader, Page, Standing
from .app import command
from .options import Board, Player
from .output import Format, Style, show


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
    show_page(style, BoardReader(deployment.store).top(board, None if everyone else k, cursor))


@command("rank")
def rank(deployment: Deployment, board: Board, player: Player, style: Format = Style.table) -> None:
    """Print a player's rank and score."""
    found = BoardReader(deployment.store).rank(board, player)
    show(
        style,
        found,
        Standing._fields,
        title=_title(found.board, found.size, found.offset),
    )


@command("neighbors")
def neighbors(
    deployment: Deployment,
    board: Board,
    player: Player,
    n: Annotated[int, Option("-n", help="How many entries on each side.")] = 5,
    style: Format = Style.table,
) -> None:
    """Print the part of a board around a player."""
    show_page(style, BoardReader(deployment.store).neighbors(board, player, n))


def show_page(style: Style, page: Page) -> None:
    title = _title(page.board, page.size, page.offset)
    show(style, page, Standing._fields, page.entries, title)


def _title(board: str, size: int, offset: int) -> str:
    return f"{board}: {size:,} ranked, at offset {offset}"
