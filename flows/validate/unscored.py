"""The columns in which one game's entries go from the checks to their ledger."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ...core.entries import Entry, Origin
from ...core.integrity.columns import Columns
from ...core.integrity.verdict import Evidence
from ...log.log import Record
from .receipts import Receipt


class Unscored(NamedTuple):
    """Holds checked entries that have no verdict yet. A number stands for the row of one."""

    receipts: list[Receipt]  # of the batches that they came in
    encoded: list[tuple[bytes, bytes]]  # each entry's bytes before and after its verdict
    records: list[Record]  # that the entries were made from
    gathered: dict[int, list[tuple[Origin, Record]]]  # any earlier ones, of a match's other players
    from_servers: dict[int, str]  # the match of each result that a game server sent
    evidence: dict[int, Evidence]
    others: dict[int, Entry]  # the entries that are neither results nor corrections
    participations: Columns  # of the results, for the anomaly detector


def joined(parts: Iterable[Unscored]) -> Unscored:
    whole = Unscored([], [], [], {}, {}, {}, {}, defaultdict(list))
    for part in parts:
        rows = len(whole.encoded)
        for name in ("receipts", "encoded", "records"):
            getattr(whole, name).extend(getattr(part, name))
        for name in ("gathered", "from_servers", "evidence", "others"):
            getattr(whole, name).update((rows + at, one) for at, one in getattr(part, name).items())
        offsets = [rows + at for at in part.participations["offset"]]
        for name, column in (part.participations | {"offset": offsets}).items():
            whole.participations[name] += column
    return whole
