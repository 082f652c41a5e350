"""Tickets through the running matchmaker, beside a loop that consumes, decodes and produces."""

import random
import struct
import time
from collections.abc import Iterator
from statistics import median

from ladderlog import encode_request
from ladderlog.log.log import MATCHES, REQUESTS, Record, scan
from ladderlog.schemas.matchmaking import DECISION

from . import baseline
from .measure import Figure, beside, cost_of, sizes
from .running import running
from .season import GAME, Season, deployed

TICKETS = 1_000_000
MATCHED = DECISION.header + b"\0"  # how a match begins: the first branch of the body
RULES = "[games.bench.modes.duel]\nteams = 2\nmatchmaking.presence_s = 300"


def figures(scale: float, runs: int) -> Iterator[Figure]:
    for count in sizes(TICKETS, scale):
        ours, plain, peak_mb = map(median, zip(*(drain(count) for _ in range(runs)), strict=True))
        yield beside(f"match {count:,} duel tickets", ours, plain, 0.4, peak_mb)


def drain(count: int) -> tuple[float, float, float]:
    """Our rate on a backlog, until 99% of it is in committed matches; the loop's; our memory."""
    with deployed(Season(0, 2), RULES) as deployment:
        log, lease = deployment.log, {"server_id": "s", "capacity": 10**9, "seconds": 600}
        log.append(REQUESTS, [(None, encode_request(GAME, "lease", lease))])
        with running(deployment, ["matchmake"]) as flows:
            while not log.bounds(MATCHES)[1]:
                time.sleep(0.1)
            with flows.paused():
                log.append(REQUESTS, tickets(count))
            start = time.perf_counter()
            while log.bounds(MATCHES)[1] < 0.99 * count / 2:
                time.sleep(0.02)
            ours, peak_mb = 0.99 * count / (time.perf_counter() - start), flows.peak_mb()
        # The wait took each offset for a match. The few ticks and markers are within the last 1%.
        runs = scan(log, MATCHES, 0, *log.bounds(MATCHES))
        matches = sum(value.startswith(MATCHED) for run in runs for value in run.values)
        if matches < 0.98 * count / 2:
            raise SystemExit(f"only {matches:,} matches were made")
        return ours, count / cost_of(baseline.relay, deployment.settings, count).seconds, peak_mb


def tickets(count: int) -> Iterator[Record]:
    """One is encoded, and the others are patched copies of it."""
    rng, member = random.Random(0), {"player_id": "player-PPPPPPP", "rating": 0.25}
    template = encode_request(GAME, "ticket", {"ticket_id": "ticket-PPPPPPP", "members": [member]})
    for at in range(count):
        named, rating = template.replace(b"P" * 7, b"%07d" % at), rng.gauss(1500, 300)
        yield None, named.replace(struct.pack("<d", 0.25), struct.pack("<d", rating))
