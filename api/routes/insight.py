"""Explanations, and how the queues and the pipeline stand."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response

from ...core.audit.cases import cases
from ...core.ladder.ladder import Ladder
from ...core.ladder.names import CLAN
from ...ops.audits.changes import changes_of
from ...ops.audits.explain import explain_match, player_story
from ...ops.audits.rejects import rejects
from ...ops.matchmaking.tickets import explain_ticket, queues
from ...ops.monitoring.status import status
from ...ops.ratings.predict import Prediction, predict
from ..bodies import MAX_LISTED, Game, InPath, Matchup
from ..route import Context, GuardedRoute, answer, for_roles

router = APIRouter(prefix="/v1", tags=["insight"], route_class=GuardedRoute)
N = Annotated[int, Query(ge=1, le=MAX_LISTED)]
SearchText = Annotated[str, Query(min_length=1, max_length=200)]


@router.get("/explanations/tickets/{ticket_id:path}", **for_roles("gateway", "operator"))
async def of_a_ticket(ctx: Context, ticket_id: InPath, game: Game = None) -> Response:
    """Why it got its match, or why it still waits and for about how long."""
    name = ctx.service.matched_game(game)
    explain = partial(explain_ticket, ctx.service.deployment, name, ticket_id)
    return answer(await ctx.service.job("tickets", explain, blame="ticket_id"))


@router.get("/explanations/matches/{match_id:path}", **for_roles("operator"))
async def of_a_match(ctx: Context, match_id: InPath, game: Game = None) -> Response:
    """Why it was made, and each revision of its result."""
    name = ctx.service.games.named(game)
    explain = partial(explain_match, ctx.service.deployment, name, match_id)
    # In the lane of the changes, since it too loads a ladder of its own.
    return answer(await ctx.service.job("changes", explain, blame="match_id"))


@router.get("/explanations/players/{player_id:path}", **for_roles("operator"))
async def of_a_player(ctx: Context, player_id: InPath, game: Game = None, n: N = 200) -> Response:
    """Ratings, the latest `n` matches, adjustments, cases and any ban."""
    story = await _ask(ctx, game, lambda name, ladder: player_story(name, ladder, player_id))
    return answer(story._replace(matches=story.matches[-n:]))


@router.post("/predictions", **for_roles("gateway", "server", "operator"))
async def predictions(ctx: Context, asked: Matchup) -> Response:
    """Each team's chance to win, by the ratings as they are now."""

    def odds(_: str, ladder: Ladder) -> Prediction:
        return predict(ladder, asked.teams, asked.mode, asked.sides)

    return answer(await _ask(ctx, asked.game, odds))


@router.get("/players", **for_roles("operator"))
async def search(ctx: Context, text: SearchText, game: Game = None, n: N = 10) -> Response:
    """The players whose id holds a text, in either case."""

    def find(_: str, ladder: Ladder) -> list[str]:
        ids = ladder.players.names(np.arange(len(ladder.players)))
        is_shown = ~ids.str.starts_with(CLAN) & ~ids.is_in(list(ladder.moderation.erased))
        has_text = ids.str.to_lowercase().str.contains(text.lower(), literal=True)
        return ids.filter(is_shown & has_text).bottom_k(n).sort().to_list()

    return answer({"player_ids": await _ask(ctx, game, find)})


@router.get("/cases", **for_roles("operator"))
async def list_cases(
    ctx: Context, game: Game = None, with_closed: bool = False, n: N = 100
) -> Response:
    """The oldest open cases with their evidence; or with the closed ones, the latest."""
    found = await _ask(ctx, game, lambda _, ladder: cases(ladder))
    still_open = [one for one in found if one.state == "open"]
    listed = found[::-1] if with_closed else still_open
    return answer({"open": len(still_open), "cases": listed[:n]})


@router.get("/changes", **for_roles("operator"))
async def list_changes(ctx: Context, game: Game = None, n: N = 100) -> Response:
    """What operators have appended, the latest first."""
    ctx.service.require_log()  # which has the reasons of voids
    log = ctx.service.deployment.log
    found = await _ask(ctx, game, lambda name, ladder: changes_of(log, name, ladder, n))
    return answer({"changes": found[::-1]})


@router.get("/queues", **for_roles("operator"))
async def list_queues(ctx: Context, game: Game = None) -> Response:
    """The matchmaker's latest outlook, and the wait and spread of its latest matches."""
    name = ctx.service.matched_game(game)
    log, zoning = ctx.service.deployment.log, ctx.service.games.in_force.zoning
    outlook = await ctx.service.job("pipeline", lambda: queues(log, zoning, name), blame="game")
    return answer(outlook | {"matches": list(ctx.service.tickets.charted[name])})


@router.get("/status", **for_roles("operator"))
async def pipeline(ctx: Context) -> Response:
    """Each flow's offset and lag."""
    flows = await ctx.service.job("pipeline", lambda: status(ctx.service.deployment))
    return answer({"flows": flows})


@router.get("/rejects", **for_roles("operator"))
async def list_rejects(ctx: Context, n: N = 50) -> Response:
    """The latest records that could not be used, the latest first."""
    found = await ctx.service.job("pipeline", lambda: rejects(ctx.service.deployment.log, n))
    return answer({"rejects": found[::-1]})


async def _ask(ctx: Context, game: str | None, question: Callable[[str, Ladder], Any]) -> Any:
    name = ctx.service.games.named(game)
    return await ctx.service.ask_ladder(name, partial(question, name), blame="game")
