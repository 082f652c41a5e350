"""Gives each result its verdict, just before it is appended to its game's ledger."""

import logging
from itertools import repeat
from typing import NamedTuple

import polars as pl

from ...core.entries import VERDICTS, Entry, Verdict
from ...core.errors import Unsafe
from ...core.integrity.detector import DETECTOR_SCHEMA, AnomalyDetector
from ...core.integrity.rules import Integrity
from ...core.integrity.verdict import Readings, Signal, judged, own_readings, worth_judging
from ...log.log import ledger, scan
from ...runtime import metrics
from ...runtime.deployment import Deployment
from ...runtime.fold import checkpoints, new_segment_store
from ...runtime.rulebook import Rulebook
from ...schemas.columnar import decode_entries
from ...schemas.records import decode_entry
from .findings import encode_judged
from .signals import own_signals
from .validator import Judged

logger = logging.getLogger("ladderlog")


class Refusal(NamedTuple):
    judged: Judged
    reason: str


class Scored(NamedTuple):
    values: list[bytes]
    verdicts: list[Verdict]
    detector: AnomalyDetector | None  # if it has seen them
    refusals: list[Refusal]


class CheatScorer:
    """For one game. Its detector has seen the ledger and nothing else, so a crash costs it nothing.

    A result that is judged again after a crash has the same id, and its first verdict stands.
    """

    def __init__(self, deployment: Deployment, rulebook: Rulebook, game: str) -> None:
        rulebook.ledger_id(game)  # raises unless the ledger is whole
        self._deployment, self._rulebook, self._game = deployment, rulebook, game
        self._detector: AnomalyDetector | None = None
        self._checkpoints = checkpoints(deployment, game, "watches")

    def score(self, entries: list[Judged]) -> Scored:
        """What comes from an operator has met the hard limits, and meets no check of behaviour.

        The watch takes the entries as appended, so after a failure use another cheat scorer.
        """
        entries, own, failed = self._with_own_readings(entries)
        values = [value for value, _, _, _ in entries]
        verdicts: list[Verdict] = [verdict for _, verdict, _, _ in entries]
        is_served = [served for _, _, served, _ in entries]
        detector = self._caught_up_detector() if any(is_served) else None
        readings = (
            worth_judging(self._observe(detector, values), self._rules_of) if detector else {}
        )
        for at in readings.keys() | own.keys():
            if is_served[at]:
                entry = self._judged(
                    decode_entry(values[at]), readings.get(at, {}), own.get(at, {})
                )
                values[at] = encode_judged(self._deployment.log, self._game, entry)
                verdicts[at] = entry.verdict
        return Scored(values, verdicts, detector, failed)

    def append(self, scored: Scored) -> None:
        values, verdicts, detector, _ = scored
        self._deployment.log.append(ledger(self._game), zip(repeat(None), values))
        self._report(verdicts)
        if detector:
            detector.offset += len(values)
            self._checkpoints.save_if_due(detector)

    def _with_own_readings(
        self, entries: list[Judged]
    ) -> tuple[list[Judged], dict[int, Readings], list[Refusal]]:
        """The entries on which no signal of the team's fails, their readings, and the others."""
        signals = self._own_signals() if any(is_served for _, _, is_served, _ in entries) else {}
        if not signals:
            return entries, {}, []
        passed, own, failed = [], {}, []
        for one in entries:
            value, _, is_served, _ = one
            try:
                if is_served:
                    match = decode_entry(value).body
                    own[len(passed)] = own_readings(match, signals.get(match["mode"], {}))
                passed.append(one)
            except Unsafe as error:
                failed.append(Refusal(one, str(error)))
        return passed, own, failed

    def _caught_up_detector(self) -> AnomalyDetector:
        log, topic = self._deployment.log, ledger(self._game)
        end = log.bounds(topic)[1]
        detector = self._detector = self._detector or self._saved_detector(end)
        for run in scan(log, topic, 0, detector.offset, end):
            detector.observe(
                decode_entries(run.offsets, run.values, run.end, DETECTOR_SCHEMA), self._rules_of
            )
        detector.offset = end
        return detector

    def _saved_detector(self, end: int) -> AnomalyDetector:
        segment_store = new_segment_store(self._deployment)
        return self._checkpoints.load(segment_store, end) or AnomalyDetector(segment_store)

    def _observe(self, detector: AnomalyDetector, values: list[bytes]) -> pl.DataFrame:
        """They have no offsets yet, so their places in the list stand in."""
        entries = decode_entries(range(len(values)), values, len(values), DETECTOR_SCHEMA)
        return detector.observe(entries, self._rules_of)

    def _judged(self, entry: Entry, readings: Readings, own: Readings) -> Entry:
        mode = entry.body["mode"]
        settings = self._rulebook.rules_history(self._game).mode_settings(mode)
        return judged(entry, settings, readings, own)

    def _rules_of(self, mode: str) -> Integrity:
        return self._rulebook.rules_history(self._game).mode_settings(mode).integrity

    def _own_signals(self) -> dict[str, dict[str, Signal]]:
        rules = self._rulebook.rules_history(self._game).rules
        return own_signals(self._deployment.settings.config, rules)

    def _report(self, verdicts: list[Verdict]) -> None:
        for verdict in VERDICTS:
            metrics.ENTRIES.labels(self._game, verdict).inc(verdicts.count(verdict))
        if held := verdicts.count("held"):
            message = "%s: %d result(s) are held; see `ladderlog review list`"
            logger.warning(message, self._game, held)
