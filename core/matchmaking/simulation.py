"""Runs a matchmaker on a virtual clock, and sums up how it did."""

import random
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ..address import GLOBAL
from ..errors import Invalid
from ..ids import clean_id
from ..ratings.odds import as_of_now
from ..ratings.row import NO_ROW
from ..rules import Rules
from .fleet import MAX_LEASE_S
from .matchmaker import TICK_MS, Matchmaker
from .policy import Policy
from .records import Decision, Member, Request, ServerLease, TicketRequest, tickets_of
from .zones import Zoning

SKILLS = ("lowest fifth", "low", "middle", "high", "highest fifth")
FOR_EVER_S = 10**10


class World(NamedTuple):
    """Says what the requests of a simulation leave unsaid."""

    has_heartbeats: bool = False  # if not, players are present unless they are said to have gone
    has_servers: bool = False  # if so, each keeps its last lease. If not, there is no limit.
    match_s: float = 600  # after which a match's seats are free again


class Summary(NamedTuple):
    group: str
    tickets: int
    matched: int
    expired: int
    median_wait_s: float | None
    p95_wait_s: float | None
    mean_spread: float | None
    mean_team_gap: float | None


class Simulated(NamedTuple):
    decisions: list[Decision]
    summaries: list[Summary]


def simulate(game: str, rules: Rules, requests: Iterable[Request], world: World) -> Simulated:
    """Runs until no ticket waits. Requests come in order, and a tick takes those before it."""
    zoning, requests = Zoning({game: rules}), iter(requests)
    zones = len(zoning.zones)
    runs = [_Run(Matchmaker(game, rules, None, at, zones), world) for at in range(zones)]
    for region in () if world.has_servers else (GLOBAL, *rules.regions):
        lease = Request(game, "lease", _unlimited(region))
        runs[zoning.zone_with(game, region).number].receive(lease)
    request, now_ms, decisions = next(requests, None), 0, list[Decision]()
    while (is_anyone_waiting := any(run.matchmaker.tickets for run in runs)) or request:
        if request and not is_anyone_waiting:
            now_ms = max(now_ms, request.time_ms)
        now_ms = (now_ms // TICK_MS + 1) * TICK_MS
        while request and request.time_ms < now_ms:
            for zone in zoning.zones_of(request):
                runs[zone.number].receive(request)
            request = next(requests, None)
        decisions += (decision for run in runs for decision in run.tick(now_ms))
    tickets = {position: its for run in runs for position, its in run.tickets.items()}
    return Simulated(decisions, _summaries(decisions, tickets))


def warm_up() -> None:
    """Makes a few matches, so that no real tick has to wait for the kernels to compile."""
    rules = Rules.model_validate(
        {"modes": {"any": {"teams": 2, "team_size": 2, "matchmaking": {"expire_s": 1}}}}
    )
    simulate("any", rules, population("any", Policy(rules, "any"), 100, 0.4, 0), World())
    as_of_now(Policy(rules, "any").ratings, np.array([NO_ROW]), 0)


class _Run:
    """Drives the matchmaker of one zone."""

    def __init__(self, matchmaker: Matchmaker, world: World) -> None:
        self.matchmaker, self._world = matchmaker, world
        self.tickets: dict[int, tuple[str, int, float]] = {}  # mode, size and rating, by request
        self._ends: deque[tuple[float, str]] = deque()
        self._gone: set[str] = set()
        if not world.has_heartbeats:
            for policy in (queue.policy for queue in self.matchmaker.queues.values()):
                policy.rules = policy.rules.model_copy(update={"presence_s": FOR_EVER_S})

    def receive(self, request: Request) -> None:
        matchmaker, body = self.matchmaker, request.body
        try:
            matchmaker.receive(request)
        except Invalid as error:
            if self._world.has_heartbeats:  # it was recorded, and went to rejects
                return
            raise Invalid(f"line {request.position}: {error}") from None
        if request.kind == "lease":
            body["seconds"] = FOR_EVER_S
        elif request.kind == "ticket":
            self._note(request)
        elif request.kind == "heartbeat" and "is_lasting" in body:
            if body["present"]:
                self._gone.difference_update(body["player_ids"])
            else:
                self._gone.update(body["player_ids"])

    def _note(self, request: Request) -> None:
        """Notes a ticket, if it now waits. Those of its players who have gone stay gone."""
        if ticket := self.matchmaker.tickets.get(clean_id(request.body["ticket_id"])):
            policy = self.matchmaker.queues[ticket.mode].policy
            rating = policy.party_rating([one.rating for one in ticket.players])
            self.tickets[request.position] = ticket.mode, len(ticket.players), rating
            gone = {"player_ids": self._gone & set(ticket.player_ids), "present": False}
            self.matchmaker.receive(Request(request.game, "heartbeat", gone))

    def tick(self, now_ms: int) -> Iterator[Decision]:
        matchmaker = self.matchmaker
        while self._ends and self._ends[0][0] <= now_ms:
            matchmaker.fleet.release(self._ends.popleft()[1])
        matchmaker.tick(now_ms)
        for decision in matchmaker.decided:
            yield decision._replace(at=now_ms)
            if decision.kind == "matched":
                self._ends.append((now_ms + 1000 * self._world.match_s, decision.body["match_id"]))
        matchmaker.decided.clear()


def population(
    game: str, policy: Policy, per_s: float, seconds: float, seed: int
) -> Iterator[Request]:
    """Yields tickets at random times. Skill is normal, with a deviation like 300 Elo points.

    Where teams have room, 60% come alone, and each larger party is half as common. All set `fill`.
    """
    rng, time_s, sizes = random.Random(seed), 0.0, range(1, policy.team_size + 1)
    weights = [3 if size == 1 else 2 ** (2 - size) for size in sizes]
    for number in count():
        if (time_s := time_s + rng.expovariate(per_s)) >= seconds:
            return
        skill = rng.gauss(policy.ratings.value, 300 * policy.scale)
        members = [
            Member(
                player_id=f"p{number}.{seat}",
                rating=rng.gauss(skill, 50 * policy.scale),
                uncertainty=None,
                pings={},
                blocked=[],
            )
            for seat in range(rng.choices(sizes, weights)[0])
        ]
        region = rng.choice(policy.regions[1:] or policy.regions)
        ticket = TicketRequest(
            ticket_id=f"t{number}",
            mode=policy.mode,
            region=region,
            party_id=None,
            fill=True,
            members=members,
        )
        yield Request(game, "ticket", ticket, number, int(time_s * 1000))


def _unlimited(region: str) -> ServerLease:
    limits: Any = {"capacity": 2**62, "load": 0, "healthy": True, "seconds": MAX_LEASE_S}
    return ServerLease(server_id=region, address=None, region=region, modes=[], **limits)


def _summaries(
    decisions: list[Decision], tickets: dict[int, tuple[str, int, float]]
) -> list[Summary]:
    """Sums up each mode: all its tickets, those of each party size, and each fifth by skill."""
    ratings, groups = defaultdict(list), defaultdict(list)
    for mode, _, rating in tickets.values():
        ratings[mode].append(rating)
    cuts = {mode: np.percentile(some, [20, 40, 60, 80]) for mode, some in ratings.items()}
    for decision in decisions:
        for ticket in tickets_of(decision):
            if ticket["request"] in tickets:
                mode, size, rating = tickets[ticket["request"]]
                fifth = int(np.searchsorted(cuts[mode], rating))
                for key in [
                    (0, 0, "all"),
                    (1, size, f"parties of {size}"),
                    (2, fifth, f"skill: {SKILLS[fifth]}"),
                ]:
                    groups[mode, *key].append((ticket, decision.body))
    return [_summary(f"{key[0]}, {key[-1]}", groups[key]) for key in sorted(groups)]


def _summary(group: str, endings: list[tuple[Any, Any]]) -> Summary:
    matched = ((one, match) for one, match in endings if "wait_s" in one)
    rows = np.array([(one["wait_s"], match["spread"], match["team_gap"]) for one, match in matched])
    expired = sum(ticket.get("state") == "expired" for ticket, _ in endings)
    if not len(rows):
        return Summary(group, len(endings), 0, expired, None, None, None, None)
    figures = [*np.percentile(rows[:, 0], [50, 95]), *rows[:, 1:].mean(axis=0)]
    return Summary(group, len(endings), len(rows), expired, *np.round(figures, 2).tolist())
