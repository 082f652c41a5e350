"""Results through both running flows, with tokens and every check, until they can be read."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from statistics import median

import numpy as np
import polars as pl
from confluent_kafka import Producer

from ladderlog import encode_result
from ladderlog.core.tokens import Claims
from ladderlog.flows.deployment import Deployment
from ladderlog.flows.live import publisher_for
from ladderlog.flows.rulebook import Rulebook
from ladderlog.log.log import REJECTS, RESULTS, ledger, scan
from ladderlog.schemas.columnar import decode_entries

from . import baseline
from .measure import Figure, beside, cost_of, sizes
from .running import running
from .season import GAME, RULES, Season, deployed

RESULTS_SENT, PLAYERS, WARM_UP, SAMPLE = 1_000_000, 100_000, 20_000, 10_000
STEADY_S, P99_MS = 15, 200
WITH_TOKENS = RULES.replace("tokens = false", "tokens = true")


def figures(scale: float, runs: int) -> Iterator[Figure]:
    small, large = sizes(RESULTS_SENT, scale, runs)
    for (count, times), processes in [(small, 1), (large, 1), ((small[0], 1), 2)]:
        is_timed = (count, processes) == (small[0], 1)
        found = [drain(count, processes, is_timed) for _ in range(times)]
        ours, plain, peak_mb, p99_ms = map(median, zip(*found, strict=True))
        yield beside(
            f"a backlog of {count:,} results, on {processes} worker(s)", ours, plain, 3, peak_mb
        )
        if is_timed:
            yield Figure(
                "its p99 at half that", p99_ms, "ms", target=f"{P99_MS} ms", met=p99_ms < P99_MS
            )


def drain(count: int, processes: int, is_timed: bool) -> tuple[float, float, float, float]:
    """Our rate, the baseline's, the flows' peak memory, and the p99 at half our rate.

    The clock starts once the flows have started, and appended their first results.
    """
    with deployed(Season(0, 2), WITH_TOKENS) as deployment:
        log = deployment.log
        values = results(deployment, Season(count + 20_000 * STEADY_S, PLAYERS))
        shown = publisher_for(deployment, GAME, Rulebook(log).ledger_id(GAME)).shown_offset
        log.append(RESULTS, ((value[:40], value) for value in islice(values, count)))
        with running(deployment, ["validate", "ladder"], processes) as flows:
            while log.bounds(ledger(GAME))[1] < min(WARM_UP, count // 5):
                time.sleep(0.05)
            start, first = time.perf_counter(), log.bounds(ledger(GAME))[1]
            while shown() <= count:
                if log.bounds(REJECTS)[1]:
                    raise SystemExit("a result was rejected")
                time.sleep(0.1)
            ours = (count - first) / (time.perf_counter() - start)
            steady = list(islice(values, round(STEADY_S * ours / 2) * is_timed))
            p99_ms, peak = (
                latency_ms(deployment, steady, count, shown) if steady else 0,
                flows.peak_mb(),
            )
        plain = SAMPLE / cost_of(baseline.fold, deployment.settings, RESULTS.name, SAMPLE).seconds
    return ours, plain, peak, p99_ms


def results(deployment: Deployment, season: Season) -> Iterator[bytes]:
    def token(number: int) -> str:
        teams = [[f"player-{one:07}"] for one in season.seats[number].tolist()]
        started_ms = int(season.times_ms[number]) - 1000
        return deployment.keyring.sign(
            Claims(GAME, f"match-{number:010}", "s", "duel", "global", started_ms, teams)
        )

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
    due_s, sent, looks = start + np.linspace(0, STEADY_S, len(values)), 0, [(0, start)]
    while looks[-1][0] <= first + len(values):
        for value in values[sent : (sent := int(np.searchsorted(due_s, time.perf_counter())))]:
            producer.produce(topic, value, value[:40])
        producer.poll(0)
        looks.append((shown(), time.perf_counter()))
        time.sleep(0.005)
    runs = scan(deployment.log, ledger(GAME), 0, 1 + first, 1 + first + len(values))
    rows = pl.concat(decode_entries(run.offsets, run.values, run.end).reports for run in runs)
    numbers = rows["match_id"].str.slice(6).cast(pl.Int64).to_numpy() - first
    offsets, times_s = np.array(looks).T
    seen_s = times_s[np.searchsorted(offsets, rows["offset"].to_numpy(), "right")]
    return 1000 * float(np.percentile(seen_s - due_s[numbers], 99))
