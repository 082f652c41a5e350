"""Results from game servers."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from ...core.errors import Invalid, NotFound, Unavailable
from ...core.ids import BOT
from ...core.match import BadMatch, Match, checked, players_of
from ...core.tokens import with_claims
from ...log.log import ledger
from ...ops.encoding import encode_result
from ...ops.outcome import standings_of, verdict_since, with_changes
from ...ops.writing.prepare import prepare
from ...runtime.clock import now_ms
from ...schemas.records import RESULT
from ...sinks.pages import Rank
from .. import bodies, replies
from ..bodies import InPath
from ..errors import Refused
from ..rate_limits import Cost
from ..route import Context, GuardedRoute, answer, for_roles

router = APIRouter(prefix="/v1/matches", tags=["results"], route_class=GuardedRoute)


@router.post("/{match_id:path}/result", response_model=replies.Receipt, **for_roles("server"))
async def report(
    ctx: Context, match_id: InPath, asked: bodies.Reported, wait: bool = False
) -> Response:
    """Answers once the result is in the log. With `wait`, once its new ranks can be read."""
    service = ctx.service
    deployment = service.deployment
    game = service.games.named(asked.game)
    value, match = _encode(ctx, game, match_id, asked)
    player_ids = [who for who in sorted(players_of(match)) if not who.startswith(BOT)]
    await service.rate_limits.spend(Cost("results", game, player_ids, "results", match["match_id"]))
    receipt: dict[str, Any] = {"match_id": match["match_id"], "state": "recorded"}

    def as_it_stands() -> tuple[int, list[Rank]]:
        if game not in service.games.begun:
            prepare(deployment, [game])
        end = deployment.log.bounds(ledger(game))[1]
        with suppress(NotFound, Unavailable):  # neither may keep the result out of the log
            return end, standings_of(service.reads.reader, game, match)
        return end, []

    def outcome() -> dict[str, Any]:
        ranks = standings_of(service.reads.reader, game, match)
        state = verdict_since(deployment.log, service.reads.reader, game, match["match_id"], start)
        return {"state": state, "standings": with_changes(before, ranks)}

    service.require_log()
    start, before = await asyncio.to_thread(as_it_stands) if wait else (0, [])
    await service.report(match["match_id"], value)
    if wait and await service.settle(game):
        receipt |= await asyncio.to_thread(outcome)
    return answer(receipt | {"state": "aborted"} if _is_aborted(ctx, game, match) else receipt)


def _is_aborted(ctx: Context, game: str, match: Match) -> bool:
    """Such a result is recorded all the same, so that it counts if the match's void is reverted."""
    known = ctx.service.tickets.matches(game).get(match["match_id"])
    if not known or known.state != "aborted":
        return False
    return known.voided_after_ms is None or match["ended_at"] > known.voided_after_ms


def _encode(ctx: Context, game: str, match_id: str, asked: bodies.Reported) -> tuple[bytes, Match]:
    """Returns a result's bytes, and its match. Raises where `validate` would reject it."""
    timeline = ctx.service.games.timelines[game]
    claims, needs_token = None, timeline.latest.needs_token(asked.mode)
    fields = asked.model_dump(exclude={"game", "results", "match_token"}, exclude_none=True)
    fields |= {"match_id": match_id, "is_time_assumed": asked.ended_at is None}
    fields.setdefault("ended_at", max(now_ms(), asked.started_at or 0))
    fields["participants"] = [one.model_dump(exclude_none=True) for one in asked.results]
    try:
        if needs_token:
            claims = ctx.service.deployment.keyring.open(asked.match_token or "")
            ctx.caller.require_server(claims.server_id, "match_token")
            fields |= {"token": asked.match_token, "server_id": claims.server_id}
        value = encode_result(game, fields)
        match = RESULT.decode(value)["match"]
        if claims:
            match = with_claims(claims, game, claims.server_id, match, timeline.latest)
        return value, checked(match, timeline.at(match["ended_at"]))
    except BadMatch as error:
        field = error.field if error.seat is None else f"results.{error.seat}.{error.field}"
        raise Invalid(f"{field}: {error.problem}", field) from None
    except Invalid as error:
        if not needs_token:
            raise
        problem = str(error) if asked.match_token else "token: there is none"
        raise Refused(403, "bad_token", problem, "match_token") from None
