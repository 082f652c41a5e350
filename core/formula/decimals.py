"""Reads floats as the decimals that they stand for, so that a sum does not depend on its order."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints
from ..sortkey import LOW_BITS

LARGEST = 1e18  # beyond it, a value counts as this
DECIMALS = 9  # by which values are compared and ranked
_KEPT = 14  # decimals, by which they are summed. So three thirds are one, to nine decimals.
_REST = 10 ** (_KEPT - 3)  # in a thousandth
_POWERS = 10.0 ** np.arange(_KEPT + 1)


def rounded(values: Floats, decimals: int = DECIMALS) -> Floats:
    """Rounds half away from zero, as the decimal that each float stands for would be."""
    whole, steps = _parts(values)
    for digits in (_KEPT - DECIMALS, DECIMALS - decimals):
        steps = np.trunc(steps / _POWERS[digits] + np.copysign(0.5, steps))
    scale = _POWERS[decimals]
    # One division gives the nearest float, while what it divides is exact.
    found = np.where(
        abs(whole) < 2**52 / scale, (whole * scale + steps) / scale, whole + steps / scale
    )
    return found + 0.0  # which turns -0.0 into 0.0


def _parts(values: Floats) -> tuple[Floats, NDArray[np.floating]]:
    """Returns the whole part of each value, and its decimals as a whole number.

    A float holds fifteen digits, so a larger value has fewer decimals: three at the least.
    """
    fraction, whole = np.modf(values.clip(-LARGEST, LARGEST))
    if not fraction.any():
        return whole, fraction
    unit = _POWERS[np.searchsorted(_POWERS[1:12], abs(whole), "right")]
    return whole, np.rint(fraction * (_POWERS[_KEPT] / unit)) * unit


class Decimals(NamedTuple):
    """Numbers that add up exactly: `high * 2**32 + low` thousandths, and a `rest` of decimals.

    They are summed part by part, which no player's matches can make overflow.
    """

    high: Ints
    low: Ints
    rest: Ints | None = None  # None for a kind of number that has only three decimals

    @classmethod
    def of_thousandths(cls, thousandths: Ints) -> Self:
        return cls(thousandths >> LOW_BITS, thousandths & (2**LOW_BITS - 1))

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Reads floats, of which a null becomes zero."""
        whole, decimals = _parts(np.where(np.isnan(values), 0, values))
        thousandths, rest = np.divmod(decimals.astype(np.int64), _REST)
        high, low, _ = cls.of_thousandths(whole.astype(np.int64))
        carry, low, _ = cls.of_thousandths(1000 * low + thousandths)
        return cls(1000 * high + carry, low, rest)

    def plus(self, other: "Decimals") -> "Decimals":
        """Adds numbers that have only three decimals."""
        return self._replace(high=self.high + other.high, low=self.low + other.low)

    def floats(self) -> Floats:
        carry, rest = (0, 0) if self.rest is None else np.divmod(self.rest, _REST)
        return (self.high * 2.0**LOW_BITS + (self.low + carry)) / 1000 + rest / _POWERS[_KEPT]

    def sort_fields(self, sign: int) -> list[Ints]:
        """Returns fields that order as `sign` times the numbers do.

        The first two are the number rounded to thousandths, and the first is 0 for usual scores.
        Any third is the billionths that this leaves over.
        """
        high, low, rests = sign * self.high, sign * self.low, []
        if self.rest is not None:
            is_negative = sign * self.floats() < 0
            billionths = _divided(sign * self.rest, 10 ** (_KEPT - DECIMALS), is_negative)
            carry = _divided(billionths, 10**6, is_negative)
            low, rests = low + carry, [billionths - carry * 10**6]
        carry = (low + 2 ** (LOW_BITS - 1)) >> LOW_BITS
        return [high + carry, low - (carry << LOW_BITS), *rests]


def _divided(parts: Ints, by: int, is_negative: Bools) -> Ints:
    """Rounds half away from zero, for parts of numbers that may have the other sign."""
    return (parts + by // 2 - is_negative) // by
