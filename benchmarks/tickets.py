"""Tickets through the running matchmaker, beside a loop that consumes, decodes and produces."""

import random
import struct
import time
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from ladderlog import encode_request
from ladderlog.core.matchmaking.zones import Zoning
from ladderlog.log.log import MATCHES, REQUESTS, Record, scan
from ladderlog.runtime.requests import append_requests, ensured_partitions
from ladderlog.schemas.matchmaking import DECISION, decode_request

from . import baseline
from .fold import run_ladder
from .measure import Figure, beside, cost_of, sizes
from .running import running
from .season import GAME, Season, deployed

TICKETS, HEARD_AT_ONCE = 1_000_000, 100
MATCHED = DECISION.header + b"\0"  # how a match begins: the first branch of the body
REGIONS = ["eu", "na", "asia"]
RULES = f"""
[games.bench]
regions = {REGIONS}
boards.skill.by = "rating"
modes.duel = {{ teams = 2, rating.system = "trueskill", matchmaking.presence_s = 300 }}
"""


class Load(NamedTuple):
    name: str
    target: float
    is_full: bool = False  # with ratings from the store, pings and heartbeats
    zones: int = 1  # and as many workers


PLAIN = Load("", 0.6)
FULL = Load(", with ratings from the store, pings and heartbeats", 0.4, is_full=True)
ZONED = Load(", in two zones on two workers", 0.6, zones=2)


def figures(scale: float, runs: int) -> Iterator[Figure]:
    small, large = sizes(TICKETS, scale)
    for load, count in [(PLAIN, small), (PLAIN, large), (FULL, large), (ZONED, large)]:
        found = (drain(count, load) for _ in range(runs))
        ours, plain, peak_mb = map(median, zip(*found, strict=True))
        yield beside(f"match {count:,} duel tickets{load.name}", ours, plain, load.target, peak_mb)


def drain(count: int, load: Load = PLAIN) -> tuple[float, float, float]:
    """Our rate on a backlog, until 99% of it is in committed matches; the loop's; our memory."""
    zones = "zones = { west = ['eu', 'asia'], east = ['na'] }" * (load.zones > 1)
    season = Season(count // 2 * load.is_full, count, each_once=True)
    with deployed(season, RULES + zones) as deployment:
        log, zoning = deployment.log, deployment.games().zoning
        if load.is_full:
            cost_of(run_ladder, deployment.settings)
        leases = (
            {"server_id": it, "region": it, "capacity": 10**9, "seconds": 600} for it in REGIONS
        )
        append_requests(
            log, zoning, [decode_request(encode_request(GAME, "lease", it)) for it in leases]
        )
        backlog = [list(requests(load, zoning, zone, count)) for zone in range(load.zones)]
        with running(deployment, ["matchmake"], load.zones) as flows:
            while log.bounds(MATCHES)[1] < 2 * load.zones:  # a tick and a marker from each
                flows.wait(0.1)
            with flows.paused():
                for zone, records in enumerate(backlog):
                    log.append(REQUESTS, records, zone % ensured_partitions(log, zoning))
            start = time.perf_counter()
            while log.bounds(MATCHES)[1] < 0.99 * count / 2:
                flows.wait(0.02)
            ours, peak_mb = 0.99 * count / (time.perf_counter() - start), flows.peak_mb()
            if "without the store" in flows.messages.read_text():
                raise SystemExit("the matchmaker gave up on reading ratings")
        # The wait took each offset for a match. The few ticks and markers are within the last 1%.
        runs = scan(log, MATCHES, 0, *log.bounds(MATCHES))
        matches = sum(value.startswith(MATCHED) for run in runs for value in run.values)
        if matches < 0.98 * count / 2:
            raise SystemExit(f"only {matches:,} matches were made")
        plain_s = cost_of(baseline.relay, deployment.settings, sum(map(len, backlog))).seconds
        return ours, count / plain_s, peak_mb


def requests(load: Load, zoning: Zoning, zone: int, count: int) -> Iterator[Record]:
    """Yields a zone's share of the tickets. All are patched copies of a few that are encoded."""
    rng, key = random.Random(zone), zoning.zones[zone].key
    templates = [_ticket(load, rng, REGIONS[zone]) for _ in range(1000)]
    for at in range(zone, count, load.zones):
        named, rating = rng.choice(templates).replace(b"P" * 7, b"%07d" % at), rng.gauss(25, 5)
        yield key, named.replace(struct.pack("<d", 0.25), struct.pack("<d", rating))
        if load.is_full and (at + 1) % HEARD_AT_ONCE == 0:
            heard = [f"player-{one:07}" for one in range(at + 1 - HEARD_AT_ONCE, at + 1)]
            yield key, encode_request(GAME, "heartbeat", {"player_ids": heard})


def _ticket(load: Load, rng: random.Random, region: str) -> bytes:
    ticket, member = {"ticket_id": "ticket-PPPPPPP"}, {"player_id": "player-PPPPPPP"}
    if load.is_full:
        pings = rng.randrange(10, 40), rng.randrange(40, 120), rng.randrange(120, 250)
        member["pings"] = dict(zip(rng.sample(REGIONS, 3), pings, strict=True))
    else:
        ticket["region"], member["rating"] = region, 0.25
    return encode_request(GAME, "ticket", ticket | {"members": [member]})
