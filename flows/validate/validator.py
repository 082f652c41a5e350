"""Turns each record that `validate` reads into a ledger entry or a reject."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from ...core.entries import Entry, Verdict
from ...core.errors import Invalid, NotFound
from ...core.rules_history import RULES_HISTORY_KINDS
from ...log.log import Record
from ...log.source import Batch, PartitionRange
from ...runtime.deployment import Deployment
from ...runtime.rejecting import reject
from ...runtime.rulebook import Rulebook
from .parser import Draft, Parser, Step

REFRESH_S = 1
RUN_DRAFTS = 250  # so that a run stays in the processor's cache from step to step

# An entry, its verdict, whether a server sent it, and the record that it was made from.
Judged = tuple[bytes, Verdict, bool, Record]


class Verdicts(NamedTuple):
    """It may cross to another worker, so entries are bytes."""

    span: PartitionRange
    end: int | None  # of the records, if there were any
    entries: defaultdict[str, list[Judged]]  # by game
    amendments: list[tuple[str, Entry]]  # those of them that are rules or reverts
    erasures: list[tuple[str, str]]  # the game and the player
    served: defaultdict[str, list[str]]  # by game, the matches that a server has reported
    rejects: list[Record]


class Validator:
    """Takes a run of records through one step at a time.

    CPython runs a short loop a third faster than the same work in one long one.
    """

    def __init__(
        self, deployment: Deployment, rulebook: Rulebook, topic_ids: dict[str, str]
    ) -> None:
        self._is_in_cluster, self._rulebook = bool(deployment.settings.cluster), rulebook
        self._parser = Parser(deployment, rulebook, topic_ids)
        self._log, self._refreshed_s = deployment.log, 0.0

    def validate(self, batch: Batch) -> Verdicts:
        end = batch.records.end if batch.is_news else None
        verdicts = Verdicts(batch.span, end, defaultdict(list), [], [], defaultdict(list), [])
        began_s = time.monotonic()
        if self._is_in_cluster and began_s > self._refreshed_s + REFRESH_S:
            self._refresh()
        if batch.records.offsets:
            self._parser.begin(batch.read_s)
        for drafts in _drafts(batch):
            _take_through([self._parser.decode], drafts)
            for run in _cut_after_amendments(drafts):
                self._check(run, may_refresh=self._refreshed_s < began_s)
                for draft in run:
                    self._record(draft, verdicts)
        return verdicts

    def _check(self, run: list[Draft], may_refresh: bool) -> None:
        decoded = [draft for draft in run if not draft.error]
        _take_through(self._parser.steps, decoded)
        failed = [draft for draft in decoded if draft.error]
        if failed and may_refresh:
            self._refresh()  # a game may have begun, or another worker changed its rules
            for draft in failed:
                draft.error = None
            _take_through(self._parser.steps, failed)

    def _refresh(self) -> None:
        self._rulebook.refresh()
        self._refreshed_s = time.monotonic()

    def _record(self, draft: Draft, verdicts: Verdicts) -> None:
        if draft.error:
            record, time_ms = (draft.key, draft.value), self._parser.time_ms
            verdicts.rejects.append(reject(self._log, draft.origin, record, draft.error, time_ms))
            return
        game, entry, is_served = draft.command.game, draft.entry, draft.result is not None
        record = draft.key, draft.value
        verdicts.entries[game].append((draft.encoded, entry.verdict, is_served, record))
        if is_served:
            verdicts.served[game].append(entry.body["match_id"])
        elif entry.kind == "erasure":
            verdicts.erasures.append((game, entry.body["player_id"]))
        elif _amends(draft):
            self._rulebook.expect(game, entry)
            verdicts.amendments.append((game, entry))


def _drafts(batch: Batch) -> Iterator[list[Draft]]:
    topic, partition = batch.span.topic.name, batch.span.partition
    drafts = (
        Draft({"topic": topic, "partition": partition, "offset": offset}, key, value)
        for offset, key, value in zip(*batch.records[:3], strict=True)
    )
    while some := list(islice(drafts, RUN_DRAFTS)):
        yield some


def _cut_after_amendments(drafts: list[Draft]) -> Iterator[list[Draft]]:
    """A change of rules bears on the records after it, so they must wait for it."""
    ends = [at for at, draft in enumerate(drafts[:-1], 1) if _amends(draft)]
    return (drafts[start:end] for start, end in pairwise([0, *ends, len(drafts)]))


def _take_through(steps: list[Step], drafts: list[Draft]) -> None:
    for step in steps:
        for draft in drafts:
            try:
                if not draft.error:
                    step(draft)
            except (Invalid, NotFound) as error:
                draft.error = error.with_traceback(None)


def _amends(draft: Draft) -> bool:
    return not (draft.error or draft.result) and draft.command.kind in RULES_HISTORY_KINDS
