"""Results over HTTP, with keys, tokens and rate limits, while both flows run."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

from ladderlog.core.arrays import in_chunks
from ladderlog.core.tokens import Keyring
from ladderlog.log.log import REJECTS, RESULTS
from ladderlog.runtime.inputs import inputs
from ladderlog.runtime.ledgers import publisher_for
from ladderlog.runtime.rulebook import Rulebook
from ladderlog.runtime.settings import Settings

from . import baseline
from .api import KEY, wrk
from .live import WITH_TOKENS, token_of
from .measure import Figure, beside, cost_of
from .release import FIRST, started
from .season import GAME, Season, deployed, flags_of, scratch

PLAYERS, SECONDS, MOST_PER_S, SAMPLE = 100_000, 10, 16_000, 10_000
Request = tuple[str, dict[str, Any]]  # a path and a body
# Sends each line of a file once: a path, a space and a body.
SCRIPT = """
wrk.headers["Content-Type"] = "application/json"
local lines = io.lines("%s")
function request()
  local path, body = lines():match("(%%S+) (.*)")
  return wrk.format("POST", path, nil, body)
end
"""


def figures(scale: float, runs: int) -> Iterator[Figure]:
    seconds = max(round(SECONDS * scale), 2)
    reports = list(_reports(Season(MOST_PER_S * seconds, PLAYERS)))
    singly = [(f"/v1/matches/{match_id}/result", body) for match_id, body in reports]
    pairs = [[one_a_request(it, singly, seconds) for it in (None, FIRST)] for _ in range(runs)]
    yield beside(f"one result a request, beside {FIRST}", *map(median, zip(*pairs, strict=True)), 2)
    matches = [body | {"match_id": match_id} for match_id, body in reports]
    batches = [("/v1/results", {"matches": some}) for some in in_chunks(matches, 100)]
    pairs = [many_a_request(batches, seconds) for _ in range(runs)]
    yield beside("100 results a request, until readable", *map(median, zip(*pairs, strict=True)), 3)


def one_a_request(release: str | None, requests: list[Request], seconds: int) -> float:
    """Returns how many are answered in a second."""
    with scratch(WITH_TOKENS) as settings, _serving(release, settings, requests[:20]) as port:
        return wrk(port, _script(settings, requests[20:]), seconds)


def many_a_request(requests: list[Request], seconds: int) -> tuple[float, float]:
    """Returns how many results become readable in a second, and the baseline's rate on them."""
    with deployed(Season(0, 2), WITH_TOKENS) as deployment:
        log, settings = deployment.log, deployment.settings
        shown = publisher_for(Rulebook(log), deployment.store, GAME).shown_offset

        def count() -> int:
            return sum(one.end for one in inputs(log, [RESULTS]))

        with _serving(None, settings, requests[:5]) as port:
            script, before = _script(settings, requests[5:]), count()
            start = time.perf_counter()
            wrk(port, script, seconds, connections=8)
            while shown() <= count():
                if log.bounds(REJECTS)[1]:
                    raise SystemExit("a result was rejected")
                time.sleep(0.05)
            per_s = (count() - before) / (time.perf_counter() - start)
        sample = min(SAMPLE, count())
        return per_s, sample / cost_of(baseline.fold, settings, RESULTS.name, sample).seconds


def _reports(season: Season) -> Iterator[tuple[str, dict[str, Any]]]:
    keyring = Keyring("bench")
    for number in range(season.matches):
        match = season.match(number)
        results = [
            {"player_id": one["player_id"], "score": one["score"]} for one in match["participants"]
        ]
        proof = {"match_token": token_of(keyring, season, number), "ended_at": match["ended_at"]}
        yield match["match_id"], {"results": results, **proof}


def _script(settings: Settings, requests: list[Request]) -> str:
    lines = Path(settings.config).with_name("requests")
    lines.write_text("".join(f"{path} {json.dumps(body)}\n" for path, body in requests))
    return SCRIPT % lines


@contextmanager
def _serving(release: str | None, settings: Settings, first: list[Request]) -> Iterator[int]:
    """Yields the API's port, once the flows have dealt with some first requests."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = flags_of(settings)
    keys = f"server=*:{KEY},reader:{KEY}-too"
    options = {"env": {"LADDERLOG_SECRET": settings.secret, "LADDERLOG_KEYS": keys}}
    with ExitStack() as stack:
        for words in (["run", "validate", "ladder"], ["serve", f"--port={port}"]):
            process = started(release, *words, *flags, stderr=subprocess.DEVNULL, **options)
            stack.callback(stack.enter_context(process).terminate)
        for path, body in first:
            _ask(port, KEY, "POST", path, body)
        player_id = body.get("matches", [body])[-1]["results"][0]["player_id"]
        while not _ask(
            port, f"{KEY}-too", "GET", f"/v1/leaderboards/{GAME}:all:global/top?k=1000"
        ).count(player_id):
            time.sleep(0.2)
        yield port


def _ask(port: int, key: str, method: str, path: str, body: Any = None) -> str:
    """Asks until it is answered with success, for two minutes at most."""
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    for _ in range(600):
        with suppress(OSError):
            link = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
            link.request(method, path, body and json.dumps(body), headers)
            if (reply := link.getresponse()).status == 200:
                return reply.read().decode()
        time.sleep(0.2)
    raise SystemExit(f"{method} {path} does not succeed")
