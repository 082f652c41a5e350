"""Builds a game's ladder from its ledger, and from the checkpoints that save reading it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from ..core.entries import identity
from ..core.ladder.ladder import Ladder
from ..log.log import ledger, scan, value_at
from ..schemas.columnar import decode_entries
from ..sinks.checkpoints import Checkpoints
from ..sinks.segment_store import ParquetSegmentStore
from ..sinks.stamp import code_stamp
from .deployment import Deployment
from .rulebook import Rulebook

WORTH_A_CHECKPOINT = 200_000  # entries


def new_segment_store(deployment: Deployment) -> ParquetSegmentStore:
    return ParquetSegmentStore(deployment.settings.data / "history")


def replayed(deployment: Deployment, game: str, offset: int) -> Ladder:
    """The ladder of all the entries before an offset, from the ledger alone."""
    return advance(deployment, game, Ladder(new_segment_store(deployment)), offset)


def restored(deployment: Deployment, saved: Checkpoints, *offsets: int) -> Ladder:
    """The newest checkpoint at or before the first offset that has one, or else an empty ladder."""
    segment_store = new_segment_store(deployment)
    found = filter(None, (saved.load(segment_store, offset) for offset in offsets))
    return next(found, None) or Ladder(segment_store)


def current_ladder(deployment: Deployment, game: str) -> Ladder:
    """A private ladder of the whole ledger."""
    end = ledger_end(deployment, game)
    ladder = restored(deployment, checkpoints(deployment, game), end)
    unread = end - ladder.offset
    advance(deployment, game, ladder, end)
    if unread >= WORTH_A_CHECKPOINT:
        checkpoints(deployment, game).save(ladder)
    return ladder


def ledger_end(deployment: Deployment, game: str) -> int:
    """Raises if the game is unknown, or its ledger is not whole."""
    Rulebook(deployment.log).ledger_id(game)
    return deployment.log.bounds(ledger(game))[1]


def advance(deployment: Deployment, game: str, ladder: Ladder, offset: int) -> Ladder:
    """The next run is read and decoded while this one is folded."""
    start = ladder.offset
    runs = scan(deployment.log, ledger(game), 0, start, offset)
    decoded = (decode_entries(run.offsets, run.values, run.end) for run in runs)
    with closing(runs), ThreadPoolExecutor(1, "read ahead") as reader:
        following = reader.submit(next, decoded, None)
        while entries := following.result():
            following = reader.submit(next, decoded, None)
            ladder.apply(entries)
            deployment.progress(f"reading ledger.{game}", ladder.offset - start, offset - start)
    return ladder


def checkpoints(deployment: Deployment, game: str, folder: str = "checkpoints") -> Checkpoints:
    log, topic, settings = deployment.log, ledger(game), deployment.settings

    def seal(offset: int) -> str:
        """The last entry is in it too, since a log restored from a backup keeps its id."""
        info, end = log.describe(topic), log.bounds(topic)[1]
        last = value_at(log, topic, offset - 1) if 0 < offset <= end else None
        return f"{code_stamp()} {info and info.id} {last and identity(last).hex()}"

    return Checkpoints(settings.data / folder / f"{settings.prefix}.{game}", seal)
