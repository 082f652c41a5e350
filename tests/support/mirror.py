"""Copies a ledger as a mirror may."""

from itertools import accumulate

from ladderlog.schemas.columnar import decode_entries


def mirrored(rng, values):
    """The decoded copy. It goes back a few records now and then, and its offsets have gaps."""
    copied = []
    for at, value in enumerate(values):
        copied.append(value)
        if at == 1 or rng.random() < 0.15:
            copied += values[max(at - rng.randrange(6), 0) : at + 1]
    offsets = list(accumulate((rng.choice([1, 1, 1, 3]) for _ in copied[1:]), initial=0))
    return decode_entries(offsets, copied, offsets[-1] + 1)
