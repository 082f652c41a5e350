"""Runs a matchmaker on a virtual clock."""

import random
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..address import GLOBAL
from ..errors import Invalid
from ..ids import clean_id
from ..ratings.odds import as_of_now
from ..ratings.row import NO_ROW
from ..rules import Rules
from .blockers import blocker
from .fleet import unlimited
from .matchmaker import TICK_MS, Matchmaker
from .outlook import kept_out_by
from .policy import Policy
from .population import population
from .records import Decision, Request
from .summaries import Arrival, Summary, arrival, summaries
from .zones import Zoning

FOR_EVER_S = 10**10
SAMPLE_EVERY_MS, SAMPLED_TICKETS = 2000, 4  # of those that wait, for what blocks them


class World(NamedTuple):
    """Says what the requests of a simulation leave unsaid."""

    has_heartbeats: bool = False  # if not, players are present unless they are said to have gone
    has_servers: bool = False  # if so, each keeps its last lease. If not, there is no limit.
    match_s: float = 600  # after which a match's seats are free again


class Blocked(NamedTuple):
    """Says how much of a mode's waiting was for one reason."""

    mode: str
    blocker: str
    ticket_s: float
    share: float


class Simulated(NamedTuple):
    decisions: list[Decision]
    summaries: list[Summary]
    blocked: list[Blocked]  # by mode, the most first


