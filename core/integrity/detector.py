"""Follows a game's results, and reads the signals of each player in each."""

from collections.abc import Callable

import numpy as np
import polars as pl

from ..entries import MATCHMAKER, Entry
from ..ids import BOT
from ..ladder.index import MatchIndex
from ..ladder.outcomes import NO_SCORE, WIN
from ..ladder.reports import MATCH_ORDER, with_results
from ..ladder.segment import SegmentStore
from ..match import MAX_PARTICIPANTS
from . import thresholds
from .players import Players
from .rules import SIGNALS, THRESHOLDS, Integrity
from .signals import observe
from .state import EVIDENCE, IN_THE_HOUR, IS_NEW, SHARED, VICTIM_COUNT, Plays

MATCHES_IN_MEMORY = 1_000_000  # the ids of the others are on the segment store
FUTURE_MS = 300_000
READINGS = (*SIGNALS, "overlap_s", *THRESHOLDS)
_WHOSE = {"offset": pl.Int64, "player_id": pl.String, "mode": pl.String}
_NO_READINGS = pl.DataFrame(schema=_WHOSE | dict.fromkeys(READINGS, pl.Float64))


class AnomalyDetector:
    """Keeps a fixed number of bytes for each active player in each mode."""

    def __init__(self, segment_store: SegmentStore) -> None:
        self.offset, self.segment_store = 0, segment_store  # how much of the ledger it has seen
        self.players = Players(segment_store)
        self._seen = MatchIndex(segment_store, MATCHES_IN_MEMORY)

    def observe(self, rows: pl.DataFrame, rules: Callable[[str], Integrity]) -> pl.DataFrame:
        """Learns from results, given as `columns` has them.

        Returns a row for each player of each: `offset`, `player_id`, `mode` and the `READINGS`.
        """
        rows = self._unseen(rows).sort(MATCH_ORDER, maintain_order=True)
        reversed_modes = [mode for mode in rows["mode"].unique() if rules(mode).lower_is_better]
        lower_wins = pl.col("mode").is_in(reversed_modes) if reversed_modes else None
        if len(rows):
            self.players.retire(rows["ended_at"][0])
        rows = with_results(rows, self.players.names, lower_wins).hstack([rows["player_id"]])
        self.players.admit()
        by_mode = rows.partition_by("mode", as_dict=True).items()
        parts = [self._observe(mode, rules(mode), part) for (mode,), part in by_mode]
        return pl.concat([_NO_READINGS, *parts])

    def _unseen(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keeps the first result of each match, and none that is sent, read or redriven again.

        A result from the future is left out too, since it would set its players' clocks.
        """
        is_credible = rows["ended_at"] <= rows["recorded_at"] + FUTURE_MS
        firsts = rows["offset", "match_id", "ended_at"].filter(is_credible)
        firsts = firsts.filter(firsts["match_id"].is_first_distinct())
        firsts = firsts.filter(~self._seen.find(firsts["match_id"])[0])
        self._seen.add(firsts["match_id"], firsts["ended_at"].to_numpy())
        return rows.filter(np.isin(rows["offset"].to_numpy(), firsts["offset"].to_numpy()))

    def _observe(self, mode: str, rules: Integrity, rows: pl.DataFrame) -> pl.DataFrame:
        stats, activity = self.players.in_mode(mode), self.players.activity
        score = pl.col("score").replace(NO_SCORE, None) * (-1.0 if rules.lower_is_better else 1.0)
        columns = rows.select(
            pl.col("player").cast(pl.Int64),
            pl.coalesce(pl.when(~pl.col("has_loose_times")).then("started_at"), "ended_at"),
            "ended_at",
            score.fill_null(np.nan),
            "side",
            "rank",
            pl.col("outcome") == WIN,
            "left",
            pl.col("player_id").str.starts_with(BOT),
            pl.col("device", "address").fill_null(0),
        )
        plays = Plays(*(column.to_numpy(writable=True) for column in columns))
        starts = np.append(np.flatnonzero(rows["head"].to_numpy()), len(rows))
        readings = np.zeros((len(rows), len(READINGS)))
        observe(plays, starts, stats, activity, np.empty((MAX_PARTICIPANTS, 3)), readings)
        limits = np.array([getattr(rules, name) or np.inf for name in THRESHOLDS], np.float64)
        thresholds.count(plays, starts, stats.tallies, limits, readings[:, -len(THRESHOLDS) :])
        readings[plays.is_bot] = 0
        named = list(map(pl.Series, READINGS, readings.T))
        return rows["offset", "player_id", "mode"].hstack(named)

    def note(self, entry: Entry) -> None:
        """Takes in any other entry. A player whose flag was approved gets a clean slate.

        An aborted match counts as seen, so that a result of it overlaps none of its players' next.
        """
        if entry.kind == "void" and entry.actor == MATCHMAKER:
            match_id = pl.Series([entry.body["match_id"]])
            if not self._seen.find(match_id)[0].any():
                self._seen.add(match_id, np.array([entry.recorded_at]))
        is_approval = entry.kind == "review" and entry.body["decision"] == "approve"
        if is_approval and entry.body["player_id"]:
            player = self.players.names.code(entry.body["player_id"])
            self.players.admit()
            for stats in map(self.players.in_mode, self.players.modes):
                row = stats.players[player]
                row[EVIDENCE] = row[[SHARED, VICTIM_COUNT, IS_NEW]] = 0
                stats.tallies[player, IN_THE_HOUR:] = 0
