"""How the queues and the pipeline stand, and what it has announced."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from ...core.errors import Unavailable
from ...log.log import EVENTS, kept_bounds
from ...ops.audits.events import events, events_from
from ...ops.audits.rejects import kept_rejects, rejects
from ...ops.matchmaking import tickets
from ...ops.monitoring.status import status
from ...supervision.runner import is_running
from ..access import ANYONE, ROLES
from ..bodies import Game, InPath, N, Skip
from ..replies import boards, matchmaking, operations
from ..route import Context, GuardedRoute, answer, for_roles

router = APIRouter(prefix="/v1", tags=["pipeline"], route_class=GuardedRoute)
Start = Annotated[int | None, Query(ge=0, le=2**62, description="0, or a reply's `next`.")]
_OPERATORS, _GATEWAYS = for_roles("operator"), for_roles("gateway", "operator")


@router.get(
    "/explanations/tickets/{ticket_id:path}", response_model=matchmaking.TicketStory, **_GATEWAYS
)
async def explain_ticket(ctx: Context, ticket_id: InPath, game: Game = None) -> Response:
    """Why it still waits and for how much longer, or why it got its match."""
    name = ctx.service.matched_game(game)
    explain = partial(tickets.explain_ticket, ctx.service.deployment, name, ticket_id)
    return answer(await ctx.service.job("tickets", explain, blame="ticket_id"))


@router.get("/queues/tickets", response_model=matchmaking.WaitingTickets, **_OPERATORS)
async def list_waiting(ctx: Context, game: Game = None, n: N = 25, skip: Skip = 0) -> Response:
    """The waiting tickets from the oldest, each with the reason why it waits."""
    work = partial(tickets.waiting_tickets, game=ctx.service.matched_game(game), skip=skip, count=n)
    return answer(await ctx.service.ask_ladder(work, blame="game"))


@router.get("/queues", response_model=matchmaking.Outlook, **_OPERATORS)
async def list_queues(ctx: Context, game: Game = None) -> Response:
    """The matchmaker's latest outlook, and the wait and spread of its latest matches."""
    service, name = ctx.service, ctx.service.matched_game(game)

    def read() -> dict[str, Any]:
        outlook = tickets.queues(service.deployment.log, service.games.in_force.zoning, name)
        with suppress(Unavailable):
            return outlook | {"is_running": is_running(service.deployment, "matchmake")}
        return outlook | {"is_running": None}

    service.require_log()
    outlook = await service.job("pipeline", read, blame="game")
    return answer(outlook | {"matches": list(service.tickets.charted[name])})


@router.get("/status", response_model=operations.Status, **_OPERATORS)
async def get_status(ctx: Context) -> Response:
    """Each flow's offset and lag."""
    ctx.service.require_log()
    flows = await ctx.service.job("pipeline", lambda: status(ctx.service.deployment))
    return answer({"flows": flows})


@router.get("/rejects", response_model=operations.Rejects, **_OPERATORS)
async def list_rejects(ctx: Context, n: N = 50, skip: Skip = 0) -> Response:
    """The records that could not be used, the latest first."""
    log = ctx.service.deployment.log

    def read() -> dict[str, Any]:
        return {"total": len(kept_rejects(log)), "rejects": rejects(log, n, skip)[::-1]}

    ctx.service.require_log()
    return answer(await ctx.service.job("log", read))


@router.get("/events", response_model=boards.Events, **_GATEWAYS)
async def list_events(ctx: Context, start: Start = None, n: N = 100) -> Response:
    """Every game's milestones and season ends, the oldest first. Without `start`, the latest."""
    log = ctx.service.deployment.log

    def read() -> dict[str, Any]:
        if start is None:  # the end comes first, so that the next call misses none
            end = kept_bounds(log, EVENTS)[1]
            return {"next": end, "events": events(log, n)}
        return dict(zip(("events", "next"), events_from(log, start, n), strict=True))

    ctx.service.require_log()
    return answer(await ctx.service.job("log", read))


@router.get("/me", response_model=operations.Identity, **for_roles(*ROLES))
async def who_am_i(ctx: Context) -> Response:
    """The roles and the name of the caller's key."""
    caller = ctx.caller
    return answer(
        {"roles": sorted(caller.roles), "name": caller.name, "has_key": caller is not ANYONE}
    )
