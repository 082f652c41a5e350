"""Finds entries of one kind in a ledger, without decoding the others."""

from collections.abc import Iterator

from ...core.entries import Entry, Kind
from ...log.log import ledger, scan
from ...runtime.deployment import Deployment
from ...schemas.records import decode_entry, entry_starts


def entries_since(
    deployment: Deployment, game: str, start: int, kind: Kind, holding: bytes = b""
) -> Iterator[tuple[int, Entry]]:
    """With their offsets, up to where the ledger ends now. Their bytes are `holding` some."""
    log, topic = deployment.log, ledger(game)
    starts = entry_starts(kind)
    for run in scan(log, topic, 0, start, log.bounds(topic)[1]):
        for offset, value in zip(run.offsets, run.values, strict=True):
            if value and value.startswith(starts) and holding in value:
                yield offset, decode_entry(value)
