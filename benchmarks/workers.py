"""How evenly four worker processes share each flow, and that a killed one loses nothing."""

import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from ladderlog import encode_request, encode_result
from ladderlog.core.matchmaking.records import tickets_of
from ladderlog.log.log import MATCHES, RESULTS, scan
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.requests import append_requests
from ladderlog.schemas.matchmaking import decode_decision, decode_request
from ladderlog.sinks.reader import BoardReader
from ladderlog.supervision.positions import positions

from .measure import Figure
from .running import Flows, running
from .season import GAME, Season, deployed

WORKERS, MOST_SHARE = 4, 0.4
RESULTS_SENT, TICKETS, PLAYERS, WARM_UP = 240_000, 160_000, 20_000, 0.05
GAMES = [GAME, *(f"game{number}" for number in range(1, 8))]
REGIONS = [f"region{number}" for number in range(8)]
RULES = """
[games.{game}]
tokens = false
regions = {regions}
{zones}
boards.skill.by = "rating"
modes.duel = {{ teams = 2, rating.system = "trueskill", matchmaking.presence_s = 300 }}
"""
ZONES = "\n".join(f"zones.{region} = ['{region}']" for region in REGIONS)

Send = Callable[[range], None]  # lays a part of the load before a flow


def figures(scale: float, runs: int) -> Iterator[Figure]:
    """The baseline of each share is that of one game in one zone, which one worker has to carry."""
    results, tickets = round(RESULTS_SENT * scale), round(TICKETS * scale)
    alone, _ = through_ladders(GAMES[:1], results // 8, WORKERS)
    _, expected = through_ladders(GAMES, results, workers=1)
    found = [through_ladders(GAMES, results, WORKERS) for _ in range(runs)]
    found.append(through_ladders(GAMES, results, WORKERS, kills=True))
    if any(boards != expected for _, boards in found):
        raise SystemExit("the ladders differ from one worker's")
    for flow in ("validate", "ladder"):
        yield _figure(f"{flow}, 8 games", [shares[flow] for shares, _ in found[:runs]], alone[flow])
    one_zone = through_matchmake(GAMES[:2], REGIONS[:1], tickets // 4, busy=GAMES[:1])
    for name, games, regions in [("8 games", GAMES, REGIONS[:1]), ("8 zones", GAMES[:1], REGIONS)]:
        shares = [through_matchmake(games, regions, tickets) for _ in range(runs)]
        through_matchmake(games, regions, tickets, kills=True)
        yield _figure(f"matchmake, {name}", shares, one_zone)


def _figure(work: str, shares: list[float], baseline: float) -> Figure:
    share, target = 100 * median(shares), f"{100 * MOST_SHARE:g} %"
    work = f"{work}: the busiest of {WORKERS} workers"
    return Figure(work, share, "%", 100 * baseline, target=target, met=share <= 100 * MOST_SHARE)


def through_ladders(
    games: list[str], count: int, workers: int, kills: bool = False
) -> tuple[dict[str, float], list[Any]]:
    """Returns the busiest worker's share of each flow, and the boards."""
    rules = "".join(RULES.format(game=game, regions=[], zones="") for game in games)
    with deployed(Season(0, 2), rules) as deployment:
        season, shares = Season(count // len(games), PLAYERS), {}
        of_game = (season.patched(partial(encode_result, game)) for game in games)
        records = [(value[:60], value) for row in zip(*of_game, strict=True) for value in row]

        def send(rows: range) -> None:
            deployment.log.append(RESULTS, records[rows.start : rows.stop])

        with (
            running(deployment, ["validate"], workers) as validate,
            running(deployment, ["ladder"], workers) as ladder,
        ):
            flows = {"validate": validate, "ladder": ladder}
            shares = _shares(deployment, flows, send, len(records), kills)
        reader = BoardReader(deployment.store)
        return shares, [reader.top(f"{game}:all:global", None).entries for game in games]


def through_matchmake(
    games: list[str],
    regions: list[str],
    count: int,
    busy: list[str] | None = None,
    kills: bool = False,
) -> float:
    """Returns the busiest worker's share. Each ticket must end once, or still be waiting."""
    zones = ZONES if len(regions) > 1 else ""
    rules = "".join(RULES.format(game=game, regions=regions, zones=zones) for game in games)
    with deployed(Season(0, 2), rules) as deployment:
        log, zoning, rng = deployment.log, deployment.games().zoning, random.Random(0)
        queues = [(game, region) for game in busy or games for region in regions]

        def request(at: int) -> bytes:
            game, region = queues[at % len(queues)]
            if at < len(queues):
                lease = {"server_id": region, "region": region, "capacity": 10**9, "seconds": 600}
                return encode_request(game, "lease", lease)
            member = {"player_id": f"player-{at:07}", "rating": rng.uniform(1500, 1540)}
            ticket = {"ticket_id": f"ticket-{at:07}", "region": region, "members": [member]}
            return encode_request(game, "ticket", ticket)

        def send(rows: range) -> None:
            append_requests(log, zoning, [decode_request(request(at)) for at in rows])

        with running(deployment, ["matchmake"], WORKERS) as flows:
            share = _shares(deployment, {"matchmake": flows}, send, count, kills)["matchmake"]
            ended, offset = Counter[str](), 0
            while len(ended) < count - 2 * len(queues):  # less the leases, and an odd ticket each
                end = log.committed_end(MATCHES)
                values = (one for run in scan(log, MATCHES, 0, offset, end) for one in run.values)
                matches = (one for one in map(decode_decision, values) if one.kind == "matched")
                ended.update(one["ticket_id"] for match in matches for one in tickets_of(match))
                offset = end
                time.sleep(0.2)
        if max(ended.values()) > 1:
            raise SystemExit("a ticket was matched twice")
        return share


def _shares(
    deployment: Deployment, flows: dict[str, Flows], send: Send, count: int, kills: bool
) -> dict[str, float]:
    """Times the flows on a backlog, after a small part of the load has warmed them up."""
    send(range(first := round(WARM_UP * count)))
    for name in flows:
        _await(deployment, name)
    with ExitStack() as paused:  # only briefly, or the processes would lose their leases
        for its in flows.values():
            paused.enter_context(its.paused())
        send(range(first, count))
        before = {name: its.processor_s() for name, its in flows.items()}
    for its in reversed(flows.values()) if kills else ():  # each while it still has work
        time.sleep(1)
        os.kill(int(its.pids()[-1]), signal.SIGKILL)
    shares = {}
    for name, its in flows.items():
        _await(deployment, name)
        spent = [1] if kills else np.subtract(its.processor_s(), before[name]).tolist()
        shares[name] = max(spent) / sum(spent)
    return shares


def _await(deployment: Deployment, flow: str) -> None:
    for one in positions(deployment, flow):
        while one.position() < one.end:
            time.sleep(0.2)
