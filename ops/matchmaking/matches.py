"""Reads one match's life back from the log, and aborts a match."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ...core.errors import Invalid, NotFound, Unavailable
from ...core.match import checked_id
from ...core.matchmaking.match_states import KnownMatch, MatchStates
from ...core.matchmaking.match_views import match_view
from ...core.matchmaking.records import Decision
from ...core.times import to_text
from ...log.log import MATCHES, Log, scan
from ...runtime.deployment import Deployment
from ...runtime.requests import append_requests
from ...schemas.matchmaking import decode_decision, decode_request
from ...supervision.runner import is_running
from ..encoding import encode_request
from ..writing.actors import actor

CLOCK_SLACK_MS = 60_000
ABORT_WAIT_S = 10


class RecordedMatch(NamedTuple):
    match: KnownMatch
    decisions: list[Decision]  # that changed it


def recorded_match(log: Log, game: str, match_id: str) -> RecordedMatch | None:
    """Finds a match that was made here and is still kept. Its id tells when that was."""
    stamp = re.fullmatch(r"([0-9a-f]{11})-[0-9a-f]+", match_id)
    if not stamp or not log.describe(MATCHES):
        return None
    made_ms, states, decisions = int(stamp[1], 16), MatchStates(game), []
    start, made_by = (log.offset_at(MATCHES, 0, made_ms + way * CLOCK_SLACK_MS) for way in (-1, 1))
    for run in scan(log, MATCHES, 0, start, log.bounds(MATCHES)[1]):
        for decision in mentioning(match_id, run.values):
            is_ours = (decision.game, decision.body.get("match_id")) == (game, match_id)
            if (is_ours or decision.kind == "tick") and states.apply(decision):
                decisions.append(decision)
        match = states.get(match_id)
        if match.state in ("ended", "aborted") if match else run.end >= made_by:
            break
    return RecordedMatch(match, decisions) if (match := states.get(match_id)) else None


def making_of(log: Log, game: str, match_id: str) -> dict[str, Any] | None:
    """Tells why a match was made and what became of it. It never shows the token."""
    if not (recorded := recorded_match(log, game, match_id)):
        return None
    (match, decisions), view = recorded, match_view(recorded.match)
    made = {name: one for name, one in match.record.items() if name not in ("token", "lineup")}
    told = {
        name: view[name] for name in ("teams", "sides", "roles", "attributes", "address", "reason")
    }
    told |= {"bots": match.bots if any(match.bots) else [], "history": list(map(_step, decisions))}
    has_begun = any(one.kind == "matched" for one in decisions)
    first = {
        "state": "matched" if has_begun else match.state,
        "match_state": match.state,
        "at": to_text(decisions[0].at),
    }
    return first | made | told


def _step(decision: Decision) -> dict[str, Any]:
    body = decision.body
    event = {"matched": "live", "tick": "ended"}.get(decision.kind, decision.kind)
    joined = body["tickets"][0]["members"] if decision.kind == "refilled" else []
    players = body.get("player_ids", [one["player_id"] for one in joined])
    told = {"ticket_id": body.get("ticket_id"), "players": players, "reason": body.get("reason")}
    return {"at": to_text(decision.at), "event": event, **told}


def abort_reason(reason: str) -> str:
    return f"{reason} ({who})" if (who := actor()) else reason


def abort(deployment: Deployment, game: str, match_id: str, reason: str) -> dict[str, Any]:
    """Asks the matchmaker to call a match off, and returns the match once it has.

    If none is running it returns the match as it is. The next one to run then aborts it.
    """
    match_id, deadline_s = checked_id("match_id", match_id), time.monotonic() + ABORT_WAIT_S
    if (match := _not_ended(deployment.log, game, match_id)).state != "aborted":
        body = {"match_id": match_id, "reason": abort_reason(reason)}
        request = decode_request(encode_request(game, "abort", body))
        append_requests(deployment.log, deployment.games().zoning, [request])
    while match.state != "aborted" and is_running(deployment, "matchmake"):
        if time.monotonic() > deadline_s:
            raise Unavailable("the abort is in the log, but the matchmaker has not got to it yet")
        time.sleep(0.1)
        match = _not_ended(deployment.log, game, match_id)
    return match_view(match)


def _not_ended(log: Log, game: str, match_id: str) -> KnownMatch:
    if not (recorded := recorded_match(log, game, match_id)):
        raise NotFound(f"{game} has no match {match_id!r}, or no longer keeps it")
    if recorded.match.state == "ended":
        raise Invalid(f"match {match_id!r} has ended; to take its result out, void it")
    return recorded.match


def mentioning(text: str, values: Iterable[bytes | None]) -> Iterator[Decision]:
    for value in values:
        if value and text.encode() in value:
            with suppress(Invalid):
                yield decode_decision(value)
