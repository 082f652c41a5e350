"""The operator of `validate`: it keeps one game's cheat statistics, and gives the verdicts."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from polars.exceptions import PanicException

from ...core.entries import Verdict
from ...core.errors import Invalid, Unavailable
from ...core.integrity import columns
from ...core.integrity.detector import AnomalyDetector
from ...core.integrity.rules import Integrity
from ...core.integrity.verdict import Evidence, suspects
from ...log.log import ledger, scan
from ...runtime.troubles import described
from ...runtime.worker import Operator, Worker
from ...schemas.columnar import decode_entries
from .findings import with_verdicts
from .unscored import Unscored, joined

logger = logging.getLogger("ladderlog")

# These are this host's or a server's, and another attempt may do better. So they end the flow.
_FLOW_WIDE_ERRORS = (Unavailable, Invalid, OSError, MemoryError)


class Scored(NamedTuple):
    """Holds entries that are ready to append. If the game has failed, there are no `values`."""

    scorer: "CheatScorer"
    entries: Unscored
    values: list[bytes] | None
    verdicts: list[Verdict]


class CheatScorer(Operator[Unscored, Scored]):
    """Its anomaly detector has seen the ledger and nothing else, so a crash costs it nothing.

    A result that is scored again after a crash has the same id, and its first verdict stands.
    """

    def __init__(self, worker: Worker, game: str) -> None:
        self.game, self.failure = game, ""  # the latest one
        self._log, self._rulebook = worker.log, worker.rulebook
        self._ledgers = worker.deployment.ledgers
        self._checkpoints = self._ledgers.checkpoints(game, "watches")
        self._detector: AnomalyDetector | None = None  # until a server sends a result
        self._has_ledger, self._retry_s = False, 0.0

    def process(self, values: Iterable[Unscored]) -> list[Scored]:
        """All that has come since the last call goes together, to share the round trips."""
        entries = joined(values)
        if time.monotonic() >= self._retry_s:
            with self.isolated():
                return [self._scored(entries)]
        return [Scored(self, entries, None, [])]

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Notes a failure that is this game's alone, and forgets what may not have been stored."""
        began_s = time.monotonic()
        try:
            yield
        except _FLOW_WIDE_ERRORS:
            raise
        except (Exception, PanicException) as error:
            logger.debug("%s failed", self.game, exc_info=True)
            self.failure = f"{self.game}: {described(error)}"
            self._detector, self._has_ledger = None, False
            # A failure that takes long to meet gets a tenth of the flow's time at most.
            self._retry_s = began_s + 10 * (time.monotonic() - began_s)

    def checkpoint(self) -> None:
        if self._detector:
            self._checkpoints.save_if_due(self._detector)

    def _scored(self, entries: Unscored) -> Scored:
        if not self._has_ledger:
            self._rulebook.refresh()  # the game may be new
            self._has_ledger = bool(self._rulebook.ledger_id(self.game))
        if entries.from_servers or self._detector:
            self._detect(entries)
        return Scored(self, entries, *with_verdicts(self._rulebook, self.game, entries))

    def _detect(self, entries: Unscored) -> None:
        """Adds to the evidence on servers' results. An operator's meet no check of behaviour."""
        detector = self._caught_up_detector()
        for entry in entries.others.values():
            detector.note(entry)
        readings = detector.observe(columns.frame(entries.participations), self._rules_of)
        detector.offset += len(entries.encoded)
        for one in suspects(readings, self._rules_of):
            if one["offset"] in entries.from_servers:
                evidence = entries.evidence.setdefault(one["offset"], Evidence(one["mode"]))
                evidence.readings[one["player_id"]] = one

    def _caught_up_detector(self) -> AnomalyDetector:
        """Returns the detector, once it has seen what was appended before it or by others."""
        topic = ledger(self.game)
        end = self._log.bounds(topic)[1]
        if (detector := self._detector) is None:
            segments = self._ledgers.new_segment_store()
            detector = self._checkpoints.load(segments, end) or AnomalyDetector(segments)
            self._detector = detector
        for run in scan(self._log, topic, 0, detector.offset, end):
            entries = decode_entries(run.offsets, run.values, run.end, columns.LEDGER_SCHEMA)
            for _, entry in entries.others:
                detector.note(entry)
            detector.observe(columns.of_ledger(entries.reports), self._rules_of)
            detector.offset = run.end
        return detector

    def _rules_of(self, mode: str) -> Integrity:
        return self._rulebook.history(self.game).mode_settings(mode).integrity
