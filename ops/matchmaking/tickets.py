"""Reports what became of tickets, and how the queues stand."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import Any

from ...core.errors import Invalid, NotFound, Unavailable
from ...core.ids import masked
from ...core.match import checked_id
from ...core.matchmaking.outlook import waiting
from ...core.matchmaking.records import Decision, state_after, teams_of, tickets_of
from ...core.matchmaking.zones import Zoning
from ...core.times import to_text
from ...flows.matchmake.lookup import StoreLookup
from ...flows.matchmake.router import by_zone, decode
from ...flows.matchmake.zone_state import ZoneState
from ...log.bookmarks import Bookmarks
from ...log.guard import Guard
from ...log.log import FORECASTS, MATCHES, REQUESTS, Log, PartitionRange, backwards, scan
from ...log.source import batches
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.erasures import Erasures
from ...runtime.inputs import inputs
from ...runtime.worker import Worker
from ...schemas.matchmaking import OUTLOOK, decode_decision
from ...supervision.runner import is_running

CLOCK_SLACK_MS = 60_000


def explain_ticket(deployment: Deployment, game: str, ticket_id: str) -> dict[str, Any]:
    """Tells why a ticket got its match, how it ended without one, or why it still waits."""
    ticket_id, log = checked_id("ticket_id", ticket_id), deployment.log
    unwritten: list[Decision] = []  # what a matchmaker will decide, once it has read that far
    for state in _zones_now(deployment, game):
        if ticket_id in state.matchmaker.tickets:
            return _why_waiting(deployment, state, ticket_id)
        unwritten += state.matchmaker.decided[::-1]
    values = (value for _, value in backwards(log, MATCHES))
    for decision in chain(_mentioning(ticket_id, values), unwritten):
        ticket_ids = (one["ticket_id"] for one in tickets_of(decision))
        if decision.game == game and ticket_id in ticket_ids:
            story = masked(_story(decision), Erasures(Bookmarks(log), [game]))
            return {"ticket_id": ticket_id} | story
    raise NotFound(f"{game} has no ticket {ticket_id!r}, or no longer keeps it")


def _zones_now(deployment: Deployment, game: str) -> Iterator[ZoneState]:
    """Yields a private copy of each zone of a game, fed with every request so far."""
    worker, partitions = Worker(deployment, Guard()), inputs(deployment.log, [REQUESTS])
    for zone in worker.games.zoning.of_game.get(game, ()) if partitions else ():
        state = ZoneState(worker, zone, StoreLookup(deployment, worker.rulebook, worker.games))
        for one in partitions:
            what = PartitionRange(REQUESTS, one.partition, state.read[one.partition], one.end)
            for batch in batches(worker.log, what):
                for key, _, item in by_zone(worker.games.zoning, decode(deployment.framing, batch)):
                    if key == zone.id:
                        state.receive(item)
        state.flush()
        yield state


def _why_waiting(deployment: Deployment, state: ZoneState, ticket_id: str) -> dict[str, Any]:
    matchmaker, time_ms = state.matchmaker, max(now_ms(), state.time_ms)
    matchmaker.fleet.expire(time_ms)
    found = waiting(matchmaker, ticket_id, time_ms)._asdict()
    with suppress(Unavailable):
        if not is_running(deployment, "matchmake"):
            found["reason"] = f"no matchmaker is running. Besides: {found['reason']}"
    return {"ticket_id": ticket_id, "state": "waiting", **found}


def making_of(log: Log, game: str, match_id: str) -> dict[str, Any] | None:
    """Tells why a match was made, if it was made here and is still kept. Its id tells when."""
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
    """Returns a decision without its token, which is for the server alone."""
    shown = {name: one for name, one in decision.body.items() if name not in ("token", "request")}
    teams = {"teams": teams_of(decision.body)} if decision.kind == "matched" else {}
    return {"state": state_after(decision), "at": to_text(decision.at), **shown, **teams}


def follow_decisions(
    log: Log, start: int | None, idle_s: float | None
) -> Iterator[tuple[int, Decision]]:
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


def queues(log: Log, zoning: Zoning, game: str) -> dict[str, Any]:
    """Returns the latest outlook of a game: the queues and servers of all its zones."""
    keys, found = {zone.key for zone in zoning.of_game.get(game, ())} or {game.encode()}, {}
    for key, value in backwards(log, FORECASTS):
        if key in keys and found.setdefault(key, value) and len(found) == len(keys):
            break
    if not (outlooks := [OUTLOOK.decode(found[key]) for key in sorted(found)]):
        raise NotFound(f"no matchmaker has run for a game named {game!r}")
    lists = {name: [row for one in outlooks for row in one[name]] for name in ("queues", "servers")}
    return outlooks[0] | lists | {"at": to_text(min(one["at"] for one in outlooks))}


def _mentioning(text: str, values: Iterable[bytes | None]) -> Iterator[Decision]:
    for value in values:
        if value and text.encode() in value:
            with suppress(Invalid):
                yield decode_decision(value)
