"""Explanations, and how the queues and the pipeline stand."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from ...core.audit.cases import cases
from ...core.ladder.ladder import Ladder
from ...core.ladder.names import CLAN
from ...ops.audits.changes import changes_of
from ...ops.audits.explain import explain_match, player_story
from ...ops.audits.rejects import rejects
from ...ops.matchmaking.tickets import explain_ticket, queues
from ...ops.monitoring.status import status
from ..bodies import MAX_LISTED, Game, InPath
from ..errors import blaming
from ..route import GuardedRoute, for_roles
from ..service import answer, service_of

router = APIRouter(prefix="/v1", tags=["insight"], route_class=GuardedRoute)
N = Annotated[int, Query(ge=1, le=MAX_LISTED)]


@router.get("/explanations/tickets/{ticket_id:path}", **for_roles("gateway", "operator"))
async def of_a_ticket(request: Request, ticket_id: InPath, game: Game = None) -> Response:
    """Why it got its match, or why it still waits and for about how long."""
    service = service_of(request)
    name = service.matched_game(game)
    explain = partial(explain_ticket, service.deployment, name, ticket_id)
    with blaming("ticket_id"):
        return answer(await service.job("tickets", explain))


@router.get("/explanations/matches/{match_id:path}", **for_roles("operator"))
async def of_a_match(request: Request, match_id: InPath, game: Game = None) -> Response:
    """Why it was made, and each revision of its result."""
    service = service_of(request)
    name = service.games.named(game)
    explain = partial(explain_match, service.deployment, name, match_id)
    with blaming("match_id"):  # in the lane of the changes, since it too loads a ladder of its own
        return answer(await service.job("changes", explain))


@router.get("/explanations/players/{player_id:path}", **for_roles("operator"))
async def of_a_player(
    request: Request, player_id: InPath, game: Game = None, n: N = 200
) -> Response:
    """Ratings, the latest `n` matches, adjustments, cases and any ban."""
    story = await _ask(request, game, lambda name, ladder: player_story(name, ladder, player_id))
    return answer(story._replace(matches=story.matches[-n:]))


@router.get("/players", **for_roles("operator"))
async def search(
    request: Request,
    text: Annotated[str, Query(min_length=1, max_length=200)],
    game: Game = None,
    n: N = 10,
) -> Response:
    """The players whose id holds a text, in either case."""

    def find(_: str, ladder: Ladder) -> list[str]:
        ids = ladder.players.names(np.arange(len(ladder.players)))
        is_shown = ~ids.str.starts_with(CLAN) & ~ids.is_in(list(ladder.moderation.erased))
        has_text = ids.str.to_lowercase().str.contains(text.lower(), literal=True)
        return ids.filter(is_shown & has_text).bottom_k(n).sort().to_list()

    return answer({"player_ids": await _ask(request, game, find)})


@router.get("/cases", **for_roles("operator"))
async def list_cases(
    request: Request, game: Game = None, with_closed: bool = False, n: N = 100
) -> Response:
    """The oldest open cases with their evidence; or with the closed ones, the latest."""
    found = await _ask(request, game, lambda _, ladder: cases(ladder))
    still_open = [one for one in found if one.state == "open"]
    listed = found[::-1] if with_closed else still_open
    return answer({"open": len(still_open), "cases": listed[:n]})


@router.get("/changes", **for_roles("operator"))
async def list_changes(request: Request, game: Game = None, n: N = 100) -> Response:
    """What operators have appended, the latest first."""
    service = service_of(request)
    service.require_log()  # which has the reasons of voids
    log = service.deployment.log
    found = await _ask(request, game, lambda name, ladder: changes_of(log, name, ladder, n))
    return answer({"changes": found[::-1]})


@router.get("/queues", **for_roles("operator"))
async def list_queues(request: Request, game: Game = None) -> Response:
    """The matchmaker's latest outlook, and the wait and spread of its latest matches."""
    service = service_of(request)
    name = service.matched_game(game)
    with blaming("game"):
        log, zoning = service.deployment.log, service.games.in_force.zoning
        outlook = await service.job("pipeline", lambda: queues(log, zoning, name))
    return answer(outlook | {"matches": list(service.tickets.charted[name])})


@router.get("/status", **for_roles("operator"))
async def pipeline(request: Request) -> Response:
    """Each flow's offset and lag."""
    service = service_of(request)
    return answer({"flows": await service.job("pipeline", lambda: status(service.deployment))})


@router.get("/rejects", **for_roles("operator"))
async def list_rejects(request: Request, n: N = 50) -> Response:
    """The latest records that could not be used, the latest first."""
    service = service_of(request)
    found = await service.job("pipeline", lambda: rejects(service.deployment.log, n))
    return answer({"rejects": found[::-1]})


async def _ask(request: Request, game: str | None, question: Callable[[str, Ladder], Any]) -> Any:
    service = service_of(request)
    name = service.games.named(game)
    with blaming("game"):
        return await service.ask_ladder(name, partial(question, name))
