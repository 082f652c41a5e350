"""What became of tickets, and how the queues stand."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Any

from ...core.audit.cases import masked
from ...core.errors import Invalid, NotFound, Unavailable
from ...core.match import checked_id
from ...core.matchmaking.matches import one_by_one
from ...core.matchmaking.matchmaker import Matchmaker
from ...core.matchmaking.outlook import waiting
from ...core.matchmaking.records import Decision, teams_of, tickets_of
from ...core.times import to_text
from ...flows.matchmake.operator import Operator
from ...log.bookmarks import Bookmarks
from ...log.log import FORECASTS, MATCHES, REQUESTS, backwards, scan
from ...runtime.deployment import Deployment, now_ms
from ...runtime.fold import current_ladder
from ...schemas.matchmaking import OUTLOOK, decode_decision
from ...supervision.runner import is_running
from ..moderation.erasures import Erasures

CLOCK_SLACK_MS = 60_000


def explain_ticket(deployment: Deployment, game: str, ticket_id: str) -> dict[str, Any]:
    """Why it got its match, how it ended without one, or why it still waits."""
    ticket_id = checked_id("ticket_id", ticket_id)
    log = deployment.log
    unwritten: list[Decision] = []  # what the matchmaker will decide, once it has read that far
    if game in deployment.matched_games and log.describe(REQUESTS):
        operator = Operator(deployment, is_read_only=True)
        for run in scan(log, REQUESTS, 0, operator.read, log.bounds(REQUESTS)[1]):
            operator.receive(run)
        matchmaker = operator.zone.matchmakers[game]
        if ticket_id in matchmaker.tickets:
            return _why_waiting(deployment, matchmaker, ticket_id, max(now_ms(), operator.time_ms))
        unwritten = list(one_by_one(matchmaker.decided))[::-1]
    values = (value for _, value in backwards(log, MATCHES))
    for decision in chain(_mentioning(ticket_id, values), unwritten):
        ticket_ids = [one["ticket_id"] for one in tickets_of(decision)]
        if decision.game == game and ticket_id in ticket_ids:
            return {"ticket_id": ticket_id} | _masked_story(deployment, decision)
    raise NotFound(f"{game} has no ticket {ticket_id!r}, or no longer keeps it")


def _why_waiting(
    deployment: Deployment, matchmaker: Matchmaker, ticket_id: str, time_ms: int
) -> dict[str, Any]:
    matchmaker.fleet.expire(time_ms)
    found = waiting(matchmaker, ticket_id, time_ms)._asdict()
    with suppress(Unavailable):
        if not is_running(deployment, "matchmake"):
            found["reason"] = f"no matchmaker is running. Besides: {found['reason']}"
    return {"ticket_id": ticket_id, "state": "waiting", **found}


def _masked_story(deployment: Deployment, decision: Decision) -> dict[str, Any]:
    if decision.kind == "matched":
        return masked(_story(decision), current_ladder(deployment, decision.game).moderation.erased)
    return Erasures(Bookmarks(deployment.log), [decision.game]).masked(_story(decision))


def making_of(deployment: Deployment, game: str, match_id: str) -> dict[str, Any] | None:
    """Why a match was made, if it was made here and is still kept. Its id tells when."""
    log = deployment.log
    stamp = re.fullmatch(r"([0-9a-f]{11})-[0-9a-f]+", match_id)
    if not stamp or not log.describe(MATCHES):
        return None
    made_ms = int(stamp[1], 16)
    start = log.offset_at(MATCHES, 0, made_ms - CLOCK_SLACK_MS)
    end = log.offset_at(MATCHES, 0, made_ms + CLOCK_SLACK_MS)
    values = (value for run in scan(log, MATCHES, 0, start, end) for value in run.values)
    for decision in _mentioning(match_id, values):
        if decision.game == game and decision.body.get("match_id") == match_id:
            return _story(decision)
    return None


def _story(decision: Decision) -> dict[str, Any]:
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
    idle_ms = math.inf if idle_s is None else 1000 * idle_s
    with closing(log.reader(MATCHES, 0, start)) as reader:
        heard_ms = now_ms()
        while now_ms() - heard_ms < idle_ms or start < log.bounds(MATCHES)[1]:
            run = reader.read(10_000, wait_s=0.1)
            start = run.end
            for offset, value in zip(run.offsets, run.values, strict=True):
                decision = decode_decision(value)
                if decision.kind != "tick":
                    yield offset, decision
                    heard_ms = now_ms()


def queues(deployment: Deployment, game: str) -> dict[str, Any]:
    """The matchmaker's latest outlook."""
    for _, value in backwards(deployment.log, FORECASTS):
        found = OUTLOOK.decode(value)
        if found["game"] == game:
            return found | {"at": to_text(found["at"])}
    raise NotFound(f"no matchmaker has run for a game named {game!r}")


def _mentioning(text: str, values: Iterable[bytes | None]) -> Iterator[Decision]:
    for value in values:
        if value and text.encode() in value:
            with suppress(Invalid):
                yield decode_decision(value)
