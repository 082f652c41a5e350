"""Checks a decoded batch, and sorts it into rejects and each game's entries."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...core.errors import Unsafe
from ...core.integrity import columns
from ...core.integrity.verdict import Evidence, Readings, broken_limits, own_readings
from ...core.rules_history import RULES_HISTORY_KINDS
from ...log.log import Record
from ...runtime.rejecting import reject
from ...runtime.worker import Keyed, Worker
from .checks import Checks
from .drafts import Decoded, Draft
from .own_code import own_signals
from .receipts import Receipt
from .unscored import Unscored, joined

REFRESH_S = 1
RUN_DRAFTS = 250  # so that a run stays in the processor's cache from step to step


class Checked(NamedTuple):
    topic: str
    receipt: Receipt
    games: dict[str, Unscored]
    rejects: list[Record]
    troubles: dict[str, str]  # by game, why a team's own signal failed


class Checker:
    """Takes a run of records through one check at a time.

    CPython runs a short loop a third faster than the same work in one long one.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker, self._rulebook, self._checks = worker, worker.rulebook, Checks(worker)
        self._refreshed_s = 0.0

    def check(self, decoded: Decoded) -> Checked:
        topic, read_s, receipt, drafts = decoded
        began_s, parts, failed, troubles = time.monotonic(), defaultdict(list), [], {}
        if self._worker.count > 1 and began_s > self._refreshed_s + REFRESH_S:
            self._refresh()  # another worker may have read new rules
        self._checks.begin(read_s)
        for run in _runs(drafts):
            self._check(run, may_refresh=self._refreshed_s < began_s)
            of_game = defaultdict(list)
            for draft in run:
                if not draft.error:
                    of_game[draft.command.game].append(draft)
            for game, its in of_game.items():
                parts[game].append(self._columns(game, its))
            failed += [(one, its.error) for its in run if its.error for one in its.records]
            troubles |= {
                one.command.game: str(one.error) for one in run if isinstance(one.error, Unsafe)
            }
            if _amends(last := run[-1]):
                self._rulebook.assume_pending(last.command.game, last.entry)
        receipt = receipt.split(len(parts) + 1)
        games = {game: joined(its)._replace(receipts=[receipt]) for game, its in parts.items()}
        log, at_ms = self._worker.log, self._checks.time_ms
        rejects = [reject(log, one.origin, (one.key, one.value), why, at_ms) for one, why in failed]
        return Checked(topic, receipt, games, rejects, troubles)

    def _check(self, run: list[Draft], may_refresh: bool) -> None:
        decoded = [draft for draft in run if not (draft.error or draft.assembly)]
        self._checks.take_through(decoded)
        if may_refresh and (failed := [draft for draft in decoded if draft.error]):
            self._refresh()  # a game may have begun, or another process changed its rules
            for draft in failed:
                draft.error = None
            self._checks.take_through(failed)

    def _refresh(self) -> None:
        self._rulebook.refresh()
        self._refreshed_s = time.monotonic()

    def _columns(self, game: str, drafts: list[Draft]) -> Unscored:
        custom, history = self._custom_readings(game, drafts), self._rulebook.history(game)
        drafts = [draft for draft in drafts if not draft.error]
        results, others, from_servers, evidence = {}, {}, {}, {}
        for row, draft in enumerate(drafts):
            entry = draft.entry
            if entry.kind == "result":
                results[row], mode = entry, entry.body["mode"]
                limits = broken_limits(entry.body, entry.recorded_at, history.mode_settings(mode))
                if limits or draft in custom:
                    evidence[row] = Evidence(mode, limits, custom.get(draft, {}))
                if draft.result:
                    from_servers[row] = entry.body["match_id"]
            elif entry.kind != "correction":
                others[row] = entry
        encoded, records = [one.encoded for one in drafts], [(one.key, one.value) for one in drafts]
        rows = columns.of_entries(results)
        gathered = {
            row: [(one.origin, (one.key, one.value)) for one in draft.records[:-1]]
            for row, draft in enumerate(drafts)
            if draft.assembly
        }
        return Unscored([], encoded, records, gathered, from_servers, evidence, others, rows)

    def _custom_readings(self, game: str, drafts: list[Draft]) -> dict[Draft, Readings]:
        """Runs a team's own signals on servers' results. One on which they fail gets an error."""
        from_servers, readings = [draft for draft in drafts if draft.result], {}
        config = self._worker.deployment.settings.config
        signals = own_signals(config, self._rulebook.history(game).rules) if from_servers else {}
        for draft in from_servers if signals else ():
            match = draft.entry.body
            try:
                readings[draft] = own_readings(match, signals.get(match["mode"], {}))
            except Unsafe as error:
                draft.error = error
        return readings


def by_game(worker: Worker, checked: Checked) -> list[Keyed[Unscored]]:
    """A game that began after this worker did goes to the first, until the flow starts again."""
    numbers = worker.game_numbers
    return [Keyed(game, numbers.get(game, 0), its) for game, its in checked.games.items()]


def _runs(drafts: list[Draft]) -> Iterator[list[Draft]]:
    """Takes the drafts out of their list, a run at a time, so that each is freed once checked.

    A change of rules ends its run, since it bears on the records after it.
    """
    while run := drafts[:RUN_DRAFTS]:
        end = next((at for at, draft in enumerate(run, 1) if _amends(draft)), len(run))
        del drafts[:end]
        yield run[:end]


def _amends(draft: Draft) -> bool:
    return not (draft.error or draft.result) and draft.command.kind in RULES_HISTORY_KINDS
