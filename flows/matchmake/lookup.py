"""Finds the ratings of the players on new tickets, and never keeps a tick waiting for long."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ...core.errors import LadderlogError
from ...core.ids import clean_id
from ...core.ladder.ratings import RatedVersion, rated_versions
from ...core.matchmaking.memory import Recent
from ...core.matchmaking.records import Member, Request
from ...core.ratings.odds import as_of_now
from ...core.ratings.row import NO_ROW, UNCERTAINTY, VALUE
from ...core.timeline import Timeline
from ...core.times import DAY_MS, LATEST_MS
from ...log.log import kept_bounds, ledger
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.games import Games
from ...runtime.rulebook import Rulebook
from ...sinks.reader import BoardReader
from ...sinks.store import shown_offset

logger = logging.getLogger("ladderlog")

T = TypeVar("T")
Rating = tuple[float, float]  # and its uncertainty
Asked = tuple[str, str | None]  # a ticket's game, and its mode if it names one
Restrictions = tuple[bytes | None, dict[str, bytes]]  # a stamp, and each player's

PATIENCE_S, PATIENCE_A_PLAYER_S = 0.25, 50e-6
RESTRICTIONS_PATIENCE_S = 3  # a long list takes a while, and a frozen store is not asked twice
NO_STAMP = b"none yet"
LAST_KNOWN_PLAYERS = 500_000  # of a mode
ENDS_KEPT = 1000


class StoreLookup:
    """Reads the store for all the zones of one worker."""

    def __init__(self, deployment: Deployment, rulebook: Rulebook, games: Games) -> None:
        self._ledgers, self._reader = deployment.ledgers, BoardReader(deployment.store)
        self._log, self._store = deployment.log, deployment.store
        self._begun, self._rated = rulebook.games(), _rated_modes(rulebook, games)
        self._last_known = defaultdict(partial(Recent[Rating], 7 * DAY_MS, LAST_KNOWN_PLAYERS))
        self._asker = ThreadPoolExecutor(1, "lookup")
        self._asked: Future[Any] | None = None
        self._quiet_until = 0.0

    def add_ratings(self, requests: list[Request]) -> None:
        """Gives each member who came without a rating the latest one, and its source."""
        unrated: defaultdict[Asked, list[Member]] = defaultdict(list)
        for one in requests:
            for member in one.body["members"] if one.kind == "ticket" else ():
                if member["rating"] is None or "source" in member:
                    unrated[one.game, one.body["mode"]].append(member)
        for (game, named), members in unrated.items():
            if (game, named) in self._rated:
                self._look_up(game, *self._rated[game, named], members)

    def _look_up(self, game: str, mode: str, version: RatedVersion, members: list[Member]) -> None:
        ids = [clean_id(one["player_id"]) for one in members]
        last_known, time_ms = self._last_known[game, mode], now_ms()
        patience_s = PATIENCE_S + PATIENCE_A_PLAYER_S * len(ids)
        found = self._ask(partial(self._reader.ratings, game, mode, ids), patience_s)
        if found is None:
            for member, last in zip(members, map(last_known.get, ids), strict=True):
                member["source"] = "last_known" if last else "store_down"
                member["rating"], member["uncertainty"] = last or (None, None)
            return
        rows = np.array([row or NO_ROW for row in found])
        as_of_now(version.at(time_ms)[0], rows, time_ms)
        ratings = list(zip(rows[:, VALUE].tolist(), rows[:, UNCERTAINTY].tolist(), strict=True))
        for player_id, member, stored, rating in zip(ids, members, found, ratings, strict=True):
            member["rating"], member["uncertainty"] = rating
            member["source"] = "store" if stored else "starting"
            if stored:
                last_known.put(player_id, rating, time_ms)
        last_known.forget(time_ms)

    def restrictions(self, game: str, stamp: bytes | None) -> Restrictions | None:
        """Returns who is banned or a smurf, unless that still has this stamp or cannot be learnt.

        The first time, the ledger answers if the store cannot, so that no banned player gets in.
        """
        answer = self._ask(partial(self._reader.restrictions, game, stamp), RESTRICTIONS_PATIENCE_S)
        if answer is None and stamp == NO_STAMP and game in self._begun:
            return b"of the ledger", self._ledgers.current(game).moderation.restrictions
        return answer

    def offsets(self, game: str) -> tuple[int, int] | None:
        """Returns where a game's ledger ends, and the offset before which the store has it all."""
        end = kept_bounds(self._log, ledger(game))[1]
        found = self._ask(lambda: shown_offset(self._store, self._store.catalog(game)), PATIENCE_S)
        return None if found is None else (end, found)

    def _ask(self, question: Callable[[], T], patience_s: float) -> T | None:
        """Returns None if the store fails, is slow, or still owes the answer before."""
        if self._asked and not self._asked.done():
            return None
        self._asked = self._asker.submit(_attempt, question)
        wait([self._asked], patience_s)
        answer, trouble = self._asked.result() if self._asked.done() else (None, "it is slow")
        if trouble and time.monotonic() >= self._quiet_until:
            logger.warning("matching goes on without the store: %s", trouble)
            self._quiet_until = time.monotonic() + 60
        return answer


class Freshness:
    """Learns up to when the store has the results of a game's matches.

    A match ends only after its result is in the ledger. So once the store has reached where the
    ledger ended at some time, it has the result of each match that had ended by then.
    """

    def __init__(self, lookup: StoreLookup, game: str) -> None:
        self._lookup, self._game, self._rated_until_ms = lookup, game, 0
        self._ends = deque[tuple[int, int]](maxlen=ENDS_KEPT)  # each a time, and the ledger's then

    def rated_until_ms(self, time_ms: int) -> int:
        if found := self._lookup.offsets(self._game):
            end, shown = found
            self._ends.append((time_ms, end))
            while self._ends and self._ends[0][1] <= shown:
                self._rated_until_ms, _ = self._ends.popleft()
        return self._rated_until_ms


def _attempt(question: Callable[[], T]) -> tuple[T | None, str | None]:
    """An error is kept as text: its traceback is a cycle, which `collect_young` would freeze."""
    try:
        return question(), None
    except LadderlogError as error:
        return None, str(error)


def _rated_modes(rulebook: Rulebook, games: Games) -> dict[Asked, tuple[str, RatedVersion]]:
    """Finds the modes that are rated now, each with its name and its rating settings."""
    found = {}
    for game, rules in games.with_matchmaking.items():
        timeline = rulebook.timeline(game) if game in rulebook.games() else Timeline.of(rules)
        for mode in rules.matched_modes:
            versions = rated_versions(timeline, mode)
            if versions and versions[-1].end_ms == LATEST_MS:
                found[game, mode] = mode, versions[-1]
                if len(rules.matched_modes) == 1:
                    found[game, None] = mode, versions[-1]
    return found
