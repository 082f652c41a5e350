"""The matchmaker's core: a tick from bytes to bytes, passes over large pools, and waits."""

import gc
import io
import random
import time
from collections.abc import Iterator
from statistics import median

import fastavro

from ladderlog import encode_request
from ladderlog.core.matchmaking.matchmaker import Matchmaker
from ladderlog.core.matchmaking.policy import Policy
from ladderlog.core.matchmaking.population import population
from ladderlog.core.matchmaking.records import Request, tickets_of
from ladderlog.core.matchmaking.simulation import World, simulate
from ladderlog.core.rules import Rules
from ladderlog.core.tokens import Keyring
from ladderlog.runtime.garbage import collect_young
from ladderlog.schemas.matchmaking import DECISION, REQUEST, decode_request, encode_decision

from .measure import Figure, at_most, cost_of, no_slower
from .season import GAME

RULED = "5v5 with roles and three rules"
_RULES = [{"same": "build"}, {"share": "maps"}, {"within": 10, "of": "level"}]
_ROLES = {"tank": 1, "support": 2, "damage": 2}
MODES = {
    "duel": {"teams": 2},
    "5v5": {"teams": 2, "team_size": 5},
    RULED: {"teams": 2, "roles": _ROLES, "matchmaking": {"rules": _RULES}},
}
MAPS = [f"map{number}" for number in range(8)]


def rules(mode: str) -> Rules:
    return Rules.model_validate({"modes": {mode: MODES[mode]}})


def with_attributes(crowd: Iterator[Request]) -> Iterator[Request]:
    """Gives each party one of three builds, three to eight of the maps, and a level up to 50."""
    rng = random.Random(0)
    for request in crowd:
        build, level = rng.choices(["1.3", "1.4", "1.5"], [1, 2, 7])[0], rng.uniform(1, 47)
        shared = {"build": build, "maps": rng.sample(MAPS, rng.randint(3, 8))}
        for member in request.body["members"]:
            member["attributes"] = shared | {"level": float(round(level + rng.uniform(0, 3)))}
        yield request


def new_matchmaker(mode: str) -> Matchmaker:
    matchmaker = Matchmaker(GAME, rules(mode), Keyring("secret").sign)
    lease = encode_request(GAME, "lease", {"server_id": "s", "capacity": 10**9})
    matchmaker.receive(decode_request(lease))
    return matchmaker


def figures(scale: float, runs: int) -> Iterator[Figure]:
    yield tick_figure(round(10_000 * scale), 2 * runs + 1)
    plain_s = {}
    for mode in ("duel", "5v5"):
        for count, limit_s in [(round(100_000 * scale), 0.1), (round(1_000_000 * scale), 0.5)]:
            cost = cost_of(one_pass, mode, count, runs)
            work = f"a pass over {count:,} {mode} tickets"
            plain_s.setdefault(mode, cost.seconds)
            yield at_most(work, cost.seconds, "s", limit_s)
            yield at_most(f"{work}: memory", cost.peak_mb, "MB", 1000)
    count = round(100_000 * scale)
    work = f"a pass over {count:,} tickets of {RULED}, beside one without"
    ruled = at_most(work, cost_of(one_pass, RULED, count, runs).seconds, "s", 0.5)
    yield ruled._replace(baseline=plain_s["5v5"])
    yield wait_figure(1800 * scale)


def tick_figure(count: int, runs: int) -> Figure:
    rng = random.Random(0)
    members = ({"player_id": f"player-{at}", "rating": rng.gauss(1500, 300)} for at in range(count))
    tickets = ({"ticket_id": f"ticket-{at}", "members": [one]} for at, one in enumerate(members))
    values = [encode_request(GAME, "ticket", one) for one in tickets]
    gc.disable()  # as in the flow
    matches = [DECISION.decode(value) for value in tick(values)[1]]
    ours = median(tick(values)[0] for _ in range(runs))
    plain = median(fastavro_alone(values, matches) for _ in range(runs))
    gc.enable()
    return no_slower(f"{count:,} duel tickets, bytes to bytes", ours, "s", plain, 3)


def wait_figure(seconds: float) -> Figure:
    crowd = population(GAME, Policy(rules("5v5"), "5v5"), per_s=10, seconds=seconds, seed=0)
    decisions = simulate(GAME, rules("5v5"), crowd, World()).decisions
    waits_s = sorted(one.get("wait_s", 300) for each in decisions for one in tickets_of(each))
    slow_s = waits_s[round(0.95 * len(waits_s))]
    return at_most("95th percentile of 5v5 waits, at 10 tickets a second", slow_s, "s", 30)


def tick(values: list[bytes]) -> tuple[float, list[bytes]]:
    matchmaker, encoded, start = new_matchmaker("duel"), [], time.perf_counter()
    matchmaker.outbox.decide = lambda decision: encoded.append(encode_decision(decision))
    for request in list(map(decode_request, values, range(len(values)))):
        matchmaker.receive(request)
    matchmaker.tick(500)
    collect_young()
    return time.perf_counter() - start, encoded


def fastavro_alone(values: list[bytes], matches: list[dict]) -> float:
    request, decision = (fastavro.parse_schema(one.plain_schema) for one in (REQUEST, DECISION))
    start = time.perf_counter()
    for value in values:
        fastavro.schemaless_reader(io.BytesIO(value[10:]), request)
    for match in matches:
        fastavro.schemaless_writer(io.BytesIO(), decision, match)
    return time.perf_counter() - start


def one_pass(mode: str, count: int, runs: int) -> float:
    """From the waiting tickets to every match that they can make, before any is seated."""
    matchmaker = new_matchmaker(mode)
    queue, times = matchmaker.queues[mode], []
    crowd = population(GAME, queue.policy, per_s=count / 20, seconds=20, seed=0)
    for request in with_attributes(crowd) if mode == RULED else crowd:
        matchmaker.receive(request)
        if request.position % 25_000 == 0:  # as at each tick
            matchmaker.expire(request.time_ms)
            collect_young()
    for _ in range(runs + 1):
        start = time.perf_counter()
        matchmaker.expire(20_000)
        _, groups = matchmaker.find(queue, 20_000)
        times.append(time.perf_counter() - start)
    if len(groups.slots) < queue.waiting / 2:
        raise SystemExit(f"a pass matched only {len(groups.slots):,} of {queue.waiting:,} tickets")
    return median(times[1:])
