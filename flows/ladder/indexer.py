"""Keeps a game's history index up to date, beside its ladder."""

import logging
import time
from functools import partial

from ...core.audit.snapshot import Snapshot
from ...core.errors import Unavailable
from ...core.ladder.aliases import first_played_ms
from ...core.ladder.ladder import Ladder
from ...core.times import EARLIEST_MS, LATEST_MS
from ...runtime.background import BackgroundCalls, NotYet
from ...sinks.index.files import IndexFiles, Manifest
from ...sinks.index.parts import Parts, Uploads
from ...sinks.index.tables import Tables
from ...sinks.index.writer import IndexWriter, Loaded, Replaced

logger = logging.getLogger("ladderlog")

SHARE = 0.03  # of the time, that making the index may take
LONGEST_PAUSE_S = 2  # between updates, whatever that share asks for
STEP_S = 1  # after which a step begins no further part
BEAT_S, RETRY_S = 15, 60
PATIENCE_S = 10  # with each step, in a run that ends


class Indexer:
    """Makes and writes the parts on another thread, from a snapshot, so that no board waits."""

    def __init__(
        self, files: IndexFiles, game: str, until_idle: bool, may_begin: bool = True
    ) -> None:
        """Unless it `may_begin` an index, it only keeps up one that is there."""
        self._may_begin = may_begin
        self._writer, self._game, self._until_idle = IndexWriter(files), game, until_idle
        self._background, self._patience_s = BackgroundCalls(), PATIENCE_S * until_idle
        self._draft: Draft | None = None
        self._next_s = self._beat_s = 0.0

    def update(self, ladder: Ladder, as_of_s: float) -> None:
        """Begins the next step, if one is due. In a run that ends, it takes them all."""
        try:
            while self._step(ladder, as_of_s):
                pass
        except NotYet:
            pass
        except Replaced:
            self._draft = None
        except Unavailable as error:
            logger.warning("%s: its history index is left for later: %s", self._game, error)
            self._draft, self._next_s = None, time.monotonic() + RETRY_S

    def _step(self, ladder: Ladder, as_of_s: float) -> bool:
        """Returns whether there is more to do. Until a step is done, the draft is its thread's."""
        loaded = self._background.late_answer("load")
        if time.monotonic() < self._next_s:
            return False
        if self._draft is None:
            loaded = loaded or self._background.run(
                "load", self._writer.load, self._patience_s or 0.1
            )
            if not (loaded.exists or self._may_begin):
                return False
            self._draft = Draft(loaded, ladder)
        draft, began_s = self._draft, time.monotonic()
        if draft.is_published:
            if draft.published.offset == ladder.offset and began_s < self._beat_s:
                return False
            draft.follow(ladder, as_of_s)
        self._background.run("write", partial(self._write, draft, began_s), self._patience_s)
        return draft.published.offset != ladder.offset

    def _write(self, draft: "Draft", began_s: float) -> None:
        """Makes and writes one part after another, until all are right or the step is over."""
        while True:
            uploads, spent_s = draft.advance(), time.monotonic() - began_s
            manifest = draft.published._replace(followed_s=0 if self._until_idle else time.time())
            self._writer.write(uploads, manifest, draft.is_published)
            if draft.is_published or spent_s > STEP_S:
                break
        self._beat_s = began_s + BEAT_S
        if draft.is_published and not self._until_idle:
            self._next_s = began_s + min(spent_s / SHARE, LONGEST_PAUSE_S)


class Draft:
    """The index as it will be published, once all its parts are right."""

    def __init__(self, loaded: Loaded, ladder: Ladder) -> None:
        manifest, carried, _ = loaded
        if manifest.offset > ladder.offset:
            manifest, carried = Manifest(manifest.stamp), {}
        self.published, self._as_of_s = manifest, manifest.as_of_s
        self._parts, self._tables = Parts(manifest.parts), Tables(manifest, carried)
        self._snapshot: Snapshot | None = None  # of the ladder that it is to be the index of
        self._uploads: Uploads = {}

    @property
    def is_published(self) -> bool:
        return self._snapshot is None

    def follow(self, ladder: Ladder, as_of_s: float) -> None:
        """Takes in what has changed in the ladder since the index was published."""
        touched = ladder.history.take_touched(ladder.offset)
        since_ms = touched.since_ms if touched.offset <= self.published.offset else EARLIEST_MS
        erased = ladder.moderation.erasures[self._tables.counts.get("erasures", 0) :]
        if codes := ladder.players.array(erased).tolist():
            first_ms = first_played_ms(ladder.history, codes)
            self._parts.doubt(LATEST_MS if first_ms is None else first_ms)
        self._parts.doubt(since_ms)
        self._uploads = self._tables.update(ladder, since_ms)
        self._snapshot, self._as_of_s = Snapshot(ladder), as_of_s

    def advance(self) -> Uploads:
        """Makes one more part right, and returns the files that are now to be written."""
        snapshot, uploads, self._uploads = self._snapshot, self._uploads, {}
        if snapshot and not self._parts.is_whole:
            uploads |= self._parts.renew_next(snapshot)
        if snapshot and self._parts.is_whole:
            stamp, parts, tables = self.published.stamp, list(self._parts.right), self._tables
            self.published = Manifest(
                stamp, snapshot.offset, self._as_of_s, 0, parts, tables.files, tables.counts
            )
            self._snapshot = None
        return uploads
