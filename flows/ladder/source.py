"""The source of `ladder`: the ledgers of this worker's games, decoded to columns."""

import time
from typing import NamedTuple

from polars.exceptions import PanicException

from ...core.errors import LadderlogError
from ...core.ladder.intake import Entries
from ...log.log import RUN_RECORDS, PartitionRange, ledger, selected
from ...log.source import Batch, Partition, RangeReader, Source
from ...runtime.ledgers import publisher_for
from ...runtime.worker import Keyed, Worker
from ...schemas.columnar import decode_entries

RETRY_S = 1


class LedgerBatch(NamedTuple):
    """Holds a batch of a game's ledger, or the failure to read or decode one."""

    game: str
    batch: Batch | Exception | PanicException
    entries: Entries | None = None  # once it is decoded


def source(worker: Worker) -> Source[LedgerBatch]:
    ours = (game for game, number in worker.game_numbers.items() if worker.owns(number))
    games = [game for game in ours if selected([ledger(game)], worker.only)]
    return Source({game: LedgerReader(worker, game) for game in games})


def decode(item: LedgerBatch) -> LedgerBatch:
    if not isinstance(item.batch, Batch):
        return item
    records = item.batch.records
    try:
        return item._replace(entries=decode_entries(records.offsets, records.values, records.end))
    except (Exception, PanicException) as failure:
        return item._replace(batch=failure)


def by_game(worker: Worker, item: LedgerBatch) -> list[Keyed[LedgerBatch]]:
    return [Keyed(item.game, worker.game_numbers[item.game], item)]


class LedgerReader(Partition[LedgerBatch]):
    """Reads one ledger. If it cannot, it says so each second, and the other games go on."""

    def __init__(self, worker: Worker, game: str) -> None:
        super().__init__(worker.guard)
        self._worker, self._game = worker, game
        self._reader: RangeReader | None = None
        self._retry_s = 0.0

    def poll(self) -> LedgerBatch | None:
        if time.monotonic() < self._retry_s:
            return None
        try:
            self._reader = self._reader or self._open()
            batch, self.is_done = self._reader.poll(), self._reader.is_done
            return batch and LedgerBatch(self._game, batch)
        except LadderlogError as failure:
            self.close()
            self.is_done, self._retry_s = self._worker.until_idle, time.monotonic() + RETRY_S
            return LedgerBatch(self._game, failure)

    def close(self) -> None:
        if reader := self._reader:
            self._reader = None
            reader.close()

    def _open(self) -> RangeReader:
        """Starts where the fold is likely to. The fold itself reads or skips any difference."""
        worker, game = self._worker, self._game
        deployment, topic = worker.deployment, ledger(game)
        stored = publisher_for(worker.rulebook, deployment.store, game).stored_offset()
        start, end = stored or 0, worker.log.bounds(topic)[1]
        if not deployment.settings.rebuild_prefix:
            bookmarks = worker.rulebook.bookmarks
            start = max(
                stored or deployment.ledgers.checkpoints(game).newest_offset(end),
                bookmarks.announced_offset.get(game) or 0,
                *bookmarks.emitted.get(game) or (),
            )
        what = PartitionRange(topic, 0, start, end if worker.until_idle else None)
        return RangeReader(worker.log, what, RUN_RECORDS, worker.guard, deployment.progress)
