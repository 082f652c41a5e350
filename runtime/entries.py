"""Finds entries of some kinds in a ledger, without decoding the others."""

from collections.abc import Iterator

from ..core.entries import Entry, Kind
from ..log.log import Log, ledger, scan
from ..schemas.records import decode_entry, entry_starts


def entries_since(
    log: Log, game: str, start: int, *kinds: Kind, holding: bytes = b"", end: int = 2**63
) -> Iterator[tuple[int, Entry]]:
    """Yields those whose bytes are `holding` some, with their offsets, up to an end."""
    topic, starts = ledger(game), entry_starts(*kinds)
    for run in scan(log, topic, 0, start, min(end, log.bounds(topic)[1]), run=10_000):
        for offset, value in zip(run.offsets, run.values, strict=True):
            if value and value.startswith(starts) and holding in value:
                yield offset, decode_entry(value)
