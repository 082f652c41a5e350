"""Operators' changes. Each answers once its effect can be read, and a repeat changes nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from ...core.address import in_group
from ...core.entries import Ban
from ...core.errors import Invalid
from ...core.ids import clean_id
from ...core.ladder.ladder import Ladder
from ...core.match import flattened
from ...importers.files.columnar import Frame
from ...importers.files.options import FileOptions
from ...importers.players import AdjustmentRow
from ...ops.corrections import adjust, backfill
from ...ops.moderation import integrity
from ...runtime.deployment import Deployment
from .. import bodies
from ..bodies import Board, InPath
from ..errors import blaming
from ..route import Context, GuardedRoute, answer, for_roles

Operation = Callable[[Deployment, str], Any]  # makes a change to the named game
router = APIRouter(prefix="/v1", tags=["changes"], route_class=GuardedRoute)


@router.post("/matches/{match_id:path}/correction", **for_roles("operator"))
async def correct(ctx: Context, match_id: InPath, asked: bodies.Correction) -> Response:
    """Changes only the given fields of the given players. A null stat or tag is removed."""
    how = backfill.BackfillOptions(patch=True, dry_run=asked.dry_run)
    given = [one.model_dump(exclude_none=True) for one in asked.results]
    given += [{"player_id": None, "tags": asked.tags}] if asked.tags else []
    if not given:
        raise Invalid("give the results to change, or tags", "results")
    fields = [flattened(one) | {"match_id": match_id} for one in given]
    fields += [
        {"match_id": match_id, "player_id": one["player_id"], "remove": name}
        for one in fields
        for name, value in one.items()
        if "." in name and value in (None, "")
    ]
    rows = Frame({name: [one.get(name) for one in fields] for name in set().union(*fields)})

    def require_players(game: str, ladder: Ladder) -> None:
        with blaming("match_id"):
            match = backfill.standing_match(ladder, game, match_id)
            if match is None:
                raise Invalid(f"match {match_id!r} is void")
        ids = {one["player_id"] for one in match["participants"]}
        for at, one in enumerate(asked.results):
            if clean_id(one.player_id) not in ids:
                raise Invalid(f"{one.player_id!r} is not in the match", f"results.{at}.player_id")

    def patch(deployment: Deployment, game: str) -> Any:
        check = partial(require_players, game)
        return backfill.backfill(deployment, game, rows, FileOptions(), asked.reason, how, check)

    return await _change(ctx, asked.game, "results", patch)


@router.post("/matches/{match_id:path}/void", **for_roles("operator"))
async def void(ctx: Context, match_id: InPath, asked: bodies.Change) -> Response:
    """Every score and rating becomes what it would have been without the match."""

    def make(deployment: Deployment, game: str) -> Any:
        return backfill.void(deployment, game, match_id, asked.reason, asked.dry_run)

    return await _change(ctx, asked.game, "match_id", make)


@router.post("/leaderboards/{board:path}/adjustments", **for_roles("operator"))
async def adjust_score(ctx: Context, board: Board, asked: bodies.Adjustment) -> Response:
    """Adds to a player's score on one board."""
    row = AdjustmentRow(asked.player_id, asked.by, asked.id, asked.at, asked.reason)

    def make(deployment: Deployment, _: str) -> Any:
        return adjust.adjust(deployment, in_group(board, asked.group), row, wait=True)

    return await _change(ctx, board.partition(":")[0], "board", make)


@router.post("/reviews", **for_roles("operator"))
async def review(ctx: Context, asked: bodies.Review) -> Response:
    """Approves or rejects open cases."""
    decision, which = asked.decision, integrity.CaseSelection(asked.cases)

    def make(deployment: Deployment, game: str) -> Any:
        return integrity.review(deployment, game, decision, which, asked.reason, asked.dry_run)

    return await _change(ctx, asked.game, "cases", make)


@router.post("/players/{player_id:path}/ban", **for_roles("operator"))
async def ban(ctx: Context, player_id: InPath, asked: bodies.Ban) -> Response:
    """Takes a player off every board and out of the queues."""
    wanted = Ban(player_id=player_id, banned=True, void_matches=asked.void_matches)
    return await _set_ban(ctx, asked, wanted)


@router.post("/players/{player_id:path}/unban", **for_roles("operator"))
async def unban(ctx: Context, player_id: InPath, asked: bodies.Change) -> Response:
    """Restores a banned player exactly."""
    return await _set_ban(ctx, asked, Ban(player_id=player_id, banned=False, void_matches=False))


async def _set_ban(ctx: Context, asked: bodies.Change, wanted: Ban) -> Response:
    def make(deployment: Deployment, game: str) -> Any:
        return integrity.ban(deployment, game, wanted, asked.reason, asked.dry_run)

    return await _change(ctx, asked.game, "player_id", make)


async def _change(ctx: Context, game: str | None, field: str, make: Operation) -> Response:
    name = ctx.service.games.named(game)
    ctx.service.require_log()
    ctx.service.deployment.reread_rules()  # which may have been applied since `serve` began
    done = await ctx.service.job("changes", lambda: make(ctx.service.deployment, name), blame=field)
    ctx.service.reads.forget()
    return answer(done)
