"""Reads of boards."""

import asyncio
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from tempfile import TemporaryFile
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from ...core.address import in_group
from ...core.errors import Unavailable
from ...ops.audits import diff
from ...ops.board_csv import write_csv
from ...ops.documents import page_document, rank_document, to_json
from ...runtime.deployment import Deployment
from ...sinks.pages import Page
from ...sinks.reader import BoardReader
from ...sinks.view import absent
from .. import bodies
from ..access import READERS
from ..bodies import MAX_LISTED, Board, CohortOf, Group, Moment, N, Player, Skip, Viewer
from ..reads import age_s
from ..replies import boards as replies
from ..route import Context, GuardedRoute, answer, for_roles

router = APIRouter(prefix="/v1/leaderboards", tags=["boards"], route_class=GuardedRoute)
AGE_STEP_S = 10  # a client's copy gets a new age this often, while the flows are stopped
K = Annotated[int, Query(ge=1, le=MAX_LISTED)]
CsvRows = Annotated[int | None, Query(ge=1, le=2**31, description="By default, all.")]
Since = Annotated[Moment, Query(alias="from")]
Until = Annotated[str | None, Query(max_length=200, description="The same. By default, now.")]
FromRank = Annotated[int, Query(ge=1, le=2**31)]
PerSide = Annotated[int, Query(ge=0, le=MAX_LISTED)]
Cursor = Annotated[str | None, Query(max_length=20_000, description="A page's `next_cursor`.")]


@router.get("/{board:path}/top", response_model=replies.Page, **for_roles(*READERS))
async def get_top(
    ctx: Context,
    board: Board,
    k: K = 20,
    from_rank: FromRank = 1,
    skip: Skip = 0,
    cursor: Cursor = None,
    group: Group = None,
    cohort_of: CohortOf = None,
    viewer: Viewer = None,
) -> Response:
    """A page of a board. The first is cached for about 5 s, and has an ETag."""
    reads = ctx.service.reads
    await ctx.charge("reads", board, viewer, None)
    board = await reads.address(board, group, cohort_of)
    if cursor or skip or from_rank > 1:
        found = await reads.top(board, k, cursor, from_rank, skip)
    else:
        found = await reads.cached_top(board, k)
    age = age_s(found.as_of_s)
    etag = f'"{found.digest}-{(age or 0) // AGE_STEP_S:.0f}"'
    headers = {"ETag": f"W/{etag}", "Cache-Control": "private, no-cache", "Age": str(int(age or 0))}
    if etag in ctx.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    text = b'%s, "age_s": %s}' % (found.open_json, b"null" if age is None else b"%.2f" % age)
    return Response(text, headers=headers, media_type="application/json")


@router.get("/{board:path}/rank", response_model=replies.Rank, **for_roles(*READERS))
async def get_rank(
    ctx: Context,
    board: Board,
    player_id: Player,
    exact: bool = False,
    group: Group = None,
    cohort_of: CohortOf = None,
    viewer: Viewer = None,
) -> Response:
    """A player's rank. Without `exact`, it is an estimate past a sharded board's first million."""
    cost = ctx.cost("reads", board, viewer, player_id)
    if group or cohort_of:
        board = await ctx.service.reads.address(board, group, cohort_of)
    (found,), as_of_s = await ctx.service.reads.ranks(board, [player_id], exact, cost)
    if found is None:
        raise absent(player_id, board)
    return _dated(rank_document(found), as_of_s)


@router.post("/{board:path}/ranks", response_model=replies.Ranks, **for_roles(*READERS))
async def get_ranks(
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
async def get_neighbors(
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
async def get_friends(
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
async def list_groups(
    ctx: Context, board: Board, k: K = 100, after: Group = None, viewer: Viewer = None
) -> Response:
    """The names of a board's groups, or of its cohorts."""
    await ctx.charge("reads", board, viewer, None)
    names, _ = await ctx.service.reads.read(board, lambda reader: reader.groups(board, k, after))
    return Response(to_json({"groups": names}), media_type="application/json")


class Csv(StreamingResponse):
    media_type = "text/csv"


@router.get("/{board:path}/top.csv", response_class=Csv, **for_roles("operator"))
async def download_board(
    ctx: Context, board: Board, k: CsvRows = None, group: Group = None, cohort_of: CohortOf = None
) -> Response:
    """A board as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    board = await ctx.service.reads.address(board, group, cohort_of)
    file = TemporaryFile("w+", encoding="utf-8-sig", newline="")  # noqa: SIM115

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while piece := file.buffer.read(2**20):
                yield bytes(piece)

    address, _ = await ctx.service.reads.read(board, lambda one: write_csv(one, board, k, file))
    name = re.sub(r"(?a)[^\w.-]+", "_", address)
    return Csv(pieces(), headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})


@router.get("/{board:path}/past", response_model=replies.PastPage, **for_roles("operator"))
async def get_past(
    ctx: Context, board: Board, at: Moment, n: N = 20, skip: Skip = 0, group: Group = None
) -> Response:
    """The board as it was. It loads the game's ladder."""
    game = ctx.service.games.named(board.partition(":")[0])
    work = partial(_past_page, game=game, board=in_group(board, group), at=at, skip=skip, count=n)
    page = await ctx.service.ask_ladder(work, blame="at")
    ids = [one["player_id"] for one in page["entries"]]
    with suppress(Unavailable):
        profiles = await asyncio.to_thread(ctx.service.reads.reader.profiles, game, ids)
        for entry, profile in zip(page["entries"], profiles, strict=True):
            entry["name"] = profile and profile["name"]
    return answer(page)


@router.get("/{board:path}/diff", response_model=replies.Difference, **for_roles("operator"))
async def get_diff(
    ctx: Context,
    board: Board,
    since: Since,
    to: Until = None,
    n: N = 20,
    skip: Skip = 0,
    group: Group = None,
) -> Response:
    """The players whose rank or score differs between two moments. It loads the game's ladder."""
    game, page = ctx.service.games.named(board.partition(":")[0]), slice(skip, skip + n)
    work = partial(
        _diff_page, game=game, board=in_group(board, group), between=(since, to), page=page
    )
    return answer(await ctx.service.ask_ladder(work, blame="from"))


def _past_page(deployment: Deployment, **asked: Any) -> diff.PastPage:
    return diff.past_page(deployment.ledgers, **asked)


def _diff_page(
    deployment: Deployment, game: str, board: str, between: tuple[str, str | None], page: slice
) -> dict[str, Any]:
    found = diff.diff(deployment.ledgers, game, board, *between, None, None)
    return found._asdict() | {"total": len(found.players), "players": found.players[page]}


async def _page(ctx: Context, board: str, read: Callable[[BoardReader], Page]) -> Response:
    page, as_of_s = await ctx.service.reads.read(board, read)
    return _dated(page_document(page), as_of_s)


def _dated(document: dict[str, Any], as_of_s: float | None) -> Response:
    document["age_s"] = age_s(as_of_s)
    return Response(to_json(document), media_type="application/json")
