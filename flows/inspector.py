"""Gives each result its verdict, just before it is appended to its game's ledger."""

import logging
from itertools import repeat

import polars as pl

from ..core.entries import VERDICTS, Entry, Verdict
from ..core.integrity.rules import Integrity
from ..core.integrity.verdict import Readings, Signal, judged, worth_judging
from ..core.integrity.watch import WATCH_SCHEMA, Watch
from ..log.log import ledger, scan
from ..schemas.columnar import decode_entries
from ..schemas.records import decode_entry
from . import metrics
from .deployment import Deployment
from .findings import encode_judged
from .fold import checkpoints, new_shelf
from .rulebook import Rulebook
from .signals import own_signals

logger = logging.getLogger("ladderlog")


class Inspector:
    """For one game. Its watch has seen the ledger and nothing else, so a crash costs it nothing.

    A result that is judged again after a crash has the same id, and its first verdict stands.
    """

    def __init__(self, deployment: Deployment, rulebook: Rulebook, game: str) -> None:
        rulebook.ledger_id(game)  # raises unless the ledger is whole
        self._deployment, self._rulebook, self._game = deployment, rulebook, game
        self._watch: Watch | None = None
        self._checkpoints = checkpoints(deployment, game, "watches")

    def append(self, entries: list[tuple[bytes, Verdict, bool]]) -> None:
        """What comes from an operator has met the hard limits, and meets no check of behaviour."""
        values, verdicts, is_served = map(list, zip(*entries, strict=True))
        watch = self._caught_up_watch() if any(is_served) else None
        readings = worth_judging(self._observe(watch, values), self._rules_of) if watch else {}
        own = self._own_signals() if watch else {}
        for at in range(len(values)) if own else readings:
            if is_served[at]:
                entry = self._judged(decode_entry(values[at]), readings.get(at, {}), own)
                values[at] = encode_judged(self._deployment.log, self._game, entry)
                verdicts[at] = entry.verdict
        self._deployment.log.append(ledger(self._game), zip(repeat(None), values))
        self._report(verdicts)
        if watch:
            watch.offset += len(values)
            self._checkpoints.save_if_due(watch)

    def _caught_up_watch(self) -> Watch:
        log, topic = self._deployment.log, ledger(self._game)
        end = log.bounds(topic)[1]
        watch = self._watch = self._watch or self._saved_watch(end)
        for run in scan(log, topic, 0, watch.offset, end):
            watch.observe(
                decode_entries(run.offsets, run.values, run.end, WATCH_SCHEMA), self._rules_of
            )
        watch.offset = end
        return watch

    def _saved_watch(self, end: int) -> Watch:
        shelf = new_shelf(self._deployment)
        return self._checkpoints.load(shelf, end) or Watch(shelf)

    def _observe(self, watch: Watch, values: list[bytes]) -> pl.DataFrame:
        """They have no offsets yet, so their places in the list stand in."""
        entries = decode_entries(range(len(values)), values, len(values), WATCH_SCHEMA)
        return watch.observe(entries, self._rules_of)

    def _judged(self, entry: Entry, readings: Readings, own: dict[str, dict[str, Signal]]) -> Entry:
        mode = entry.body["mode"]
        settings = self._rulebook.charter(self._game).mode_settings(mode)
        return judged(entry, settings, readings, own.get(mode, {}))

    def _rules_of(self, mode: str) -> Integrity:
        return self._rulebook.charter(self._game).mode_settings(mode).integrity

    def _own_signals(self) -> dict[str, dict[str, Signal]]:
        settings = self._rulebook.charter(self._game).settings
        return own_signals(self._deployment.settings.config, settings)

    def _report(self, verdicts: list[Verdict]) -> None:
        for verdict in VERDICTS:
            metrics.ENTRIES.labels(self._game, verdict).inc(verdicts.count(verdict))
        if held := verdicts.count("held"):
            message = "%s: %d result(s) are held; see `ladderlog review list`"
            logger.warning(message, self._game, held)
