"""Encodes a judged entry so that it fits its ledger."""

from bisect import bisect_right

from ...core.entries import Entry, Finding, Reading
from ...log.log import Log, ledger
from ...schemas.records import encode_entry

NOTE_BYTES = 100  # which an entry leaves free, for the finding that counts those left out


def encode_judged(log: Log, game: str, entry: Entry) -> bytes:
    """Findings that do not fit are left out and counted, the least grave first.

    The verdict stands. An entry that is too large even without them is for the caller to refuse.
    """
    whole = encode_entry(entry)
    room = log.sizes.room(ledger(game), len(whole) + NOTE_BYTES) - NOTE_BYTES
    if len(whole) <= room or not entry.findings:
        return whole
    gravest = sorted(entry.findings, key=_gravity, reverse=True)

    def with_first(count: int) -> bytes:
        left_out = Reading(name="findings_left_out", value=float(len(gravest) - count))
        note = Finding(player_id=None, limits=[left_out], vote=0.0, signals=[], is_flagged=False)
        return encode_entry(entry._replace(findings=[*gravest[:count], note]))

    counts = range(1, len(gravest))
    return with_first(bisect_right(counts, room, key=lambda count: len(with_first(count))))


def _gravity(finding: Finding) -> tuple[bool, bool, float]:
    """A flag comes before a limit: a held result is reviewed whole, and a flag player by player."""
    return finding["player_id"] is None, finding["is_flagged"], finding["vote"]
