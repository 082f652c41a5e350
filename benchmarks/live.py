"""Results through both running flows, with tokens and every check, until they can be read."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np
import polars as pl
from confluent_kafka import Producer

from ladderlog import encode_result
from ladderlog.core.tokens import Claims, Keyring
from ladderlog.log.log import REJECTS, RESULTS, ledger, scan
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.ledgers import publisher_for
from ladderlog.runtime.rulebook import Rulebook
from ladderlog.schemas.columnar import decode_entries

from . import baseline
from .measure import Figure, at_most, beside, cost_of, sizes
from .running import running
from .season import GAME, RULES, Season, deployed

RESULTS_SENT, PLAYERS, WARM_UP, SAMPLE = 1_000_000, 100_000, 2000, 20_000
STEADY_S, P99_MS, MOST_STEADY_PER_S = 15, 200, 20_000
WITH_TOKENS = RULES.replace("tokens = false", "tokens = true")


class Drained(NamedTuple):
    per_s: float
    baseline_per_s: float
    peak_mb: float
    p99_ms: float  # at half that rate


def figures(scale: float, runs: int) -> Iterator[Figure]:
    small, large = sizes(RESULTS_SENT, scale)
    for count, workers in [(small, 1), (large, 1), (small, 2)]:
        found = Drained(
            *map(median, zip(*(drain(count, workers) for _ in range(runs)), strict=True))
        )
        work = f"a backlog of {count:,} results, on {workers} worker(s)"
        yield beside(work, found.per_s, found.baseline_per_s, 7, found.peak_mb)
        yield at_most(f"{work}: p99 at half that rate", found.p99_ms, "ms", P99_MS)


def drain(count: int, workers: int) -> Drained:
    """The backlog is laid before flows that have started, and dealt with their first results."""
    with deployed(Season(0, 2), WITH_TOKENS) as deployment:
        log, sent = deployment.log, WARM_UP + count
        values = results(deployment, Season(sent + MOST_STEADY_PER_S * STEADY_S, PLAYERS))
        records = [(value[:40], value) for value in islice(values, sent)]
        shown = publisher_for(Rulebook(log), deployment.store, GAME).shown_offset

        def await_results(total: int) -> None:
            while shown() <= total:
                if log.bounds(REJECTS)[1]:
                    raise SystemExit("a result was rejected")
                time.sleep(0.05)

        with running(deployment, ["validate", "ladder"], workers) as flows:
            log.append(RESULTS, records[:WARM_UP])
            await_results(WARM_UP)
            with flows.paused():
                log.append(RESULTS, records[WARM_UP:])
            start = time.perf_counter()
            await_results(sent)
            per_s = count / (time.perf_counter() - start)
            if per_s / 2 > MOST_STEADY_PER_S:
                raise SystemExit("too few results were made to send at half our rate")
            steady = list(islice(values, round(STEADY_S * per_s / 2)))
            p99_ms, peak_mb = latency_ms(deployment, steady, sent, shown), flows.peak_mb()
        sample = min(SAMPLE, count)
        plain_s = cost_of(baseline.fold, deployment.settings, RESULTS.name, sample).seconds
    return Drained(per_s, sample / plain_s, peak_mb, p99_ms)


def token_of(keyring: Keyring, season: Season, number: int) -> str:
    teams = [[f"player-{one:07}"] for one in season.seats[number].tolist()]
    started_ms = int(season.times_ms[number]) - 1000
    return keyring.sign(
        Claims(GAME, f"match-{number:010}", "s", "duel", "global", started_ms, teams)
    )


def results(deployment: Deployment, season: Season) -> Iterator[bytes]:
    token = partial(token_of, deployment.keyring, season)
    blank = "T" * len(token(0))
    values = season.patched(
        lambda match: encode_result(GAME, match | {"server_id": "s", "token": blank})
    )
    return (value.replace(blank.encode(), token(at).encode()) for at, value in enumerate(values))


def latency_ms(
    deployment: Deployment, values: list[bytes], first: int, shown: Callable[[], int]
) -> float:
    """The p99, from when each result is due to be sent until a reader could see it."""
    producer = Producer({"bootstrap.servers": deployment.settings.kafka, "linger.ms": 2})
    topic, start = f"{deployment.settings.prefix}.{RESULTS.name}", time.perf_counter()
    due_s, sent = start + np.linspace(0, STEADY_S, len(values)), 0
    looks = [(0, start)]  # the offset that readers saw, and when
    while looks[-1][0] <= first + len(values):
        due = int(np.searchsorted(due_s, time.perf_counter()))
        for value in values[sent:due]:
            producer.produce(topic, value, value[:40])
        sent = due
        producer.poll(0)
        looks.append((shown(), time.perf_counter()))
        time.sleep(0.01)
    runs = scan(deployment.log, ledger(GAME), 0, 1 + first, 1 + first + len(values))
    rows = pl.concat(decode_entries(run.offsets, run.values, run.end).reports for run in runs)
    numbers = rows["match_id"].str.slice(6).cast(pl.Int64).to_numpy() - first
    offsets, times_s = np.array(looks).T
    seen_s = times_s[np.searchsorted(offsets, rows["offset"].to_numpy(), "right")]
    return 1000 * float(np.percentile(seen_s - due_s[numbers], 99))
