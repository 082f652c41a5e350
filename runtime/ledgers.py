"""Builds games' ladders from their ledgers, and from the checkpoints that save reading them."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ..core.entries import identity
from ..core.ladder.ladder import Ladder
from ..core.progress import Progress, silent
from ..log.bookmarks import Position
from ..log.log import Log, ledger, require_end, scan, value_at
from ..schemas.columnar import decode_entries
from ..sinks.checkpoints import Checkpoints
from ..sinks.index.files import IndexFiles
from ..sinks.publisher import Publisher
from ..sinks.segment_store import ParquetSegmentStore
from ..sinks.stamp import code_stamp
from ..sinks.store import Store
from .rulebook import Rulebook
from .settings import Settings

WORTH_A_CHECKPOINT = 200_000  # entries
CACHES = ("checkpoints", "watches", "exports", "versions", "archiving")  # in the data folder


class Ledgers:
    """Folds any game's ledger into a private ladder. It writes only to the data folder."""

    def __init__(self, log: Log, settings: Settings, progress: Progress = silent) -> None:
        self.log, self._settings, self._progress = log, settings, progress

    def end(self, game: str) -> int:
        """Returns the end of a ledger. Raises if the game is unknown, or the ledger not whole."""
        (rulebook := Rulebook(self.log)).ledger_id(game)
        self.drop_purged_caches(rulebook, [game])
        return self.log.bounds(ledger(game))[1]

    def current(self, game: str) -> Ladder:
        """Returns the ladder of the whole ledger."""
        end = self.end(game)
        ladder = self.restored(self.checkpoints(game), end)
        unread = end - ladder.offset
        self.advance(game, ladder, end)
        if unread >= WORTH_A_CHECKPOINT:
            self.checkpoints(game).save(ladder)
        return ladder

    def replayed(self, game: str, offset: int) -> Ladder:
        """Returns the ladder of all the entries before an offset, from the ledger alone."""
        return self.advance(game, Ladder(self.new_segment_store()), offset)

    def at(self, game: str, offset: int) -> Ladder:
        """Returns the same from the nearest checkpoint, be it the flow's or an export's."""
        kinds = (self.checkpoints(game, folder) for folder in ("checkpoints", "exports"))
        nearest = max(kinds, key=lambda one: one.newest_offset(offset))
        return self.advance(game, self.restored(nearest, offset), offset)

    def drop_purged_caches(self, rulebook: Rulebook, games: Sequence[str] = ()) -> None:
        """Deletes what the data folder has kept of each ledger from before its last purge."""
        data, prefix = self._settings.data, self._settings.prefix
        for game in filter(rulebook.purges, games or rulebook.games()):
            began = rulebook.bookmarks.ledgers.get(game) or Position()
            done = data / "purges" / f"{prefix}.{game}.{began.topic_id.encode().hex()}"
            if not done.exists():
                for folder in CACHES:
                    shutil.rmtree(data / folder / f"{prefix}.{game}", ignore_errors=True)
                self.new_segment_store()  # which removes those of dead processes
                done.parent.mkdir(exist_ok=True)
                done.touch()

    def restored(self, saved: Checkpoints, *offsets: int) -> Ladder:
        """Loads the newest checkpoint up to the first offset that has one, or starts anew."""
        segments = self.new_segment_store()
        found = filter(None, (saved.load(segments, offset) for offset in offsets))
        return next(found, None) or Ladder(segments)

    def advance(self, game: str, ladder: Ladder, offset: int) -> Ladder:
        """Folds the entries up to an offset. It reads and decodes a run while it folds the last."""
        start = ladder.offset
        runs = scan(self.log, ledger(game), 0, start, offset)
        decoded = (decode_entries(run.offsets, run.values, run.end) for run in runs)
        with closing(runs), ThreadPoolExecutor(1, "read ahead") as reader:
            following = reader.submit(next, decoded, None)
            while entries := following.result():
                following = reader.submit(next, decoded, None)
                ladder.apply(entries)
                self._progress(f"reading ledger.{game}", ladder.offset - start, offset - start)
        return ladder

    def new_segment_store(self) -> ParquetSegmentStore:
        return ParquetSegmentStore(self._settings.data / "history")

    def checkpoints(self, game: str, folder: str = "checkpoints") -> Checkpoints:
        log, topic, settings = self.log, ledger(game), self._settings
        info = log.describe(topic)  # now, so that a ladder from before a purge is not sealed as new

        def seal(offset: int) -> str:
            """Names the last entry too, since a log restored from a backup keeps its id."""
            end = log.bounds(topic)[1]
            last = value_at(log, topic, offset - 1) if 0 < offset <= end else None
            return f"{code_stamp()} {info and info.id} {last and identity(last).hex()}"

        return Checkpoints(settings.data / folder / f"{settings.prefix}.{game}", seal)


def extend(ladder: Ladder, values: Sequence[bytes]) -> None:
    """Applies entries to a private ladder as if they were the next in its ledger."""
    end = ladder.offset + len(values)
    ladder.apply(decode_entries(range(ladder.offset, end), values, end))


def index_files(settings: Settings, rulebook: Rulebook, game: str) -> IndexFiles:
    """Returns a game's history index, which lies in the archive. A purge makes it another's."""
    root = rulebook.bookmarks.archive_root.get() or settings.archive_root
    began = rulebook.bookmarks.ledgers.get(game) or Position()
    stamp = f"{code_stamp()} {began.topic_id} {rulebook.purges(game)}"
    return IndexFiles(f"{root}/_index/{settings.prefix}.{game}", stamp)


def publisher_for(
    rulebook: Rulebook, store: Store, game: str, progress: Progress = silent
) -> Publisher:
    """Raises `Unsafe` if the game's ledger is not whole, or the store is of another ledger."""
    ledger_id, rules = rulebook.ledger_id(game), rulebook.history(game).rules
    shards, modes = (rules.shards, sorted(rules.matched_modes)) if rules else (None, None)
    publisher = Publisher(store, game, ledger_id, shards, modes, progress)
    require_end(rulebook.log, ledger(game), 0, publisher.newest_offset())
    return publisher
