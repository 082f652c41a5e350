"""Appends what `validate` has judged."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from ..core.ladder.references import needs_pinning, pinned
from ..core.matchmaking.records import Request
from ..log.bookmarks import Bookmark, input_mark
from ..log.log import REJECTS, REQUESTS, Record, Topic, TopicInfo
from ..schemas.matchmaking import encode_request
from ..schemas.records import REJECT, decode_entry, encode_entry, entry_starts
from . import metrics
from .days import Days
from .deployment import Deployment
from .fold import advance, current_ladder, ledger_end
from .inspector import Inspector
from .judge import Judged, Verdicts
from .profiles import forget_player
from .rulebook import Rulebook

logger = logging.getLogger("ladderlog")

_NAMING_ENTRIES = entry_starts("revert", "review")


class Appender:
    """At least once: after a crash the batch is read again, and gets the same ids."""

    def __init__(
        self, deployment: Deployment, rulebook: Rulebook, infos: dict[Topic, TopicInfo]
    ) -> None:
        self._deployment, self._rulebook, self._infos = deployment, rulebook, infos
        self._days = Days(deployment, rulebook)
        self._inspector = cache(partial(Inspector, deployment, rulebook))

    def append(self, judged: list[Verdicts]) -> None:
        """All that has been judged since the last call goes together, to share the round trips."""
        bookmarks, ends = self._rulebook.bookmarks, {}
        for verdicts in judged:
            if verdicts.end is not None:
                topic, partition, _ = verdicts.span
                ends[input_mark(topic, partition)] = Bookmark(self._infos[topic].id, verdicts.end)
        if ends:
            # 1. Inspect and append the entries and all that follows from them, and wait for it.
            self._append_entries(judged)
            self._release_seats(judged)
            for verdicts in judged:
                for game, player_id in verdicts.erasures:
                    forget_player(self._deployment, bookmarks, game, player_id)
                self._append_rejects(verdicts)
            # 2. Only then move the bookmarks.
            bookmarks.set_all(ends)
        self._days.poll()

    def _append_entries(self, judged: list[Verdicts]) -> None:
        entries, amendments = defaultdict(list), []
        for verdicts in judged:
            amendments += verdicts.amendments
            for game, its in verdicts.entries.items():
                entries[game] += its
        if entries.keys() - self._rulebook.games():  # another worker has learnt of a new game
            self._rulebook.refresh()
        for game, entry in amendments:
            self._rulebook.mark(game, entry)
        for game, its in entries.items():
            for run in self._pinned(game, its):
                self._inspector(game).append(run)
        for game in {game for game, _ in amendments}:
            self._rulebook.complete_marks(game)

    def _pinned(self, game: str, entries: list[Judged]) -> Iterator[list[Judged]]:
        """The entries in runs, of which each must be appended before the next is asked for.

        A revert or a review that another program sent with offsets alone gets the ids that those
        stand for. That takes the ladder of all that comes before it.
        """
        start, ladder = 0, None
        for at, (value, verdict, is_served) in enumerate(entries):
            entry = decode_entry(value) if value.startswith(_NAMING_ENTRIES) else None
            if entry and needs_pinning(entry.kind, entry.body):
                if at > start:
                    yield entries[start:at]
                ladder = ladder or current_ladder(self._deployment, game)
                advance(self._deployment, game, ladder, ledger_end(self._deployment, game))
                entry = entry._replace(body=pinned(ladder, entry.kind, entry.body))
                start, entries[at] = at, (encode_entry(entry), verdict, is_served)
        yield entries[start:]

    def _release_seats(self, judged: list[Verdicts]) -> None:
        releases = [
            release
            for verdicts in judged
            for game, match_ids in verdicts.served.items()
            if game in self._deployment.matched_games
            for release in self._deployment.log.sizes.split(
                REQUESTS, match_ids, partial(_release, game)
            )
        ]
        if releases:
            self._deployment.log.append(REQUESTS, releases)

    def _append_rejects(self, verdicts: Verdicts) -> None:
        rejects, topic = verdicts.rejects, verdicts.span.topic.name
        metrics.REJECTED.labels(topic).inc(len(rejects))
        if rejects:
            self._deployment.log.append(REJECTS, rejects)
            reason = REJECT.decode(rejects[-1][1])["reason"]
            message = "%d record(s) of %s went to rejects, the last because: %s"
            logger.warning(message, len(rejects), topic, reason)


def _release(game: str, match_ids: list[str]) -> Record:
    return game.encode(), encode_request(Request(game, "release", {"match_ids": match_ids}))
