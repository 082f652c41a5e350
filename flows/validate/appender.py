"""The writes of `validate`: rejects, ledger entries, and what follows from those entries."""

import logging
from collections import Counter, defaultdict

from ...core.entries import VERDICTS
from ...core.ladder.references import needs_pinning, pinned
from ...core.matchmaking.records import Request
from ...core.rules_history import RULES_HISTORY_KINDS
from ...log.log import REQUESTS, Record, ledger
from ...runtime import metrics
from ...runtime.erasures import Erasures
from ...runtime.ledgers import extend
from ...runtime.profiles import remove_profiles
from ...runtime.rejecting import append_rejects, reject
from ...runtime.requests import append_requests
from ...runtime.troubles import note_trouble
from ...runtime.worker import Worker
from ...schemas.matchmaking import encode_request
from ...schemas.records import decode_entry, encode_entry
from .checker import Checked
from .findings import ACCEPTED
from .receipts import Receipt
from .scorer import Scored
from .unscored import Unscored

logger = logging.getLogger("ladderlog")


class Appender:
    """Writes at least once. It returns a receipt only for what is stored."""

    def __init__(self, worker: Worker) -> None:
        self._log, self._rulebook, self._games = worker.log, worker.rulebook, worker.games
        self._ledgers = worker.deployment.ledgers

    def reject(self, checked: Checked) -> list[Receipt]:
        for game, trouble in checked.troubles.items():
            note_trouble(self._rulebook.bookmarks, game, "validate", trouble)
        append_rejects(self._log, checked.topic, checked.rejects)
        return [checked.receipt]

    def append(self, scored: Scored) -> list[Receipt]:
        """Appends one game's entries. If that game has failed, their records go to rejects."""
        scorer, entries, values, verdicts = scored
        game, is_stored = scorer.game, False
        if values is not None:
            with scorer.isolated():
                self._append_entries(game, entries, values)
                scorer.checkpoint()
                is_stored = True
        if is_stored:
            self._carry_out_erasures(game, entries)
            _count(game, Counter(verdicts))
        else:
            self._reject_all(game, entries, scorer.failure)
        if game in self._games.with_matchmaking and entries.from_servers:
            self._release_seats(game, list(entries.from_servers.values()))
        return entries.receipts

    def _append_entries(self, game: str, entries: Unscored, values: list[bytes]) -> None:
        self._add_entry_ids(game, entries, values)
        amendments = [one for one in entries.others.values() if one.kind in RULES_HISTORY_KINDS]
        for entry in amendments:
            self._rulebook.bookmark_pending(game, entry)
        self._log.append(ledger(game), [(None, value) for value in values])
        if amendments:
            self._rulebook.copy_amendments(game)

    def _add_entry_ids(self, game: str, entries: Unscored, values: list[bytes]) -> None:
        """Adds ids to the reverts and reviews that another program sent with offsets alone."""
        ladder, folded = None, 0
        for row, entry in entries.others.items():
            if needs_pinning(entry.kind, entry.body):
                ladder = ladder or self._ledgers.current(game)
                extend(ladder, values[folded:row])
                entry = entry._replace(body=pinned(ladder, entry.kind, entry.body))
                values[row], folded = encode_entry(entry), row

    def _carry_out_erasures(self, game: str, entries: Unscored) -> None:
        if erasures := [one for one in entries.others.values() if one.kind == "erasure"]:
            Erasures(self._rulebook.bookmarks, [game]).add(erasures)
            remove_profiles(self._log, game, [one.body["player_id"] for one in erasures])

    def _reject_all(self, game: str, entries: Unscored, reason: str) -> None:
        self._rulebook.drop_pending(game)
        if entries.from_servers:  # a command's sender is told anyway
            note_trouble(self._rulebook.bookmarks, game, "validate", reason)
        by_topic = defaultdict(list)
        for row, (before, after) in enumerate(entries.encoded):
            entry = decode_entry(before + ACCEPTED + after)
            assert entry.origin is not None
            records = [*entries.gathered.get(row, ()), (entry.origin, entries.records[row])]
            rejects = (reject(self._log, *one, reason, entry.recorded_at) for one in records)
            by_topic[entry.origin["topic"]] += rejects
        for topic, rejects in by_topic.items():
            append_rejects(self._log, topic, rejects)

    def _release_seats(self, game: str, match_ids: list[str]) -> None:
        def encoded(part: list[str]) -> Record:
            return None, encode_request(Request(game, "release", {"match_ids": part}))

        parts = self._log.sizes.split(REQUESTS, match_ids, encoded)
        releases = [Request(game, "release", None, value=value) for _, value in parts]
        append_requests(self._log, self._games.zoning, releases)


def _count(game: str, verdicts: Counter[str]) -> None:
    for verdict in VERDICTS:
        metrics.ENTRIES.labels(game, verdict).inc(verdicts[verdict])
    if held := verdicts["held"]:
        logger.warning("%s: %d result(s) are held; see `ladderlog review list`", game, held)
