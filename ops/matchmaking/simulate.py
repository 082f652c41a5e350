"""Tries a game's matchmaking rules on a file of tickets, a made-up crowd, or recorded requests."""

import heapq
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import Invalid, NotFound
from ...core.ids import masked
from ...core.match import checked_mode
from ...core.matchmaking import simulation
from ...core.matchmaking.lineups import blank_lineup
from ...core.matchmaking.policy import Policy
from ...core.matchmaking.population import population
from ...core.matchmaking.records import Decision, Request, state_after, teams_of, tickets_of
from ...core.matchmaking.simulation import Blocked, World
from ...core.matchmaking.summaries import Summary
from ...core.rules import Rules
from ...flows.matchmake.lookup import StoreLookup
from ...importers.tickets import read_tickets
from ...log.bookmarks import Bookmarks
from ...log.log import REQUESTS, scan
from ...runtime.deployment import Deployment
from ...runtime.erasures import Erasures
from ...runtime.requests import decoded
from ...runtime.rulebook import Rulebook
from ...runtime.settings import read_rules
from ..audits.ranges import Bounds
from ..writing.prepare import no_rules

MAX_MADE_UP = 2_000_000  # tickets


class Crowd(NamedTuple):
    per_s: float
    seconds: float = 300
    mode: str | None = None
    seed: int = 0


class Simulation(NamedTuple):
    decisions: list[dict[str, Any]]
    lost_cancels: list[dict[str, Any]]
    summary: list[Summary]
    blocked: list[Blocked]


def simulate(
    deployment: Deployment,
    game: str,
    source: Path | Crowd | Bounds,
    rules_file: Path | None = None,
    match_s: float = 600,
    encoding: str | None = None,
) -> Simulation:
    games = read_rules(rules_file) if rules_file else deployment.filed or deployment.games().rules
    if not games:
        raise no_rules(deployment.settings)
    if game not in games or not games[game].matched_modes:
        raise NotFound(f"the rules have no game {game!r} with a mode that has `teams` or `sides`")
    rules = games[game]
    if isinstance(source, Path):
        requests = read_tickets(source, game, encoding)
        has_leases = any(one.kind == "lease" for one in requests)
        world = World(has_servers=has_leases, match_s=match_s)
    elif isinstance(source, Crowd):
        requests = _made_up_requests(game, rules, source)
        world = World()
    else:
        requests = _recorded_requests(deployment, game, source)
        world = World(has_heartbeats=True)
    decisions, summary, blocked = simulation.simulate(game, rules, requests, world)
    shown = [decision_row(one) for one in decisions if tickets_of(one)]
    if isinstance(source, Bounds):
        shown = masked(shown, Erasures(Bookmarks(deployment.log), [game]))
    lost = [{"at": one.at / 1000, **one.body} for one in decisions if one.kind == "cancel_lost"]
    return Simulation(shown, lost, summary, blocked)


def _made_up_requests(game: str, rules: Rules, crowd: Crowd) -> Iterable[Request]:
    if not (crowd.per_s > 0 and 0 < crowd.per_s * crowd.seconds <= MAX_MADE_UP):
        raise Invalid(f"the rate times the seconds should be above 0, and at most {MAX_MADE_UP:,}")
    mode = checked_mode(crowd.mode, rules.model_copy(update={"modes": rules.matched_modes}))
    return population(game, Policy(rules, mode), crowd.per_s, crowd.seconds, crowd.seed)


def _recorded_requests(deployment: Deployment, game: str, bounds: Bounds) -> Iterator[Request]:
    """Yields requests with today's ratings, and no leases: other matches would need other seats."""
    log, rulebook = deployment.log, Rulebook(deployment.log)
    lookup = StoreLookup(deployment, rulebook, deployment.games(rulebook))

    def of_partition(partition: int) -> Iterator[Request]:
        offsets = bounds.resolve(log, REQUESTS, partition)
        for run in scan(log, REQUESTS, partition, offsets.start, offsets.stop):
            found = decoded(run, partition, deployment.framing.inbound())
            lookup.add_ratings(requests := [one for one in found if one.game == game])
            yield from (one for one in requests if one.kind in ("ticket", "cancel", "heartbeat"))

    if (info := log.describe(REQUESTS)) is None:
        raise NotFound("no requests have been recorded")
    return heapq.merge(*map(of_partition, range(info.partitions)), key=attrgetter("time_ms"))


def decision_row(decision: Decision) -> dict[str, Any]:
    body, tickets = decision.body, tickets_of(decision)
    ticket_ids = [one["ticket_id"] for one in tickets]
    shown = {"at": decision.at / 1000, "state": state_after(decision), "tickets": ticket_ids}
    if decision.kind != "matched":
        return shown | {"reason": body["reason"]}
    why = {
        name: body[name] for name in body if name not in ("tickets", "token", "address", "lineup")
    }
    teams, lineup = teams_of(body), body["lineup"] or blank_lineup()
    who = {name: lineup[name] for name in ("roles", "sides", "attributes")}
    bots = lineup["bots"] or [0] * len(teams)
    return shown | {"teams": teams, **who, "bots": bots, **why, "details": tickets}
