"""Writes each player's current rating to the compacted `ratings` topic, at least once."""

import logging
import time
from collections.abc import Iterator
from functools import partial
from itertools import repeat

import numpy as np
import polars as pl

from ...core.arrays import Bools, Ints, grown, in_chunks
from ...core.errors import LadderlogError
from ...core.ids import BOT
from ...core.ladder.ladder import Ladder
from ...core.ratings.row import LAST_PLAYED, ROW, UNCERTAINTY, VALUE
from ...log.bookmarks import Bookmarks, Emitted
from ...log.framing import Framing
from ...log.log import RATINGS, Log, Record
from ...runtime.entries import entries_since
from ...schemas.records import RATING

logger = logging.getLogger("ladderlog")

SHARE = 0.03  # the most of its time that a ladder spends on this
PAUSE_S, RETRY_S = 1, 60
RUN_RATINGS, BUSY_RATINGS = 50_000, 2_000  # at a time: fewer while boards would wait for them
NONE, UNKNOWN = 0, 1  # in the place of a rating's hash
_UNDOING = ("correction", "void", "revert", "rules", "seed", "review", "ban", "merge", "erasure")
_MIXERS = np.array([3**39, 5**27, 7**22, 11**18, 13**17], np.uint64)


class RatingsEmitter:
    """Keeps a hash of each rating that the topic has, and sends those that differ."""

    def __init__(self, log: Log, framing: Framing, bookmarks: Bookmarks, game: str) -> None:
        self._log, self._framed, self._bookmarks, self._game = (
            log,
            framing.outbound,
            bookmarks,
            game,
        )
        self.emitted = bookmarks.emitted.get(game) or Emitted(0, 0)
        self._sent: dict[str, Ints] = {}  # by mode, and then by player
        self._next_look, self._seen_offset = 0.0, 0
        self._resume_at: dict[str, int] = {}  # by mode, the player after the last that was sent

    def start_from(self, ladder: Ladder) -> None:
        """Takes the ladder at the start of what was `emitted`, and then at its end."""
        now = _hashes(ladder)
        if ladder.offset == self.emitted.start:
            self._sent = now
        for mode, players in self._differing(now, len(ladder.players)).items():
            self._sent[mode][players] = UNKNOWN
        if ladder.offset > self.emitted.start and self._may_have_gone_back(ladder.offset):
            for mode in {*ladder.timeline.modes, *self._sent}:
                self._sent[mode] = np.full(len(ladder.players), UNKNOWN, np.uint64)

    def _may_have_gone_back(self, end: int) -> bool:
        """Tells whether a rating may be the same at both ends, and have been sent in between."""
        return any(entries_since(self._log, self._game, self.emitted.start, *_UNDOING, end=end))

    def emit(self, ladder: Ladder, is_last: bool) -> None:
        """Unless this `is_last`, it may leave some or all for a later call."""
        began, is_busy = time.monotonic(), ladder.offset > self._seen_offset > 0
        self._seen_offset = ladder.offset
        if ladder.offset <= self.emitted.start or (began < self._next_look and not is_last):
            return
        try:
            # In a large game, finding those that differ costs as much as sending a 500th of them.
            most = max(BUSY_RATINGS if is_busy else RUN_RATINGS, len(ladder.players) // 500)
            self._send(ladder, None if is_last else most)
            self._next_look = began + max(PAUSE_S, (time.monotonic() - began) / SHARE)
        except LadderlogError as error:  # such as a registry's outage, which must hold up no board
            logger.warning("new ratings of %s are waiting for their topic: %s", self._game, error)
            self._next_look = time.monotonic() + RETRY_S

    def _send(self, ladder: Ladder, most: int | None) -> None:
        """The players take turns, so that those who change often keep no others waiting."""
        now, is_whole = _hashes(ladder), True
        for mode, players in self._differing(now, len(ladder.players)).items():
            due = np.roll(players, -np.searchsorted(players, self._resume_at.get(mode, 0)))[:most]
            self._resume_at[mode] = due[-1] + 1
            is_whole &= len(due) == len(players)
            self._note(self.emitted._replace(end=ladder.offset))
            self._sent[mode][due] = UNKNOWN
            self._log.ensure(RATINGS)
            self._log.append(RATINGS, self._records(ladder, mode, due, now[mode][due] != NONE))
            self._sent[mode][due] = now[mode][due]
        if is_whole:
            self._note(Emitted(ladder.offset, ladder.offset))

    def _differing(self, now: dict[str, Ints], players: int) -> dict[str, Ints]:
        """Also fills out both to every mode and player."""
        found = {}
        for mode in {*self._sent, *now}:
            for hashes in (self._sent, now):
                hashes[mode] = grown(hashes.get(mode, np.zeros(0, np.uint64)), players)
            found[mode] = np.flatnonzero(self._sent[mode][:players] != now[mode][:players])
        return {mode: its for mode, its in found.items() if len(its)}

    def _records(
        self, ladder: Ladder, mode: str, players: Ints, is_rated: Bools
    ) -> Iterator[Record]:
        """Yields a rating, or else a tombstone, for each player who is not a bot."""
        for its, rated in zip(
            in_chunks(players, RUN_RATINGS), in_chunks(is_rated, RUN_RATINGS), strict=True
        ):
            names = ladder.players.names(its)
            keys = (f"{self._game}:{mode}:" + names).cast(pl.Binary)
            is_player = ~names.str.starts_with(BOT).to_numpy()
            yield from zip(keys.filter(is_player & ~rated).to_list(), repeat(None))
            if (rated := rated & is_player).any():
                values = self._values(ladder, mode, its[rated], names.filter(rated))
                yield from zip(keys.filter(rated).to_list(), values, strict=True)

    def _values(self, ladder: Ladder, mode: str, players: Ints, ids: pl.Series) -> Iterator[bytes]:
        ratings = ladder.rated_modes[mode]
        rows, caution = ratings.rows[players], ratings.versions[-1].settings.caution
        shown = np.rint(1000 * (rows[:, VALUE] - caution * rows[:, UNCERTAINTY])) / 1000
        columns = pl.DataFrame(rows, list(ROW), orient="row").with_columns(
            pl.col("games", "last_played").cast(pl.Int64),
            game=pl.lit(self._game),
            mode=pl.lit(mode),
            player_id=ids,
            rating=shown,
            offset=ladder.offset,
        )
        values = map(RATING.encode, columns.iter_rows(named=True))
        return map(partial(self._framed, RATINGS), values)

    def _note(self, emitted: Emitted) -> None:
        if emitted != self.emitted:
            self._bookmarks.emitted.put(self._game, value=emitted)
            self.emitted = emitted


def _hashes(ladder: Ladder) -> dict[str, Ints]:
    """An erased player has no rating, and nor has one whose last is of an earlier system."""
    found, erased = {}, ladder.players.array(ladder.moderation.erasures)
    for mode, ratings in ladder.rated_modes.items():
        chunks = in_chunks(ratings.rows.view(np.uint64))
        hashes = np.concatenate(
            [(it ^ it >> np.uint64(29)) @ _MIXERS | np.uint64(2) for it in chunks]
        )
        hashes[ratings.rows[:, LAST_PLAYED] < ratings.versions[-1].settings.since_ms] = NONE
        hashes[erased[erased < len(hashes)]] = NONE
        found[mode] = hashes
    return found
