"""Interns text to small integers."""

import polars as pl

from ..arrays import Ints

NOBODY = 0  # the code of the empty name, which also stands for a missing one


class Names:
    """Codes count up from zero and never change."""

    def __init__(self) -> None:
        # Polars forgets a set of categories when the last series that uses it goes.
        self._anchor = pl.Series([""], dtype=pl.Categorical(pl.Categories.random()))
        self._count = 1

    def __len__(self) -> int:
        return self._count

    def codes(self, names: pl.Series) -> pl.Series:
        codes = names.rechunk().cast(self._anchor.dtype).to_physical().fill_null(NOBODY)
        self._count = max(self._count, int(codes.to_numpy().max(initial=0)) + 1)
        return codes

    def code(self, name: str) -> int:
        return self.codes(pl.Series([name]))[0]

    def names(self, codes: Ints | pl.Series) -> pl.Series:
        return pl.Series(codes).cast(pl.UInt32).cat.to(self._anchor.dtype).cast(pl.String)
