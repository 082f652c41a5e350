"""Operators' changes. Each answers once its effect can be read, and a repeat changes nothing."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from ...core.entries import Ban
from ...core.errors import Invalid
from ...core.ids import clean_id
from ...core.ladder.ladder import Ladder
from ...importers.fields import FileOptions
from ...importers.players import AdjustmentRow
from ...importers.table import Frame
from ...ops.corrections import adjust, backfill
from ...ops.moderation import integrity
from ...runtime.deployment import Deployment
from .. import bodies
from ..bodies import Board, InPath
from ..errors import blaming
from ..route import GuardedRoute, for_roles
from ..service import answer, service_of

router = APIRouter(prefix="/v1", tags=["changes"], route_class=GuardedRoute)


@router.post("/matches/{match_id:path}/correction", **for_roles("operator"))
async def correct(request: Request, match_id: InPath, asked: bodies.Correction) -> Response:
    """Changes only the given fields of the given players."""
    how = backfill.BackfillOptions(patch=True, dry_run=asked.dry_run)
    fields = [one.model_dump(exclude_none=True) | {"match_id": match_id} for one in asked.results]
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

    return await _change(request, asked.game, "results", patch)


@router.post("/matches/{match_id:path}/void", **for_roles("operator"))
async def void(request: Request, match_id: InPath, asked: bodies.Change) -> Response:
    """Every score and rating becomes what it would have been without the match."""

    def make(deployment: Deployment, game: str) -> Any:
        return backfill.void(deployment, game, match_id, asked.reason, asked.dry_run)

    return await _change(request, asked.game, "match_id", make)


@router.post("/leaderboards/{board:path}/adjustments", **for_roles("operator"))
async def adjust_score(request: Request, board: Board, asked: bodies.Adjustment) -> Response:
    """Adds to a player's score on one board."""
    row = AdjustmentRow(asked.player_id, asked.by, asked.id, asked.at, asked.reason)

    def make(deployment: Deployment, _: str) -> Any:
        return adjust.adjust(deployment, board, row, wait=True)

    return await _change(request, board.partition(":")[0], "board", make)


@router.post("/reviews", **for_roles("operator"))
async def review(request: Request, asked: bodies.Review) -> Response:
    """Approves or rejects open cases."""
    which = integrity.CaseSelection(asked.cases)

    def make(deployment: Deployment, game: str) -> Any:
        return integrity.review(
            deployment, game, asked.decision, which, asked.reason, asked.dry_run
        )

    return await _change(request, asked.game, "cases", make)


@router.post("/players/{player_id:path}/ban", **for_roles("operator"))
async def ban(request: Request, player_id: InPath, asked: bodies.Ban) -> Response:
    """Takes a player off every board and out of the queues."""
    wanted = Ban(player_id=player_id, banned=True, void_matches=asked.void_matches)
    return await _rule(request, asked, wanted)


@router.post("/players/{player_id:path}/unban", **for_roles("operator"))
async def unban(request: Request, player_id: InPath, asked: bodies.Change) -> Response:
    """Restores a banned player exactly."""
    return await _rule(request, asked, Ban(player_id=player_id, banned=False, void_matches=False))


async def _rule(request: Request, asked: bodies.Change, wanted: Ban) -> Response:
    def make(deployment: Deployment, game: str) -> Any:
        return integrity.ban(deployment, game, wanted, asked.reason, asked.dry_run)

    return await _change(request, asked.game, "player_id", make)


async def _change(
    request: Request, game: str | None, field: str, make: Callable[[Deployment, str], Any]
) -> Response:
    service = service_of(request)
    name = service.games.named(game)
    service.require_log()
    with blaming(field):
        done = await service.job("changes", lambda: make(service.deployment, name))
    service.reads.forget()
    return answer(done)
