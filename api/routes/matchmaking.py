"""Tickets, ready checks and heartbeats from gateways, and their feed."""

import secrets
import time
from collections.abc import Container
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from ...core.errors import Invalid, NotFound, Unavailable
from ...core.ids import clean_id
from ...core.match import checked_id
from ...core.matchmaking import records
from ...core.matchmaking.rules import Matchmaking
from ...core.matchmaking.ticket import admitted
from ...core.matchmaking.tickets import require_no_lockout
from ...log.log import MATCHES, REQUESTS
from ...runtime.clock import now_ms
from .. import bodies
from ..bodies import Game, InPath, Offset, Wait
from ..errors import blaming
from ..games import GameCatalog
from ..player_locks import locking
from ..replies.matchmaking import Feed, Heard, Ticket
from ..route import Context, GuardedRoute, answer, for_roles
from ..service import DECISION_WAIT_S, Service
from ..tickets import FEED

router = APIRouter(prefix="/v1", tags=["matchmaking"], route_class=GuardedRoute)
_TICKET = "/matchmaking/tickets/{ticket_id:path}"
_OFFERED, _NO_NEWS = ("proposed", "accepted", "allocating"), ("waiting", "accepted", "allocating")
_ACCEPT_ANY, _DECLINE_ANY = bodies.Accepting(), bodies.Declining()  # pyright: ignore[reportCallIssue]


@router.post("/matchmaking/queue", response_model=Ticket, **for_roles("gateway"))
async def queue(ctx: Context, asked: bodies.Queued) -> Response:
    """Queues a party. Without a `ticket_id`, a repeat gets the same ticket while that waits."""
    service = ctx.service
    game = service.matched_game(asked.game)
    book = service.tickets
    ticket: Any = asked.model_dump(exclude={"game"})
    ticket["ticket_id"] = checked_id("ticket_id", asked.ticket_id or secrets.token_hex(12))
    _check_ticket(service.games, game, ticket)
    service.require_log()
    if asked.ticket_id is None:
        await book.catch_up(REQUESTS)
        earlier = book.states.waiting(game, asked.members[0].player_id)
        if earlier and earlier.body | {"ticket_id": ticket["ticket_id"]} == ticket:
            return answer(_state(service, game, earlier.body["ticket_id"]))
    ids = {clean_id(one.player_id) for one in asked.members}
    await _send_ticket(service, records.Request(game, "ticket", ticket), ids)
    await book.catch_up(REQUESTS)
    known = book.states.get(game, ticket["ticket_id"])
    if known and known.player_ids and set(known.player_ids) != ids:
        raise Invalid("ticket_id: it is in use by other players", "ticket_id")
    return answer(_state(service, game, ticket["ticket_id"]))


@router.get(_TICKET, response_model=Ticket, **for_roles("gateway"))
async def get_ticket(
    ctx: Context, ticket_id: InPath, game: Game = None, wait: Wait = 0
) -> Response:
    """A ticket's state. With `wait`, the reply comes once it is proposed a match, or ends.

    Waiting counts as a heartbeat. A ticket is known for an hour.
    """
    name = ctx.service.matched_game(game)
    found = await _known(ctx.service, name, ticket_id)
    return answer(await _poll(ctx, name, found["ticket_id"], wait))


@router.post(f"{_TICKET}/accept", response_model=Ticket, **for_roles("gateway"))
async def accept(
    ctx: Context, ticket_id: InPath, asked: bodies.Accepting = _ACCEPT_ANY, game: Game = None
) -> Response:
    """Accepts the match that a ticket is proposed. The state says how things then stand."""
    return await _answer(ctx.service, "accept", ticket_id, asked, game)


@router.post(f"{_TICKET}/decline", response_model=Ticket, **for_roles("gateway"))
async def decline(
    ctx: Context, ticket_id: InPath, asked: bodies.Declining = _DECLINE_ANY, game: Game = None
) -> Response:
    """Ends a ticket whose match is not yet live, and locks its players out for a while."""
    return await _answer(ctx.service, "decline", ticket_id, asked, game)


@router.get("/matchmaking/feed", response_model=Feed, **for_roles("gateway", "operator", "server"))
async def get_feed(ctx: Context, game: Game = None, start: Offset = 0, wait: Wait = 0) -> Response:
    """Every change of a ticket or a match. A server's key sees only matches that need a server."""
    name, book = ctx.service.matched_game(game), ctx.service.tickets
    changes = await book.wait(name, FEED, lambda: book.changes(name, start), wait)
    following = changes[-1]["offset"] + 1 if changes else max(start, book.offset)
    if ctx.caller.roles == {"server"}:
        changes = [
            one for one in changes if (one["kind"], one.get("state")) == ("match", "allocating")
        ]
    return answer({"changes": changes, "next": following})


@router.post("/matchmaking/cancel", response_model=Ticket, **for_roles("gateway"))
async def cancel(ctx: Context, asked: bodies.Cancelled) -> Response:
    """Cancels a ticket. The state is `cancelled`, `matched`, or unchanged if no matchmaker ran.

    A cancel of a ticket whose match is not yet live is a decline.
    """
    game, not_ended = ctx.service.matched_game(asked.game), ("waiting", *_OFFERED)
    found = await _known(ctx.service, game, asked.ticket_id)
    if found["state"] in not_ended:
        await ctx.service.request(game, "cancel", {"ticket_id": found["ticket_id"]})
    return answer(
        await _await_state(ctx.service, game, found["ticket_id"], not_ended, DECISION_WAIT_S)
    )


