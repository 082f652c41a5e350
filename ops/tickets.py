"""What became of tickets, and how the queues stand."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Any

from ..core.audit.cases import masked
from ..core.errors import Invalid, NotFound, Unavailable
from ..core.match import checked_id
from ..core.matchmaking.matches import one_by_one
from ..core.matchmaking.outlook import waiting
from ..core.matchmaking.records import Decision, teams_of, tickets_of
from ..core.times import to_text
from ..flows.deployment import Deployment, now_ms
from ..flows.desk import Desk
from ..flows.runner import is_running
from ..log.log import FORECASTS, MATCHES, REQUESTS, backwards, scan
from ..schemas.matchmaking import OUTLOOK, decode_decision
from .prepare import current_ladder

CLOCK_SLACK_MS = 60_000


def explain_ticket(deployment: Deployment, game: str, ticket_id: str) -> dict[str, Any]:
    """Why it got its match, how it ended without one, or why it still waits."""
    ticket_id = checked_id("ticket", ticket_id)
    if game in deployment.matched_games and deployment.log.describe(REQUESTS):
        desk = Desk(deployment, is_read_only=True)
        for records in scan(
            deployment.log, REQUESTS, 0, desk.read, deployment.log.bounds(REQUESTS)[1]
        ):
            desk.receive(records)
        matchmaker, time_ms = desk.zone.matchmakers[game], max(now_ms(), desk.time_ms)
        if ticket_id in matchmaker.tickets:
            matchmaker.fleet.expire(time_ms)
            found = waiting(matchmaker, ticket_id, time_ms)
            with suppress(Unavailable):
                if not is_running(deployment, "matchmake"):
                    found = found._replace(
                        reason=f"no matchmaker is running. Besides: {found.reason}"
                    )
            return {"ticket_id": ticket_id, "state": "waiting", **found._asdict()}
        unread = list(one_by_one(matchmaker.decided))[::-1]
    else:
        unread = []
    values = (value for _, value in backwards(deployment.log, MATCHES))
    for decision in chain(_mentioning(ticket_id, values), unread):
        if decision.game == game and any(
            one["ticket_id"] == ticket_id for one in tickets_of(decision)
        ):
            erased = (
                current_ladder(deployment, game).docket.erased
                if decision.kind == "matched"
                else set()
            )
            return masked({"ticket_id": ticket_id, **story(decision)}, erased)
    raise NotFound(f"{game} has no ticket {ticket_id!r}, or no longer keeps it")


def making_of(deployment: Deployment, game: str, match_id: str) -> dict[str, Any] | None:
    """Why a match was made, if it was made here and is still kept. Its id tells when."""
    log, stamp = deployment.log, re.fullmatch(r"([0-9a-f]{11})-[0-9a-f]+", match_id)
    if stamp and log.describe(MATCHES):
        start, end = (
            log.offset_at(MATCHES, 0, int(stamp[1], 16) + by)
            for by in (-CLOCK_SLACK_MS, CLOCK_SLACK_MS)
        )
        values = (value for run in scan(log, MATCHES, 0, start, end) for value in run.values)
        for decision in _mentioning(match_id, values):
            if (decision.game, decision.body.get("match_id")) == (game, match_id):
                return story(decision)
    return None


def story(decision: Decision) -> dict[str, Any]:
    """Without the token, which is for the server alone."""
    shown = {
        name: value for name, value in decision.body.items() if name not in ("token", "request")
    }
    teams = {"teams": teams_of(decision.body)} if decision.kind == "matched" else {}
    return {"state": "matched", "at": to_text(decision.at), **shown, **teams}


def follow_decisions(
    deployment: Deployment, start: int | None, idle_s: float | None
) -> Iterator[tuple[int, Decision]]:
    log = deployment.log
    log.ensure(MATCHES)
    start = log.bounds(MATCHES)[0] if start is None else start
    with closing(log.reader(MATCHES, 0, start)) as reader:
        heard_ms = now_ms()
        while (
            idle_s is None or start < log.bounds(MATCHES)[1] or now_ms() - heard_ms < 1000 * idle_s
        ):
            records = reader.read(10_000, wait_s=0.1)
            start = records.end
            for offset, decision in zip(
                records.offsets, map(decode_decision, records.values), strict=True
            ):
                if decision.kind != "tick":
                    yield offset, decision
                    heard_ms = now_ms()


def queues(deployment: Deployment, game: str) -> dict[str, Any]:
    """The matchmaker's latest outlook."""
    for _, value in backwards(deployment.log, FORECASTS):
        if (found := OUTLOOK.decode(value))["game"] == game:
            return found | {"at": to_text(found["at"])}
    raise NotFound(f"no matchmaker has run for a game named {game!r}")


def _mentioning(text: str, values: Iterable[bytes | None]) -> Iterator[Decision]:
    for value in values:
        if value and text.encode() in value:
            with suppress(Invalid):
                yield decode_decision(value)
