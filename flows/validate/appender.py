"""Appends what `validate` has judged."""

import logging
from collections import defaultdict
from functools import cache, partial

from ...core.entries import Entry
from ...core.ids import without_ids
from ...core.matchmaking.records import Request
from ...log.bookmarks import Bookmark, input_mark
from ...log.log import REJECTS, REQUESTS, Record, Topic, TopicInfo
from ...runtime import metrics
from ...runtime.deployment import Deployment
from ...runtime.profiles import forget_player
from ...runtime.rejecting import reject
from ...runtime.rulebook import Rulebook
from ...runtime.troubles import Troubles
from ...schemas.matchmaking import encode_request
from ...schemas.records import REJECT, decode_entry
from .days import Days
from .ledger_writer import LedgerWriter
from .scorer import Refusal
from .validator import Verdicts

logger = logging.getLogger("ladderlog")


class Appender:
    """At least once: after a crash the batch is read again, and gets the same ids."""

    def __init__(
        self, deployment: Deployment, rulebook: Rulebook, infos: dict[Topic, TopicInfo]
    ) -> None:
        self._deployment, self._rulebook, self._infos = deployment, rulebook, infos
        self._days = Days(deployment, rulebook)
        self._writer = cache(partial(LedgerWriter, deployment, rulebook))

    def append(self, judged: list[Verdicts]) -> None:
        """All that has been judged since the last call goes together, to share the round trips."""
        bookmarks, ends = self._rulebook.bookmarks, {}
        for verdicts in judged:
            if verdicts.end is not None:
                topic, partition, _ = verdicts.span
                ends[input_mark(topic, partition)] = Bookmark(self._infos[topic].id, verdicts.end)
        if ends:
            # 1. Score and append the entries and all that follows from them, and wait for it.
            unerased = self._append_entries(judged)
            self._release_seats(judged)
            for verdicts in judged:
                for game, player_id in verdicts.erasures:
                    if (game, player_id) not in unerased:
                        forget_player(self._deployment, bookmarks, game, player_id)
                self._append_rejects(verdicts.span.topic.name, verdicts.rejects)
            # 2. Only then move the bookmarks.
            bookmarks.set_all(ends)
        self._days.poll()

    def _append_entries(self, judged: list[Verdicts]) -> set[tuple[str, str]]:
        """Returns the erasures that were rejected, each as its game and player."""
        entries, amendments = defaultdict(list), defaultdict(list)
        for verdicts in judged:
            for game, entry in verdicts.amendments:
                amendments[game].append(entry)
            for game, its in verdicts.entries.items():
                entries[game] += its
        if entries.keys() - self._rulebook.games():  # another worker has learnt of a new game
            self._rulebook.refresh()
        unerased = set()
        for game, its in entries.items():
            for entry in self._reject(game, self._writer(game).append(its, amendments[game])):
                if entry.kind == "erasure":
                    unerased.add((game, entry.body["player_id"]))
        return unerased

    def _reject(self, game: str, refusals: list[Refusal]) -> list[Entry]:
        """Sends a game's refused records to rejects, and returns their entries."""
        entries, rejects, trouble = [], defaultdict(list), None
        for (value, _, is_served, record), reason in refusals:
            entries.append(entry := decode_entry(value))
            assert entry.origin is not None
            one = reject(self._deployment.log, entry.origin, record, reason, entry.recorded_at)
            rejects[entry.origin["topic"]].append(one)
            trouble = reason if is_served else trouble  # a command's sender is told anyway
        if trouble:
            Troubles(self._rulebook.bookmarks).note(game, "validate", trouble)
        for topic, its in rejects.items():
            self._append_rejects(topic, its)
        return entries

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

    def _append_rejects(self, topic: str, rejects: list[Record]) -> None:
        metrics.REJECTED.labels(topic).inc(len(rejects))
        if rejects:
            self._deployment.log.append(REJECTS, rejects)
            reason = without_ids(REJECT.decode(rejects[-1][1])["reason"])
            message = "%d record(s) of %s went to rejects, the last because: %s"
            logger.warning(message, len(rejects), topic, reason)


def _release(game: str, match_ids: list[str]) -> Record:
    return game.encode(), encode_request(Request(game, "release", {"match_ids": match_ids}))
