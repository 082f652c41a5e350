"""Builds a game's ladder from its ledger."""

from ..core.ladder.ladder import Ladder
from ..log.log import ledger, scan
from ..schemas.columnar import decode_entries
from ..sinks.shelf import ParquetShelf
from .deployment import Deployment


def ladder_at(deployment: Deployment, game: str, offset: int) -> Ladder:
    """The ladder of all the entries before an offset."""
    ladder = Ladder(ParquetShelf(deployment.settings.data / "history"))
    for records in scan(deployment.log, ledger(game), 0, ladder.offset, offset):
        ladder.apply(decode_entries(records.offsets, records.values, records.end))
        deployment.progress(f"reading ledger.{game}", ladder.offset, offset)
    ladder.conflicts.clear()
    return ladder
