"""`top`, `rank`, `neighbors` and `friends`."""

from typing import Annotated

from typer import Option

from ..ops.documents import entry_table, page_document, rank_document
from ..runtime.deployment import Deployment
from ..sinks.reader import BoardReader
from ..sinks.view import Page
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
    reader = BoardReader(deployment.readers_store)
    show_page(style, reader.top(board, None if everyone else k, cursor))


Exact = Annotated[bool, Option("--exact", help="Also far down a board that has shards.")]


@command("rank")
def rank(
    deployment: Deployment,
    board: Board,
    player: Player,
    exact: Exact = False,
    style: Format = Style.table,
) -> None:
    """Print a player's rank and score."""
    found = BoardReader(deployment.readers_store).rank(board, player, exact)
    document = rank_document(found)
    title = _title(found.board, found.size, found.offset)
    if not found.exact:
        best, worst = found.bounds
        title += f"; the rank is between {best:,} and {worst:,}"
    show(style, document, *entry_table([document]), title)


@command("friends")
def friends(
    deployment: Deployment, board: Board, player: Player, style: Format = Style.table
) -> None:
    """Print a player and their friends, ranked among themselves."""
    show_page(style, BoardReader(deployment.readers_store).friends(board, player))


PerSide = Annotated[int, Option("-n", help="How many entries on each side.")]


@command("neighbors")
def neighbors(
    deployment: Deployment,
    board: Board,
    player: Player,
    n: PerSide = 5,
    style: Format = Style.table,
) -> None:
    """Print the part of a board around a player."""
    show_page(style, BoardReader(deployment.readers_store).neighbors(board, player, n))


def show_page(style: Style, page: Page) -> None:
    document = page_document(page)
    title = _title(page.board, page.size, page.offset)
    show(style, document, *entry_table(document["entries"]), title)


def _title(board: str, size: int, offset: int) -> str:
    return f"{board}: {size:,} ranked, at offset {offset}"
