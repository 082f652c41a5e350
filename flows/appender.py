"""Appends what `validate` has judged."""

import logging
from collections import defaultdict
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
        self._days = Days(deployment, rulebook)
        self._inspector = cache(partial(Inspector, deployment))
        for game in deployment.games:
            self._inspector(game)  # so that a signal that cannot be loaded is named now

    def append(self, judged: list[Verdicts]) -> None:
        """All that has been judged since the last call goes together, to share the round trips."""
        if news := [one for one in judged if one.end is not None]:
            # 1. Inspect and append the entries, seat releases and rejects, and wait for them.
            self._append_entries(news)
            for verdicts in news:
                self._append_rejects(verdicts)
            # 2. Only then move the bookmarks.
            self._rulebook.bookmarks.set_all(
                {
                    input_mark(topic, at): (self._infos[topic].id, end or 0)
                    for (topic, at, _), end, *_ in news
                }
            )
        self._days.poll()

    def _append_entries(self, news: list[Verdicts]) -> None:
        rulebook, entries, releases = self._rulebook, defaultdict(list), []
        for verdicts in news:
            for game, its in verdicts.entries.items():
                entries[game] += its
            for game in verdicts.served.keys() & self._deployment.matched_games.keys():
                release = Request(game, "release", {"match_ids": verdicts.served[game]})
                releases.append((game.encode(), encode_request(release)))
        if entries.keys() - rulebook.games():  # another worker has learnt of a new game
            rulebook.refresh()
        for amendment in (amendments := [one for verdicts in news for one in verdicts.amendments]):
            rulebook.mark(*amendment)
        for game, its in entries.items():
            self._inspector(game).append(its)
        if amendments:
            rulebook.refresh()
        if releases:
            self._deployment.log.append(REQUESTS, releases)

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
