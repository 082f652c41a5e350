"""Counts a board's entries between sort keys, to bound a rank without asking the shards."""

import json
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from ..core.arrays import Ints, grown
from ..core.sortkey import WIDEST_BUCKET

NOWHERE = -1


class Histogram:
    """Counts keys in buckets. Bucket i holds those from `starts[i]` up to the next start.

    Many equal keys get a bucket to themselves, which may be of any size since they share a rank.
    """

    def __init__(self, slots: Ints, keys: list[bytes]) -> None:
        ordered, step = sorted(keys), max(int(len(keys) * WIDEST_BUCKET / 2), 1)
        samples = ordered[::step]
        pairs = zip(samples, ordered[1::step], strict=False)
        ties = (key + b"\0" for key, following in pairs if key == following)
        self.starts = sorted({b"", *samples, *ties})
        self.counts = np.zeros(len(self.starts), np.int64)
        self._buckets = np.zeros(0, np.int16)  # by slot
        self.move(slots, keys)

    def move(self, slots: Ints, keys: Sequence[bytes]) -> None:
        """Moves slots to the buckets of their new keys. An empty key takes a slot off the board."""
        self._buckets = grown(self._buckets, int(slots.max(initial=0)) + 1, NOWHERE)
        old = self._buckets[slots]
        new = np.array(
            [bisect_right(self.starts, key) - 1 if key else NOWHERE for key in keys], np.int16
        )
        np.subtract.at(self.counts, old[old != NOWHERE], 1)
        np.add.at(self.counts, new[new != NOWHERE], 1)
        self._buckets[slots] = new

    def is_too_coarse(self) -> bool:
        wide = np.flatnonzero(self.counts > max(self.counts.sum() * WIDEST_BUCKET, 1)).tolist()
        return any(self.starts[at + 1 : at + 2] != [self.starts[at] + b"\0"] for at in wide)

    def encode(self, offset: int) -> bytes:
        """Returns the histogram in the form that `sortkey.Buckets` reads."""
        ahead = np.cumsum(np.append(0, self.counts)).tolist()
        return json.dumps([offset, [start.hex() for start in self.starts], ahead]).encode()
