"""Appends to one game's ledger for `validate`, and keeps that game's failures to itself."""

import logging
import time
from collections.abc import Iterator

from polars.exceptions import PanicException

from ...core.entries import Entry
from ...core.errors import Invalid, Unavailable
from ...core.ladder.references import needs_pinning, pinned
from ...runtime.deployment import Deployment
from ...runtime.fold import advance, current_ladder, ledger_end
from ...runtime.rulebook import Rulebook
from ...runtime.troubles import described
from ...schemas.records import decode_entry, encode_entry, entry_starts
from .scorer import CheatScorer, Refusal
from .validator import Judged

logger = logging.getLogger("ladderlog")

_NAMING_ENTRIES = entry_starts("revert", "review")
# These are this host's or a server's, and another attempt may do better. So they end the flow.
_NOT_THE_GAMES = (Unavailable, Invalid, OSError, MemoryError)


class LedgerWriter:
    def __init__(self, deployment: Deployment, rulebook: Rulebook, game: str) -> None:
        self._deployment, self._rulebook, self._game = deployment, rulebook, game
        self._scorer: CheatScorer | None = None
        self._failure, self._retry_s = "", 0.0

    def append(self, entries: list[Judged], amendments: list[Entry]) -> list[Refusal]:
        """Returns those that could not be appended: all that are left, if the ledger is broken."""
        refusals, done, began_s = list[Refusal](), 0, time.monotonic()
        try:
            for run in self._pinned(entries) if began_s >= self._retry_s else ():
                refusals += self._append_run(run, [] if done else amendments)
                done += len(run)
        except _NOT_THE_GAMES:
            raise
        except (Exception, PanicException) as error:
            logger.debug("%s failed", self._game, exc_info=True)
            self._scorer, self._failure = None, f"{self._game}: {described(error)}"
            # A failure that takes long to meet gets a tenth of the flow's time at most.
            self._retry_s = began_s + 10 * (time.monotonic() - began_s)
        if amendments and done < len(entries):
            self._rulebook.expect_nothing(self._game)
        elif amendments:
            self._rulebook.complete_marks(self._game)
        return refusals + [Refusal(one, self._failure) for one in entries[done:]]

    def _append_run(self, run: list[Judged], amendments: list[Entry]) -> list[Refusal]:
        self._scorer = self._scorer or CheatScorer(self._deployment, self._rulebook, self._game)
        scored = self._scorer.score(run)
        for entry in amendments:
            self._rulebook.mark(self._game, entry)
        self._scorer.append(scored)
        return scored.refusals

    def _pinned(self, entries: list[Judged]) -> Iterator[list[Judged]]:
        """The entries in runs, of which each must be appended before the next is asked for.

        A revert or a review that another program sent with offsets alone gets the ids that those
        stand for. That takes the ladder of all that comes before it.
        """
        start, ladder = 0, None
        for at, (value, verdict, is_served, record) in enumerate(entries):
            entry = decode_entry(value) if value.startswith(_NAMING_ENTRIES) else None
            if entry and needs_pinning(entry.kind, entry.body):
                if at > start:
                    yield entries[start:at]
                ladder = ladder or current_ladder(self._deployment, self._game)
                advance(
                    self._deployment, self._game, ladder, ledger_end(self._deployment, self._game)
                )
                entry = entry._replace(body=pinned(ladder, entry.kind, entry.body))
                entries[at] = encode_entry(entry), verdict, is_served, record
                start = at
        yield entries[start:]
