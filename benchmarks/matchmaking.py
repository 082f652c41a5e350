"""The matchmaker's core: a tick from bytes to bytes, passes over large pools, and waits."""

import gc
import io
import random
import time
from collections.abc import Iterator
from statistics import median

import fastavro

from ladderlog import encode_request
from ladderlog.core.matchmaking.policy import Policy
from ladderlog.core.matchmaking.simulation import World, population, simulate
from ladderlog.core.matchmaking.zone import Zone
from ladderlog.core.rules import Rules
from ladderlog.core.tokens import Keyring
from ladderlog.flows.desk import collect_garbage
from ladderlog.schemas.decisions import encode_decided
from ladderlog.schemas.matchmaking import DECISION, REQUEST, decode_request

from .measure import Figure, cost_of

GAME = "bench"
SHAPES = {"duel": 1, "5v5": 5}


def rules(mode: str) -> Rules:
    return Rules.model_validate({"modes": {mode: {"teams": 2, "team_size": SHAPES[mode]}}})


def new_zone(mode: str) -> Zone:
    zone = Zone({GAME: rules(mode)}, Keyring("secret").sign)
    zone.receive(
        decode_request(encode_request(GAME, "lease", {"server_id": "s", "capacity": 10**9}))
    )
    return zone


def figures(scale: float, runs: int) -> Iterator[Figure]:
    rng, count = random.Random(0), round(10_000 * scale)
    members = (
        [{"player_id": f"player-{at:07}", "rating": rng.gauss(1500, 300)}] for at in range(count)
    )
    values = [
        encode_request(GAME, "ticket", {"ticket_id": f"ticket-{at:09}", "members": one})
        for at, one in enumerate(members)
    ]
    gc.disable()  # as in the flow
    matches = [DECISION.decode(value) for value in tick(values)[1]]
    ours = median(tick(values)[0] for _ in range(2 * runs + 1))
    plain = median(fastavro_alone(values, matches) for _ in range(2 * runs + 1))
    yield Figure(
        f"{count:,} duel tickets, bytes to bytes",
        ours,
        "s",
        plain,
        plain / ours,
        "a third as fast",
        ours <= 3 * plain,
    )

    gc.enable()
    for mode in SHAPES:
        for tickets, limit_s in [(100_000, 0.1), (1_000_000, 0.5)]:
            cost = cost_of(one_pass, mode, round(tickets * scale), runs)
            met = cost.seconds <= limit_s and cost.peak_mb < 1000
            work = f"a pass over {round(tickets * scale):,} {mode} tickets"
            yield Figure(
                work,
                cost.seconds,
                "s",
                None,
                None,
                f"{limit_s} s, under 1000 MB",
                met,
                round(cost.peak_mb),
            )

    crowd = population(GAME, Policy(rules("5v5"), "5v5"), per_s=10, seconds=1800 * scale, seed=0)
    endings = simulate(GAME, rules("5v5"), crowd, World()).decisions
    waits = sorted(
        ticket.get("wait_s", 300)
        for one in endings
        for ticket in one.body.get("tickets", [one.body])
    )
    slow_s = waits[round(0.95 * len(waits))]
    yield Figure(
        "95th percentile of 5v5 waits, at 10 tickets a second",
        slow_s,
        "s",
        None,
        None,
        "30 s",
        slow_s < 30,
    )


def tick(values: list[bytes]) -> tuple[float, list[bytes]]:
    zone, start = new_zone("duel"), time.perf_counter()
    for request in list(map(decode_request, values, range(len(values)))):
        zone.receive(request)
    zone.matchmakers[GAME].tick(500)
    encoded = [value for one in zone.take("id", len(values), 500) for value in encode_decided(one)]
    collect_garbage()
    return time.perf_counter() - start, encoded


def fastavro_alone(values: list[bytes], matches: list[dict]) -> float:
    request, decision = (fastavro.parse_schema(one.plain_schema) for one in (REQUEST, DECISION))
    start = time.perf_counter()
    for value in values:
        fastavro.schemaless_reader(io.BytesIO(value[10:]), request)
    for match in matches:
        fastavro.schemaless_writer(io.BytesIO(), decision, match)
    return time.perf_counter() - start


def one_pass(mode: str, tickets: int, runs: int) -> float:
    """From the waiting tickets to every match that they can make, before any is seated."""
    zone = new_zone(mode)
    matchmaker = zone.matchmakers[GAME]
    queue, times = matchmaker.queues[mode], []
    for request in population(GAME, queue.policy, per_s=tickets / 20, seconds=20, seed=0):
        zone.receive(request)
        if request.offset % 25_000 == 0:  # as at each tick
            matchmaker.expire(request.time_ms)
            collect_garbage()
    for _ in range(runs + 1):
        start = time.perf_counter()
        matchmaker.expire(20_000)
        _, groups = matchmaker.find(queue, 20_000)
        times.append(time.perf_counter() - start)
    if len(groups.slots) < queue.waiting / 2:
        raise SystemExit(f"a pass matched only {len(groups.slots):,} of {queue.waiting:,} tickets")
    return median(times[1:])