def simulate(game: str, rules: Rules, requests: Iterable[Request], world: World) -> Simulated:
    """Runs until no ticket waits. Requests come in order, and a tick takes those before it."""
    zoning, requests = Zoning({game: rules}), iter(requests)
    zones = len(zoning.zones)
    runs = [_Run(Matchmaker(game, rules, None, at, zones), world) for at in range(zones)]
    for region in () if world.has_servers else (GLOBAL, *rules.regions):
        lease = Request(game, "lease", unlimited(region, region))
        runs[zoning.zone_with(game, region).number].receive(lease)
    request, now_ms, decisions = next(requests, None), 0, list[Decision]()
    while (is_anyone_waiting := any(run.matchmaker.waiting for run in runs)) or request:
        if request and not is_anyone_waiting:
            now_ms = max(now_ms, request.time_ms)
        now_ms = (now_ms // TICK_MS + 1) * TICK_MS
        while request and request.time_ms < now_ms:
            for zone in zoning.zones_of(request):
                runs[zone.number].receive(request)
            request = next(requests, None)
        decisions += (decision for run in runs for decision in run.tick(now_ms))
    tickets = {position: its for run in runs for position, its in run.tickets.items()}
    blocked_s = sum((run.blocked_s for run in runs), Counter())
    return Simulated(decisions, summaries(decisions, tickets), _blocked(blocked_s))


def _blocked(blocked_s: Counter[tuple[str, str]]) -> list[Blocked]:
    totals = Counter[str]()
    for (mode, _), seconds in blocked_s.items():
        totals[mode] += seconds
    most_first = sorted(blocked_s.most_common(), key=lambda item: item[0][0])
    return [Blocked(*key, round(its, 1), round(its / totals[key[0]], 3)) for key, its in most_first]


def warm_up(has_conditions: bool = False) -> None:
    """Makes a few matches, so that no real tick has to wait for the kernels to compile."""
    plain = {"teams": 2, "team_size": 2, "matchmaking": {"expire_s": 1}}
    for mode in [plain, plain | {"roles": {"any": 2}}][: 1 + has_conditions]:
        rules = Rules.model_validate({"modes": {"any": mode}})
        simulate("any", rules, population("any", Policy(rules, "any"), 100, 0.4, 0), World())
        as_of_now(Policy(rules, "any").ratings, np.array([NO_ROW]), 0)


class _Run:
    """Drives the matchmaker of one zone, and plays the part of its players and its allocator."""

    def __init__(self, matchmaker: Matchmaker, world: World) -> None:
        self.matchmaker, self._world = matchmaker, world
        self.tickets: dict[int, Arrival] = {}  # by request
        self.blocked_s = Counter[tuple[str, str]]()  # by mode and blocker
        self._ends: deque[tuple[float, str]] = deque()
        self._gone, self._declining, self._rng = set[str](), set[str](), random.Random(0)
        for policy in (queue.policy for queue in self.matchmaker.queues.values()):
            if not world.has_heartbeats:
                policy.rules = policy.rules.model_copy(update={"presence_s": FOR_EVER_S})
            if not world.has_servers:
                policy.server_rules = []

    def receive(self, request: Request) -> None:
        matchmaker, body = self.matchmaker, request.body
        if request.kind == "ticket" and not self._world.has_servers:
            self._end_last_matches(request)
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

    def _end_last_matches(self, request: Request) -> None:
        """Where no server says how long a match takes, it is over once a player queues again."""
        for member in request.body["members"]:
            if match := self.matchmaker.matches.occupying(clean_id(member["player_id"])):
                self.matchmaker.lifecycle.release([match.id], request.time_ms)

    def _note(self, request: Request) -> None:
        """Notes a ticket, if it now waits. Those of its players who have gone stay gone."""
        if ticket := self.matchmaker.waiting.get(clean_id(request.body["ticket_id"])):
            self.tickets[request.position] = arrival(
                ticket, self.matchmaker.queues[ticket.mode].policy
            )
            gone = {"player_ids": self._gone & set(ticket.player_ids), "present": False}
            self.matchmaker.receive(Request(request.game, "heartbeat", gone))
            if request.body.get("declines"):
                self._declining.add(ticket.id)

    def tick(self, now_ms: int) -> Iterator[Decision]:
        matchmaker, outbox = self.matchmaker, self.matchmaker.outbox
        matchmaker.tickets.rated_until_ms = now_ms
        while self._ends and self._ends[0][0] <= now_ms:
            matchmaker.lifecycle.release([self._ends.popleft()[1]], now_ms)
        matchmaker.tickets.rate_anew(now_ms, lambda _: None)
        matchmaker.tick(now_ms)
        for decision in outbox.decided:  # which grows with the answers
            yield decision._replace(at=now_ms)
            self._answer(decision, now_ms)
        for done in (outbox.decided, outbox.repeats, outbox.released):
            done.clear()
        self._sample_blockers(now_ms)

    def _answer(self, decision: Decision, now_ms: int) -> None:
        lifecycle, match_id = self.matchmaker.lifecycle, decision.body.get("match_id", "")
        if not (match := self.matchmaker.matches.get(match_id)):
            return
        if decision.kind == "matched":
            self._ends.append((now_ms + 1000 * self._world.match_s, match.id))
        elif decision.kind == "allocating":
            lifecycle.assign(match, "allocated", None, now_ms)
        elif decision.kind == "proposed" and (declining := self._declining & {*match.ticket_ids}):
            lifecycle.decline(match, min(declining), [], now_ms)
        elif decision.kind == "proposed":
            for ticket_id in match.ticket_ids:
                lifecycle.accept(match, ticket_id, now_ms)

    def _sample_blockers(self, now_ms: int) -> None:
        """Asks what blocks a few of the waiting tickets, and counts that for them all."""
        for mode, queue in self.matchmaker.queues.items():
            every_ms = SAMPLE_EVERY_MS * (1 if queue.policy.has_conditions else 5)
            if queue.waiting and now_ms % every_ms == TICK_MS:
                pool, slots = self.matchmaker.pool(queue, now_ms), np.flatnonzero(queue["is_live"])
                drawn = self._rng.sample(range(len(slots)), min(len(slots), SAMPLED_TICKETS))
                for slot in slots[drawn].tolist():
                    found = kept_out_by(self.matchmaker, pool, queue.tickets[slot], now_ms)
                    if found := found or blocker(queue, pool, slot, now_ms):
                        seconds: Any = every_ms / 1000 * len(slots) / len(drawn)
                        self.blocked_s[mode, found.name] += seconds
