"""Appends what `validate` has judged."""

import logging
from functools import cache, partial

from ..core.matchmaking.records import Request
from ..log.bookmarks import input_mark
from ..log.log import REJECTS, REQUESTS, Topic, TopicInfo
from ..schemas.matchmaking import encode_request
from ..schemas.records import REJECT
from . import metrics
from .days import Days
from .deployment import Deployment
from .inspector import Inspector
from .judge import Verdicts
from .rulebook import Rulebook

logger = logging.getLogger("ladderlog")


class Appender:
    """At least once: after a crash the batch is read again, and gets the same ids."""

    def __init__(
        self, deployment: Deployment, rulebook: Rulebook, infos: dict[Topic, TopicInfo]
    ) -> None:
        self._deployment, self._rulebook, self._infos = deployment, rulebook, infos
        self._days, self._inspector = (
            Days(deployment, rulebook),
            cache(partial(Inspector, deployment)),
        )
        for game in deployment.games:
            self._inspector(game)  # so that a signal that cannot be loaded is named now

    def append(self, verdicts: Verdicts) -> None:
        if verdicts.end is not None:
            topic, partition, _ = verdicts.span
            # 1. Inspect and append the entries, seat releases and rejects, and wait for them.
            self._append_entries(verdicts)
            self._append_rejects(verdicts)
            # 2. Only then move the bookmark.
            self._rulebook.bookmarks.set(
                input_mark(topic, partition), self._infos[topic], verdicts.end
            )
        self._days.poll()

    def _append_entries(self, verdicts: Verdicts) -> None:
        rulebook = self._rulebook
        if verdicts.entries.keys() - rulebook.games():  # another worker has learnt of a new game
            rulebook.refresh()
        for amendment in verdicts.amendments:
            rulebook.mark(*amendment)
        for game, entries in verdicts.entries.items():
            self._inspector(game).append(entries)
        if verdicts.amendments:
            rulebook.refresh()
        for game in verdicts.served.keys() & self._deployment.matched_games.keys():
            release = Request(game, "release", {"match_ids": verdicts.served[game]})
            self._deployment.log.append(REQUESTS, [(game.encode(), encode_request(release))])

    def _append_rejects(self, verdicts: Verdicts) -> None:
        rejects, topic = verdicts.rejects, verdicts.span.topic.name
        metrics.REJECTED.labels(topic).inc(len(rejects))
        if rejects:
            self._deployment.log.append(REJECTS, rejects)
            reason = REJECT.decode(rejects[-1][1])["reason"]
            logger.warning(
                "%d record(s) of %s went to rejects, the last because: %s",
                len(rejects),
                topic,
                reason,
            )
