"""Results from game servers."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from ...core.errors import NotFound, Unavailable
from ...core.match import Match
from ...log.log import ledger
from ...ops.outcome import standings_of, verdict_since, with_changes
from ...ops.writing.prepare import prepare
from ...sinks.pages import Rank
from .. import bodies
from ..bodies import MAX_RESULTS_BYTES, InPath
from ..errors import as_refused, problem
from ..intake import Checked, Report
from ..replies.records import Receipt, Receipts
from ..route import Context, GuardedRoute, answer, for_roles

router = APIRouter(prefix="/v1", tags=["results"], route_class=GuardedRoute)


@router.post("/matches/{match_id:path}/result", response_model=Receipt, **for_roles("server"))
async def report_result(
    ctx: Context, match_id: InPath, asked: bodies.Reported, wait: bool = False
) -> Response:
    """Records a result. With `wait`, the reply has its verdict and the players' new ranks."""
    service, game = ctx.service, ctx.service.games.named(asked.game)
    log, reader = service.deployment.log, service.reads.reader
    report = Report(ctx.caller, game, match_id, asked)

    def as_it_stands() -> tuple[int, list[Rank]]:
        match = service.results.charged(report).match
        if game not in service.games.begun:
            prepare(service.deployment, [game])
        end = log.bounds(ledger(game))[1]
        with suppress(NotFound, Unavailable):  # neither may keep the result out of the log
            return end, standings_of(reader, game, match)
        return end, []

    def outcome(match: Match) -> dict[str, Any]:
        ranks = standings_of(reader, game, match)
        state = verdict_since(log, reader, game, match, asked.ended_at is None, start)
        return {"state": state, "standings": with_changes(before, ranks)}

    service.require_log()
    start, before = await asyncio.to_thread(as_it_stands) if wait else (0, [])
    (taken,) = await service.results.take([report])
    if not isinstance(taken, Checked):
        raise taken
    receipt: dict[str, Any] = {"match_id": taken.match["match_id"], "state": "recorded"}
    if wait and await service.settle(game):
        receipt |= await asyncio.to_thread(outcome, taken.match)
    is_aborted = _is_aborted(ctx, game, taken.match)
    return answer(receipt | {"state": "aborted"} if is_aborted else receipt)


@router.post(
    "/results", response_model=Receipts, **for_roles("server", most_bytes=MAX_RESULTS_BYTES)
)
async def report_results(ctx: Context, asked: bodies.ManyReported) -> Response:
    """Records many results. One that is `refused` does not stop the others."""
    game = ctx.service.games.named(asked.game)
    ctx.service.require_log()
    reports = [Report(ctx.caller, game, one.match_id, one) for one in asked.matches]
    receipts: list[dict[str, Any]] = []
    for report, one in zip(reports, await ctx.service.results.take(reports), strict=True):
        if isinstance(one, Checked):
            state = "aborted" if _is_aborted(ctx, game, one.match) else "recorded"
            receipts.append({"match_id": one.match["match_id"], "state": state})
        else:
            error = problem(as_refused(one).code, str(one), one.field)
            receipts.append({"match_id": report.match_id, "state": "refused", "error": error})
    return answer({"receipts": receipts})


def _is_aborted(ctx: Context, game: str, match: Match) -> bool:
    """Such a result is recorded all the same, so that it counts if the match's void is reverted."""
    known = ctx.service.tickets.matches(game).get(match["match_id"])
    if not known or known.state != "aborted":
        return False
    return known.voided_after_ms is None or match["ended_at"] > known.voided_after_ms