@router.post("/matchmaking/heartbeat", response_model=Heard, **for_roles("gateway"))
async def heartbeat(ctx: Context, asked: bodies.Heartbeat) -> Response:
    """Says that these players are still there, or that they have gone."""
    game = ctx.service.matched_game(asked.game)
    await ctx.service.request(game, "heartbeat", asked.model_dump(exclude={"game"}))
    return answer({"players": len(asked.player_ids)})


def _check_ticket(games: GameCatalog, game: str, ticket: records.TicketRequest) -> None:
    """Raises now if the matchmaker would refuse the ticket as malformed."""
    modes = list(games.in_force.rules[game].matched_modes)
    mode = ticket["mode"] or (modes[0] if len(modes) == 1 else None)
    if mode is None or mode not in modes:
        raise Invalid(f"mode: matches are made for {', '.join(modes)}", "mode")
    with blaming("members"):
        admitted(ticket, games.policy(game, mode), {})


async def _send_ticket(service: Service, new: records.Request, player_ids: set[str]) -> None:
    """Sends a ticket, or refuses it here for what its zone cannot know, or to spare a wait."""
    book, game, ticket_id = service.tickets, new.game, new.body["ticket_id"]
    has_zones = len(service.games.in_force.zoning.of_game[game]) > 1
    async with locking(service.deployment.store, game, player_ids if has_zones else ()):
        if has_zones:
            await book.catch_up(REQUESTS, MATCHES)
        known = book.states.get(game, ticket_id)
        if not known or records.is_id_free(known.state):
            try:
                for player_id in sorted(player_ids):
                    _require_free(service, new, player_id)
            except Invalid as error:
                return book.refuse(game, ticket_id, str(error))
        elif has_zones:
            return None
        return await service.request(game, "ticket", new.body)


def _require_free(service: Service, new: records.Request, player_id: str) -> None:
    """Raises if a player is locked out, or is waiting or playing in another zone."""
    book, zoning = service.tickets, service.games.in_force.zoning
    require_no_lockout(matches := book.matches(new.game), player_id, now_ms())
    (zone,), old = zoning.zones_of(new), book.states.waiting(new.game, player_id)
    if old and zoning.zones_of(old) != [zone]:
        raise Invalid(f"{player_id!r} is already waiting, on ticket {old.body['ticket_id']!r}")
    match, rules = matches.occupying(player_id), _rules_of(service, new.game, new.body["mode"])
    if match and zoning.zone_with(new.game, match.region) != zone and rules.one_match_at_a_time:
        raise Invalid(f"{player_id!r} is still in match {match.id}, in another zone")


def _rules_of(service: Service, game: str, mode: str | None) -> Matchmaking:
    modes = service.games.in_force.rules[game].matched_modes
    return modes.get(mode or "", next(iter(modes.values()))).matchmaking


async def _known(service: Service, game: str, ticket_id: str) -> dict[str, Any]:
    """Returns a ticket, which may be newer than all that this process has read."""
    ticket_id = checked_id("ticket_id", ticket_id)
    if not service.tickets.ticket(game, ticket_id):
        service.require_log()
        await service.tickets.catch_up(REQUESTS)
    return _state(service, game, ticket_id)


async def _await_state(
    service: Service, game: str, ticket_id: str, not_in: Container[str], wait_s: float
) -> dict[str, Any]:
    """Returns a ticket once its state is none of some, or after a wait."""

    def has_moved_on() -> bool:
        return _state(service, game, ticket_id)["state"] not in not_in

    await service.tickets.wait(game, ticket_id, has_moved_on, wait_s)
    return _state(service, game, ticket_id)


async def _poll(ctx: Context, game: str, ticket_id: str, wait_s: float) -> dict[str, Any]:
    """Waits for news of a ticket. Its players count as present for as long as the caller is."""
    service, deadline_s = ctx.service, time.monotonic() + wait_s
    while True:
        known, left_s = service.tickets.states.get(game, ticket_id), deadline_s - time.monotonic()
        if left_s <= 0 or not (known and known.request) or await ctx.is_disconnected():
            return await _await_state(service, game, ticket_id, _NO_NEWS, left_s)
        every_s = _rules_of(service, game, known.request.body["mode"]).presence_s / 3
        if _state(service, game, ticket_id)["state"] in _NO_NEWS:
            with suppress(Unavailable):
                await service.request(game, "heartbeat", {"player_ids": list(known.player_ids)})
        found = await _await_state(service, game, ticket_id, _NO_NEWS, min(every_s, left_s))
        if found["state"] not in _NO_NEWS:
            return found


async def _answer(
    service: Service, kind: records.RequestKind, ticket_id: str, asked: Any, game: str | None
) -> Response:
    game = service.matched_game(asked.game or game)
    service.require_log()
    await service.tickets.catch_up(MATCHES)
    found = await _known(service, game, ticket_id)
    open_to = ("proposed",) if kind == "accept" else _OFFERED
    known = service.tickets.states.get(game, found["ticket_id"])
    named = set(map(clean_id, getattr(asked, "player_ids", ())))
    if known and known.player_ids and (strangers := named - set(known.player_ids)):
        raise Invalid(f"player_ids: {min(strangers)!r} is not on the ticket", "player_ids")
    if found["state"] in open_to and asked.match_id in (None, found["match_id"]):
        which = {name: found[name] for name in ("ticket_id", "match_id")}
        await service.request(game, kind, asked.model_dump(exclude={"game"}) | which)
        found = await _await_state(service, game, found["ticket_id"], open_to, DECISION_WAIT_S)
    return answer(found)


def _state(service: Service, game: str, ticket_id: str) -> dict[str, Any]:
    if found := service.tickets.ticket(game, ticket_id):
        return found
    raise NotFound(f"{game} has had no ticket {ticket_id!r} in the last hour", "ticket_id")
