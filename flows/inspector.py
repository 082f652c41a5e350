"""Gives each result its verdict, just before it is appended to its game's ledger."""

import logging
import sys
from functools import cache
from pkgutil import resolve_name

from ..core.entries import Entry
from ..core.errors import Invalid
from ..core.integrity.rules import Integrity
from ..core.integrity.verdict import Readings, Signal, judged, worth_judging
from ..core.integrity.watch import WATCH_SCHEMA, Watch
from ..log.log import RESULTS, ledger, scan
from ..schemas.columnar import decode_entries
from ..schemas.records import encode_entry
from .deployment import Deployment
from .fold import checkpoints, new_shelf
from .profiles import Memberships

logger = logging.getLogger("ladderlog")

_DEFAULTS = Integrity()


class Inspector:
    """For one game. Its watch has seen the ledger and nothing else, so a crash costs it nothing.

    A result that is judged again after a crash has the same id, and its first verdict stands.
    """

    def __init__(self, deployment: Deployment, memberships: Memberships, game: str) -> None:
        self._memberships = memberships
        self._deployment, self._game, self._watch = deployment, game, None
        self._checkpoints = checkpoints(deployment, game, "watches")
        modes = deployment.games[game].modes if game in deployment.games else {}
        self._rules = {name: mode.integrity for name, mode in modes.items()}
        folder = str(deployment.settings.config.resolve().parent)
        self._own = {
            mode: {name: _signal(folder, target) for name, target in rules.signals.items()}
            for mode, rules in self._rules.items()
        }

    def append(self, entries: list[tuple[Entry, bytes]]) -> None:
        """What comes from an operator meets the hard limits, and no check of behaviour."""
        log, topic = self._deployment.log, ledger(self._game)
        is_served = [
            bool(entry.origin and entry.origin["topic"] == RESULTS.name) for entry, _ in entries
        ]
        readings = self._observe([value for _, value in entries]) if any(is_served) else {}
        if any(is_served):
            self._memberships.refresh()
        values, held = [], 0
        for at, (entry, value) in enumerate(entries):
            unchanged = entry
            if is_served[at]:
                entry = self._memberships.stamped(self._game, entry)
            if entry.kind == "result":
                mode = entry.body["mode"]
                its, own = (
                    (readings.get(at, {}), self._own.get(mode, {})) if is_served[at] else ({}, {})
                )
                entry = judged(entry, self._rules_of(mode), its, own)
            values.append((None, value if entry is unchanged else encode_entry(entry)))
            held += entry.verdict == "held"
        log.append(topic, values)
        if held:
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

    def _rules_of(self, mode: str) -> Integrity:
        return self._rules.get(mode, _DEFAULTS)


@cache
def _signal(folder: str, target: str) -> Signal:
    """The function that `module:name` names. The module may lie beside the rules file."""
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return resolve_name(target)
    except Exception as error:
        raise Invalid(f"cannot load the signal {target}: {error!r}") from error
