"""Reads of boards."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from ...ops.documents import entry_table, page_document, plain, rank_document, to_csv, to_json
from ...sinks.pages import Page
from ...sinks.reader import BoardReader
from ...sinks.view import absent
from .. import bodies, replies
from ..access import READERS
from ..bodies import MAX_LISTED, Board, CohortOf, Group, Player, Viewer
from ..reads import age_s
from ..route import Context, GuardedRoute, for_roles

router = APIRouter(prefix="/v1/leaderboards", tags=["boards"], route_class=GuardedRoute)
K = Annotated[int, Query(ge=1, le=MAX_LISTED)]
CsvRows = Annotated[int, Query(ge=1, le=100_000)]
FromRank = Annotated[int, Query(ge=1, le=2**31)]
PerSide = Annotated[int, Query(ge=0, le=MAX_LISTED)]
Cursor = Annotated[str | None, Query(max_length=20_000, description="A page's `next_cursor`.")]


@router.get("/{board:path}/top", response_model=replies.Page, **for_roles(*READERS))
async def top(
    ctx: Context,
    board: Board,
    k: K = 20,
    from_rank: FromRank = 1,
    cursor: Cursor = None,
    group: Group = None,
    cohort_of: CohortOf = None,
    viewer: Viewer = None,
) -> Response:
    """The first page is cached for about 5 s. With its ETag in `If-None-Match`, it may be a 304."""
    reads = ctx.service.reads
    await ctx.charge("reads", board, viewer, None)
    board = await reads.address(board, group, cohort_of)
    if cursor or from_rank > 1:
        found = await reads.top(board, k, cursor, from_rank)
    else:
        found = await reads.cached_top(board, k)
    age = age_s(found.as_of_s)
    headers = {"ETag": found.etag, "Cache-Control": "private, no-cache", "Age": str(int(age or 0))}
    if found.etag.removeprefix("W/") in ctx.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    text = b'%s, "age_s": %s}' % (found.open_json, b"null" if age is None else b"%.2f" % age)
    return Response(text, headers=headers, media_type="application/json")


@router.get("/{board:path}/rank", response_model=replies.Rank, **for_roles(*READERS))
async def rank(
    ctx: Context,
    board: Board,
    player_id: Player,
    exact: bool = False,
    group: Group = None,
    cohort_of: CohortOf = None,
    viewer: Viewer = None,
) -> Response:
    """Past the first million of a board that has shards, it is an estimate unless `exact`."""
    cost = ctx.cost("reads", board, viewer, player_id)
    if group or cohort_of:
        board = await ctx.service.reads.address(board, group, cohort_of)
    (found,), as_of_s = await ctx.service.reads.ranks(board, [player_id], exact, cost)
    if found is None:
        raise absent(player_id, board)
    return _dated(rank_document(found), as_of_s)


@router.post("/{board:path}/ranks", response_model=replies.Ranks, **for_roles(*READERS))
async def ranks(
    ctx: Context,
    board: Board,
    asked: bodies.RanksAsked,
    group: Group = None,
    cohort_of: CohortOf = None,
    viewer: Viewer = None,
) -> Response:
    """Many players' ranks in one call."""
    reads = ctx.service.reads
    cost = ctx.cost("reads", board, viewer, None)
    board = await reads.address(board, group, cohort_of)
    found, as_of_s = await reads.ranks(board, asked.player_ids, asked.exact, cost)
    oldest = min(filter(None, found), key=lambda one: one.offset, default=None)
    if oldest is None:
        oldest, _ = await reads.read(board, lambda reader: reader.extent(board))
    shared = {name: getattr(oldest, name) for name in ("board", "size", "offset")}
    return _dated(shared | {"ranks": [one and rank_document(one) for one in found]}, as_of_s)


@router.get("/{board:path}/neighbors", response_model=replies.Page, **for_roles(*READERS))
async def neighbors(
    ctx: Context,
    board: Board,
    player_id: Player,
    n: PerSide = 5,
    group: Group = None,
    cohort_of: CohortOf = None,
    viewer: Viewer = None,
) -> Response:
    """The player, and up to `n` entries on either side."""
    await ctx.charge("reads", board, viewer, player_id)
    board = await ctx.service.reads.address(board, group, cohort_of)
    return await _page(ctx, board, lambda reader: reader.neighbors(board, player_id, n))


@router.get("/{board:path}/friends", response_model=replies.Page, **for_roles(*READERS))
async def friends(
    ctx: Context,
    board: Board,
    player_id: Player,
    group: Group = None,
    cohort_of: CohortOf = None,
    viewer: Viewer = None,
) -> Response:
    """The player and the friends in their profile, ranked among themselves."""
    await ctx.charge("friends", board, viewer, player_id)
    board = await ctx.service.reads.address(board, group, cohort_of)
    return await _page(ctx, board, lambda reader: reader.friends(board, player_id))


@router.get("/{board:path}/groups", response_model=replies.Groups, **for_roles(*READERS))
async def groups(
    ctx: Context, board: Board, k: K = 100, after: Group = None, viewer: Viewer = None
) -> Response:
    """The names of a board's groups, or of its cohorts."""
    await ctx.charge("reads", board, viewer, None)
    names, _ = await ctx.service.reads.read(board, lambda reader: reader.groups(board, k, after))
    return Response(to_json({"groups": names}), media_type="application/json")


@router.get("/{board:path}/top.csv", response_class=Response, **for_roles("operator"))
async def top_as_csv(
    ctx: Context, board: Board, k: CsvRows = 10_000, group: Group = None, cohort_of: CohortOf = None
) -> Response:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    board = await ctx.service.reads.address(board, group, cohort_of)

    def export(reader: BoardReader) -> str:
        return to_csv(*entry_table(plain(page_document(reader.top(board, k)))["entries"]))

    text, _ = await ctx.service.reads.read(board, export)
    headers = {"Content-Disposition": 'attachment; filename="board.csv"'}
    return Response(text.encode("utf-8-sig"), headers=headers, media_type="text/csv")


async def _page(ctx: Context, board: str, read: Callable[[BoardReader], Page]) -> Response:
    page, as_of_s = await ctx.service.reads.read(board, read)
    return _dated(page_document(page), as_of_s)


def _dated(document: dict[str, Any], as_of_s: float | None) -> Response:
    document["age_s"] = age_s(as_of_s)
    return Response(to_json(document), media_type="application/json")
