"""Tickets through the running matchmaker, beside a loop that consumes, decodes and produces."""

import random
import struct
import time
from collections.abc import Iterator
from statistics import median

from ladderlog import encode_request
from ladderlog.log.log import MATCHES, REQUESTS

from . import baseline
from .live import flows
from .measure import Figure, beside, cost_of, sizes
from .season import GAME, Season, deployed

TICKETS = 1_000_000
RULES = "[games.bench.modes.duel]\nteams = 2\nmatchmaking.presence_s = 300"


def figures(scale: float, runs: int) -> Iterator[Figure]:
    for count, times in sizes(TICKETS, scale, runs):
        ours, plain, peak_mb = map(median, zip(*(drain(count) for _ in range(times)), strict=True))
        yield beside(f"match {count:,} duel tickets", ours, plain, 0.4, peak_mb)


def drain(count: int) -> tuple[float, float, float]:
    """They are sent as fast as they can be, and timed until 99% are in committed matches."""
    rng, member = random.Random(0), {"player_id": "player-PPPPPPP", "rating": 0.25}
    template = encode_request(GAME, "ticket", {"ticket_id": "ticket-PPPPPPP", "members": [member]})
    ratings = (struct.pack("<d", rng.gauss(1500, 300)) for _ in range(count))
    records = [
        (None, template.replace(b"P" * 7, b"%07d" % at).replace(struct.pack("<d", 0.25), rating))
        for at, rating in enumerate(ratings)
    ]
    with deployed(Season(0, 2), RULES) as deployment:
        log, lease = deployment.log, {"server_id": "s", "capacity": 10**9, "seconds": 600}
        log.append(REQUESTS, [(None, encode_request(GAME, "lease", lease))])
        with flows(deployment, ["matchmake"]) as peak_mb:
            while not log.bounds(MATCHES)[1]:
                time.sleep(0.1)
            start = time.perf_counter()
            log.append(REQUESTS, records)
            while log.bounds(MATCHES)[1] < 0.99 * count / 2:
                time.sleep(0.02)
            ours, peak = 0.99 * count / (time.perf_counter() - start), peak_mb()
        return ours, count / cost_of(baseline.relay, deployment.settings, count).seconds, peak
