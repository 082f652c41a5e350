"""Gives each result its verdict, just before it is appended to its game's ledger."""

import logging
import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import repeat
from pkgutil import resolve_name

from ..core.entries import VERDICTS, Verdict
from ..core.errors import Invalid
from ..core.integrity.rules import Integrity
from ..core.integrity.verdict import Readings, Signal, judged, worth_judging
from ..core.integrity.watch import WATCH_SCHEMA, Watch
from ..log.log import ledger, scan
from ..schemas.columnar import decode_entries
from ..schemas.records import decode_entry, encode_entry
from . import metrics
from .deployment import Deployment
from .fold import checkpoints, new_shelf

logger = logging.getLogger("ladderlog")

_DEFAULTS = Integrity()


class Inspector:
    """For one game. Its watch has seen the ledger and nothing else, so a crash costs it nothing.

    A result that is judged again after a crash has the same id, and its first verdict stands.
    """

    def __init__(self, deployment: Deployment, game: str) -> None:
        self._deployment, self._game, self._watch = deployment, game, None
        self._checkpoints = checkpoints(deployment, game, "watches")
        self._rules_of = partial(integrity_of(deployment), game)
        modes = deployment.games[game].modes if game in deployment.games else {}
        folder = str(deployment.settings.config.resolve().parent)
        self._own = {
            name: {its: _signal(folder, target) for its, target in mode.integrity.signals.items()}
            for name, mode in modes.items()
            if mode.integrity.signals
        }

    def append(self, entries: list[tuple[bytes, Verdict, bool]]) -> None:
        """What comes from an operator has met the hard limits, and meets no check of behaviour."""
        values, verdicts, is_served = map(list, zip(*entries, strict=True))
        readings = self._observe(values) if any(is_served) else {}
        for at in range(len(values)) if self._own else readings:
            if is_served[at]:
                entry = decode_entry(values[at])
                mode = entry.body["mode"]
                entry = judged(
                    entry, self._rules_of(mode), readings.get(at, {}), self._own.get(mode, {})
                )
                values[at], verdicts[at] = encode_entry(entry), entry.verdict
        self._deployment.log.append(ledger(self._game), zip(repeat(None), values))
        for verdict in VERDICTS:
            metrics.ENTRIES.labels(self._game, verdict).inc(verdicts.count(verdict))
        if held := verdicts.count("held"):
            logger.warning(
                "%s: %d result(s) are held; see `ladderlog review list`", self._game, held
            )
        if self._watch and any(is_served):
            self._watch.offset += len(values)
            self._checkpoints.save_if_due(self._watch)

    def _observe(self, values: list[bytes]) -> dict[int, Readings]:
        log, topic = self._deployment.log, ledger(self._game)
        end = log.bounds(topic)[1]
        if self._watch is None:
            shelf = new_shelf(self._deployment)
            self._watch = self._checkpoints.load(shelf, end) or Watch(shelf)
        for run in scan(log, topic, 0, self._watch.offset, end):
            self._watch.observe(
                decode_entries(run.offsets, run.values, run.end, WATCH_SCHEMA), self._rules_of
            )
        self._watch.offset = end
        entries = decode_entries(range(len(values)), values, len(values), WATCH_SCHEMA)
        return worth_judging(self._watch.observe(entries, self._rules_of), self._rules_of)


def integrity_of(deployment: Deployment) -> Callable[[str, str], Integrity]:
    """By game and mode."""
    filed = {
        (game, name): mode.integrity
        for game, rules in deployment.games.items()
        for name, mode in rules.modes.items()
    }
    return lambda game, mode: filed.get((game, mode), _DEFAULTS)


@cache
def _signal(folder: str, target: str) -> Signal:
    """The function that `module:name` names. The module may lie beside the rules file."""
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return resolve_name(target)
    except Exception as error:
        raise Invalid(f"cannot load the signal {target}: {error!r}") from error
