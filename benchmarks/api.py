"""Reads over HTTP, beside a bare route of the same server that makes one Redis call."""

import asyncio
import multiprocessing
import random
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from tempfile import NamedTemporaryFile

import numpy as np
import redis.asyncio
import uvloop
from fastapi import Response
from fastapi.routing import APIRoute

from ladderlog.api.access import Keys
from ladderlog.api.app import build_app
from ladderlog.api.rate_limits import PerMinute
from ladderlog.api.route import GuardedRoute, for_roles
from ladderlog.api.routes.boards import get_top
from ladderlog.api.server import server_for
from ladderlog.api.service import Service
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings

from .board import filled
from .measure import Figure, at_most, beside
from .season import BOARD

KEY, CONNECTIONS, SECONDS, P99_MS = "key-of-the-benchmark", 64, 4, 50
BARE, TOP = "/bare?%07d", f"/v1/leaderboards/{BOARD}/top?k=100%.0s"
RANK = f"/v1/leaderboards/{BOARD}/rank?exact=true&player_id=player%08d"
UNBYPASSED = TOP.replace("/v1/leaderboards", "/fastapi")
WORK = {
    16: [("the cached top 100", TOP, 0.8), ("exact rank", RANK, 0.6)],
    64: [("exact rank", RANK, 0.25)],
}


def figures(scale: float, runs: int) -> Iterator[Figure]:
    entries = round(10_000_000 * scale)
    for shards, its in WORK.items():
        with filled(entries, shards) as deployment, serving(deployment.settings) as port:
            if shards == 16:
                ours, theirs = (
                    median(rate(port, one, entries) for _ in range(runs))
                    for one in (TOP, UNBYPASSED)
                )
                yield beside(
                    "the cached top, beside the same through FastAPI's handler", ours, theirs, 1.25
                )
            for name, path, target in its:
                pairs = [[rate(port, one, entries) for one in (BARE, path)] for _ in range(runs)]
                bare, ours = map(median, zip(*pairs, strict=True))
                work = f"{name} of {entries:,} in {shards} shards"
                yield beside(work, ours, bare, target)
                p99s_ms = [uvloop.run(p99_at(port, path, entries, ours / 2)) for _ in range(runs)]
                yield at_most(f"{work}: p99 at half that rate", median(p99s_ms), "ms", P99_MS)


@contextmanager
def serving(settings: Settings) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(
            target=serve, args=(settings, listener)
        )
        process.start()
        try:
            uvloop.run(p99_at(listener.getsockname()[1], BARE, 1, 1))  # until it answers
            yield listener.getsockname()[1]
        finally:
            process.kill()
            process.join()


def serve(settings: Settings, listener: socket.socket) -> None:
    """Keys and rate limits are on. The bare route has neither, and is the first to be matched."""
    app = build_app(Service(Deployment(settings), PerMinute()), Keys(f"reader:{KEY}"))
    client = redis.asyncio.from_url(settings.redis)

    @app.get("/bare")
    async def bare() -> Response:
        return Response(await client.get(f"{settings.prefix}:bare") or b"{}")

    app.router.routes.insert(0, app.router.routes.pop())

    class Unbypassed(GuardedRoute):
        _direct_handler = APIRoute.get_route_handler

    app.router.routes.insert(
        1, Unbypassed("/fastapi/{board:path}/top", get_top, **for_roles("reader"))
    )
    server_for(app).run([listener])


def rate(port: int, path: str, entries: int) -> float:
    script = (
        f"math.randomseed({random.randrange(2**31)}) function request() return "
        f"wrk.format(nil, string.format('{path}', math.random(0, {entries - 1}))) end"
    )
    return wrk(port, script, SECONDS)


def wrk(port: int, script: str, seconds: int, connections: int = CONNECTIONS) -> float:
    """Returns the requests a second that a Lua script gets answered."""
    with NamedTemporaryFile("w", suffix=".lua") as file:
        file.write(script)
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "-s", file.name]
        command += ["-H", f"Authorization: Bearer {KEY}", f"http://127.0.0.1:{port}"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in printed or "Socket errors" in printed:
        raise SystemExit(f"some requests failed:\n{printed}")
    return float(re.search(r"Requests/sec:\s*(\S+)", printed)[1])


async def p99_at(port: int, path: str, entries: int, per_s: float) -> float:
    """Each request is timed from when it was due, so a stall counts against all that it delays."""
    links = [await asyncio.open_connection("127.0.0.1", port) for _ in range(CONNECTIONS)]
    times_s, start = [], time.perf_counter()
    due = iter(start + np.arange(round(SECONDS * per_s)) / per_s)

    async def ask(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        for due_s in due:
            await asyncio.sleep(due_s - time.perf_counter())
            target = path % random.randrange(entries)
            writer.write(f"GET {target} HTTP/1.1\r\nAuthorization: Bearer {KEY}\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"(?s)^HTTP/1.1 200.*length: (\d+)", head)[1]))
            times_s.append(time.perf_counter() - due_s)
        writer.close()

    await asyncio.gather(*(ask(*link) for link in links))
    return 1000 * float(np.percentile(times_s, 99))
