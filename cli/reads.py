"""`top`, `rank`, `neighbors`, `friends` and `groups`."""

from typing import Annotated

from typer import Option

from ..ops.documents import entry_table, page_document, rank_document
from ..runtime.deployment import Deployment
from ..sinks.pages import Page
from ..sinks.reader import BoardReader
from .app import command
from .options import Board, CohortOf, Group, Player
from .output import Format, Style, note, show

FromRank = Annotated[int, Option(min=1, metavar="N", help="Start at this rank.")]


@command("top", "arena:current:global -k 10")
def top(
    deployment: Deployment,
    board: Board,
    k: Annotated[int, Option("-k", help="How many entries.")] = 20,
    everyone: Annotated[bool, Option("--all", help="The whole board.")] = False,
    from_rank: FromRank = 1,
    cursor: Annotated[str | None, Option(help="Go on after a page: its next_cursor.")] = None,
    group: Group = None,
    cohort_of: CohortOf = None,
    style: Format = Style.table,
) -> None:
    """Print the top of a board."""
    reader = BoardReader(deployment.readers_store)
    board = reader.address(board, group, cohort_of)
    show_page(style, reader.top(board, None if everyone else k, cursor, from_rank))


Exact = Annotated[bool, Option("--exact", help="Also far down a board that has shards.")]


@command("rank", "arena:current:global ann")
def rank(
    deployment: Deployment,
    board: Board,
    player: Player,
    exact: Exact = False,
    group: Group = None,
    cohort_of: CohortOf = None,
    style: Format = Style.table,
) -> None:
    """Print a player's rank and score."""
    reader = BoardReader(deployment.readers_store)
    found = reader.rank(reader.address(board, group, cohort_of), player, exact)
    document = rank_document(found)
    title = _title(found.board, found.size, found.offset)
    if not found.exact:
        best, worst = found.bounds
        title += f"; the rank is between {best:,} and {worst:,}"
    show(style, document, *entry_table([document]), title)


@command("friends", "arena:current:global ann")
def friends(
    deployment: Deployment,
    board: Board,
    player: Player,
    group: Group = None,
    cohort_of: CohortOf = None,
    style: Format = Style.table,
) -> None:
    """Print a player and their friends, ranked among themselves."""
    reader = BoardReader(deployment.readers_store)
    show_page(style, reader.friends(reader.address(board, group, cohort_of), player))


PerSide = Annotated[int, Option("-n", help="How many entries on each side.")]


@command("neighbors", "arena:current:global ann -n 3")
def neighbors(
    deployment: Deployment,
    board: Board,
    player: Player,
    n: PerSide = 5,
    group: Group = None,
    cohort_of: CohortOf = None,
    style: Format = Style.table,
) -> None:
    """Print the part of a board around a player."""
    reader = BoardReader(deployment.readers_store)
    show_page(style, reader.neighbors(reader.address(board, group, cohort_of), player, n))


@command("groups", "racer:all:global:laps")
def groups(deployment: Deployment, board: Board, style: Format = Style.table) -> None:
    """List a board's groups, or its cohorts."""
    names = BoardReader(deployment.readers_store).groups(board, None)
    show(style, {"groups": names}, ["group"], [{"group": name} for name in names])


def show_page(style: Style, page: Page) -> None:
    document = page_document(page)
    title = _title(page.board, page.size, page.offset)
    show(style, document, *entry_table(document["entries"]), title)
    if page.group and not page.size:
        note("No one is in this group. `ladderlog groups` lists those that there are.")


def _title(board: str, size: int, offset: int) -> str:
    return f"{board}: {size:,} ranked, at offset {offset}"
