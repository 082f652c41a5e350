"""The memory for a game's players: in its ladder, and in its cheat signals."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ladderlog.core.arrays import in_chunks
from ladderlog.core.integrity import columns
from ladderlog.core.integrity.detector import AnomalyDetector
from ladderlog.core.integrity.rules import Integrity
from ladderlog.core.times import DAY_MS
from ladderlog.sinks.reader import BoardReader
from ladderlog.sinks.segment_store import ParquetSegmentStore

from .fold import compile_kernels, run_ladder
from .measure import Figure, at_most, own_peak_mb, sizes
from .season import BOARD, START_MS, Season, deployed

PLAYERS, WEEKS = 25_000_000, 5
FULL_PLAYERS, FULL_MB = 100_000_000, 24_000


def figures(scale: float, runs: int) -> Iterator[Figure]:
    """Each size is run once, since memory hardly varies."""
    compile_kernels()
    own_peak_mb(run_detector, 1000)
    (few, many), totals_mb = sizes(PLAYERS, scale), []
    for players in (few, many):
        with deployed(Season(players // 2, players, each_once=True)) as deployment:
            ladder_mb = own_peak_mb(run_ladder, deployment.settings)
            size = BoardReader(deployment.store).top(BOARD).size
        yield Figure(f"a ladder of {size:,} players", ladder_mb, "MB")
        signals_mb = own_peak_mb(run_detector, players)
        yield Figure("their cheat signals, with a fifth active this week", signals_mb, "MB")
        totals_mb.append(ladder_mb + signals_mb)
    yield at_most(f"both, for {many:,}", totals_mb[1], "MB", FULL_MB * many / FULL_PLAYERS)
    each_mb = (totals_mb[1] - totals_mb[0]) / (many - few)
    full_mb = totals_mb[1] + each_mb * (FULL_PLAYERS - many)
    yield at_most(f"both, extrapolated to {FULL_PLAYERS:,}", full_mb, "MB", FULL_MB)


def run_detector(players: int) -> None:
    """Each player has one duel, from a device of their own, in one of five weeks."""
    rules, rng = Integrity(), np.random.default_rng(0)
    blank = columns.frame(columns.of_entries({}))
    with TemporaryDirectory() as folder:
        detector = AnomalyDetector(ParquetSegmentStore(Path(folder)))
        for some in in_chunks(range(players), 20_000):
            at = pl.Series(np.arange(some.start, some.stop))
            time_ms = START_MS + (at // 2 * (2 * 7 * WEEKS * DAY_MS / players)).cast(pl.Int64)
            given = {
                "offset": at // 2,
                "match_id": "match-" + (at // 2).cast(pl.String),
                "player_id": "player-" + at.cast(pl.String).str.zfill(8),
                "score": at % 2,
                "device": pl.Series(rng.integers(1, 2**63, len(at))),
                **dict.fromkeys(("ended_at", "recorded_at"), time_ms),
                **dict.fromkeys(("has_loose_times", "team_scores", "left"), False),
                "mode": pl.lit("duel"),
            }
            rows = blank.clear(len(at)).with_columns(**given).cast(blank.schema)
            detector.observe(rows, lambda _: rules)
