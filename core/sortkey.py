"""Sort keys: a standing as bytes that order as the board does, with no rounding.

A key is a run of integers and an end mark. An integer is a header byte and then up to eight
bytes, big-endian: the header is 0x80 plus their count, or 0x7F minus their count if it is
negative. The first two are the score in thousandths, as `high * 2**32 + low`, and the rest are
the tie fields. What is better when higher is negated, and the end mark says whether the score is.
On an ascending sum, the key of a player who did not finish N matches starts with `UNFINISHED + N`.

A formula's score has a third integer: the billionths that rounding to thousandths left over. On a
board with groups, each key starts with `group_prefix`, so a group's entries lie together.

A store keeps *members*: a key followed by the player's id. `ladder/keys.py` writes keys.
"""

import json
from bisect import bisect_right
from decimal import Decimal

ASCENDING, DESCENDING = 0, 1
ZERO = 0x80
GROUP_START, GROUP_END = b"\2", b"\0"
IN_GROUP = "\x1f"  # between a group's name and a player's id
PAST = b"\xff"  # after a group's prefix or a key, it sorts behind all the members that have that
LOW_BITS = 32
UNFINISHED = 2**62  # which no score's high half reaches
EXACT_RANKS = 1_000_000  # further down a sharded board, a histogram gives the rank
WIDEST_BUCKET = 0.001  # of a board
ROW_UNITS = (1000, 1000, 1_000_000, 1, 1)


def group_prefix(group: str | None) -> bytes:
    return b"" if group is None else GROUP_START + group.encode(errors="replace") + GROUP_END


def group_of(key: bytes) -> str | None:
    return key[1 : _fields_at(key) - 1].decode() if key.startswith(GROUP_START) else None


def split_member(member: bytes) -> tuple[bytes, str]:
    """Returns a member's key, and its id: a player's, after any group's name."""
    at = _fields_at(member)
    while member[at] > DESCENDING:
        at += 1 + _length(member[at])
    return member[: at + 1], member[at + 1 :].decode()


def score_of(key: bytes) -> Decimal:
    high, at = _integer(key, _fields_at(key))
    if high > UNFINISHED:
        high, at = _integer(key, at)
    low, _ = _integer(key, at)
    thousandths = (high << LOW_BITS) + low
    whole, part = divmod(abs(thousandths), 1000)
    is_negative = thousandths > 0 if key[-1] == DESCENDING else thousandths < 0
    sign = "-" if is_negative else ""
    return Decimal(f"{sign}{whole}.{part:03}".rstrip("0") if part else f"{sign}{whole}")


def rating_row_of(key: bytes) -> list[float]:
    """Decodes a rating row, which is written like a key: each column times its `ROW_UNITS`."""
    row, at = [], 0
    for unit in ROW_UNITS:
        number, at = _integer(key, at)
        row.append(number / unit)
    return row


class Buckets:
    """A board's histogram, as `sinks/histogram.py` writes it."""

    def __init__(self, data: bytes) -> None:
        self.offset, self._starts, self._ahead = json.loads(data)
        self.size: int = self._ahead[-1]

    def bounds(self, key: bytes) -> tuple[int, int]:
        """Returns the best and the worst rank that a key on the board can have."""
        at = bisect_right(self._starts, key.hex()) - 1
        is_one_key = self._starts[at + 1 : at + 2] == [self._starts[at] + "00"]
        best = self._ahead[at] + 1
        return best, best if is_one_key else max(self._ahead[at + 1], best)


def _fields_at(key: bytes) -> int:
    return key.index(GROUP_END) + 1 if key[:1] == GROUP_START else 0


def _length(header: int) -> int:
    return header - ZERO if header >= ZERO else ZERO - 1 - header


def _integer(key: bytes, at: int) -> tuple[int, int]:
    """Returns the integer that starts at `at`, and where the next one starts."""
    length = _length(key[at])
    value = int.from_bytes(key[at + 1 : at + 1 + length])
    if key[at] < ZERO:
        value -= 256**length
    return value, at + 1 + length
