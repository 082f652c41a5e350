"""Tickets and heartbeats from gateways, and leases from game servers."""

import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from ...core.errors import Invalid, NotFound
from ...core.ids import clean_id
from ...core.match import checked_id
from ...core.matchmaking import records
from ...core.matchmaking.fleet import Fleet
from ...core.matchmaking.policy import Policy
from ...core.matchmaking.ticket import admitted
from ...core.rules import Rules
from ...ops.encoding import encode_request
from .. import bodies
from ..bodies import Game, InPath, Wait
from ..errors import blaming
from ..player_locks import locking
from ..replies import Assignments, Ticket
from ..route import Context, GuardedRoute, answer, for_roles
from ..service import Service

router = APIRouter(prefix="/v1", tags=["matchmaking"], route_class=GuardedRoute)
Offset = Annotated[int, Query(ge=0, le=2**62)]
CANCEL_WAIT_S = 5
UNSENT = -1  # in the place of a request's position


@router.post("/matchmaking/queue", response_model=Ticket, **for_roles("gateway"))
async def queue(ctx: Context, asked: bodies.Queued) -> Response:
    """Without a `ticket_id`, the same request gets the same ticket for as long as that waits."""
    service = ctx.service
    game = service.matched_game(asked.game)
    book = service.tickets
    ticket: Any = asked.model_dump(exclude={"game"})
    ticket["ticket_id"] = checked_id("ticket_id", asked.ticket_id or secrets.token_hex(12))
    _check_ticket(service.games.in_force.rules[game], ticket)
    service.require_log()
    if asked.ticket_id is None:
        await book.catch_up()
        earlier = book.states.waiting(game, asked.members[0].player_id)
        if earlier and earlier.body | {"ticket_id": ticket["ticket_id"]} == ticket:
            return answer(_state(service, game, earlier.body["ticket_id"]))
    ids = {clean_id(one.player_id) for one in asked.members}
    if len(service.games.in_force.zoning.of_game[game]) == 1:
        await _send(service, game, "ticket", ticket)
    else:
        await _send_across_zones(service, records.Request(game, "ticket", ticket), ids)
    await book.catch_up()
    known = book.states.get(game, ticket["ticket_id"])
    if known and known.player_ids and set(known.player_ids) != ids:
        raise Invalid("ticket_id: it is in use by other players", "ticket_id")
    return answer(_state(service, game, ticket["ticket_id"]))


@router.get("/matchmaking/tickets/{ticket_id:path}", response_model=Ticket, **for_roles("gateway"))
async def ticket(ctx: Context, ticket_id: InPath, game: Game = None, wait: Wait = 0) -> Response:
    """With `wait`, the reply comes as soon as the ticket ends. A ticket is known for an hour."""
    return answer(await _await_end(ctx.service, ctx.service.matched_game(game), ticket_id, wait))


@router.post("/matchmaking/cancel", response_model=Ticket, **for_roles("gateway"))
async def cancel(ctx: Context, asked: bodies.Cancelled) -> Response:
    """The state says who won: `cancelled` or `matched`. It is `waiting` if no matchmaker ran."""
    game = ctx.service.matched_game(asked.game)
    if (await _await_end(ctx.service, game, asked.ticket_id, 0))["state"] == "waiting":
        await _send(ctx.service, game, "cancel", {"ticket_id": asked.ticket_id})
    return answer(await _await_end(ctx.service, game, asked.ticket_id, CANCEL_WAIT_S))


@router.post("/matchmaking/heartbeat", **for_roles("gateway"))
async def heartbeat(ctx: Context, asked: bodies.Heartbeat) -> Response:
    """Says that these players are still there, or that they have gone."""
    game = ctx.service.matched_game(asked.game)
    await _send(ctx.service, game, "heartbeat", asked.model_dump(exclude={"game"}))
    return answer({"players": len(asked.player_ids)})


@router.post("/servers", **for_roles("server"))
async def register(ctx: Context, asked: bodies.Lease) -> Response:
    """Registers a game server, or renews its lease. Zero `seconds` gives the lease up."""
    game = ctx.service.matched_game(asked.game)
    lease = asked.model_dump(exclude={"game"})
    # Raises now what the matchmaker's own fleet would raise.
    Fleet(ctx.service.games.in_force.rules[game]).renew(records.Request(game, "lease", lease))
    ctx.caller.require_server(lease["server_id"], "server_id")
    await _send(ctx.service, game, "lease", lease)
    return answer({"server_id": lease["server_id"], "seconds": asked.seconds})


@router.get("/servers/{server_id:path}/matches", response_model=Assignments, **for_roles("server"))
async def assignments(
    ctx: Context, server_id: InPath, game: Game = None, start: Offset = 0, wait: Wait = 0
) -> Response:
    """A server's matches of the last hour that have no result yet, with their tokens."""
    server_id = checked_id("server_id", server_id)
    ctx.caller.require_server(server_id, "server_id")
    name = ctx.service.matched_game(game)
    book = ctx.service.tickets
    matches = await book.wait(name, server_id, lambda: book.assigned(name, server_id, start), wait)
    return answer({"matches": matches, "next": matches[-1]["offset"] + 1 if matches else start})


def _check_ticket(rules: Rules, ticket: records.TicketRequest) -> None:
    """Raises now if the matchmaker would refuse the ticket as malformed."""
    modes = list(rules.matched_modes)
    mode = ticket["mode"] or (modes[0] if len(modes) == 1 else None)
    if mode is None or mode not in modes:
        raise Invalid(f"mode: matches are made for {', '.join(modes)}", "mode")
    with blaming("members"):
        admitted(ticket, Policy(rules, mode))


async def _send(service: Service, game: str, kind: records.RequestKind, body: Any) -> None:
    await service.request(records.Request(game, kind, body, value=encode_request(game, kind, body)))


async def _send_across_zones(service: Service, new: records.Request, player_ids: set[str]) -> None:
    """Sends a ticket, or refuses it if a player waits in another zone, which cannot know of it."""
    book, zones_of = service.tickets, service.games.in_force.zoning.zones_of
    game, ticket_id = new.game, new.body["ticket_id"]
    async with locking(service.deployment.store, game, player_ids):
        await book.catch_up()
        if (known := book.states.get(game, ticket_id)) and not records.is_id_free(known.state):
            return
        for player_id in sorted(player_ids):
            if (old := book.states.waiting(game, player_id)) and zones_of(old) != zones_of(new):
                reason = f"{player_id!r} is already waiting, on ticket {old.body['ticket_id']!r}"
                book.take_decision(0, records.ended(game, 0, ticket_id, UNSENT, "refused", reason))
                return
        await _send(service, game, "ticket", new.body)


async def _await_end(service: Service, game: str, ticket_id: str, wait_s: float) -> dict[str, Any]:
    def has_ended() -> bool:
        return _state(service, game, ticket_id)["state"] != "waiting"

    ticket_id = checked_id("ticket_id", ticket_id)
    book = service.tickets
    if not book.states.get(game, ticket_id):
        service.require_log()
        await book.catch_up()
    await book.wait(game, ticket_id, has_ended, wait_s)
    return _state(service, game, ticket_id)


def _state(service: Service, game: str, ticket_id: str) -> dict[str, Any]:
    known = service.tickets.states.get(game, ticket_id)
    if not known:
        raise NotFound(f"{game} has had no ticket {ticket_id!r} in the last hour", "ticket_id")
    blank = {"ticket_id": ticket_id, "match_id": None, "server": None, "players": []}
    return blank | {"state": known.state} | (known.ending or {})
