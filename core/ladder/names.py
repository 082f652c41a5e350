"""Interns text to small integers."""

import numpy as np
import polars as pl

from ..arrays import Ints

NOBODY = 0  # the code of the empty name, which also stands for a missing one
CLAN = "\1"  # starts the name of a clan, which is interned among the players


class Names:
    """Gives each name a code. Codes count up from zero and never change."""

    def __init__(self) -> None:
        # Polars forgets a set of categories when the last series that uses it goes.
        self._anchor = pl.Series([""], dtype=pl.Categorical(pl.Categories.random()))
        self._count = 1
        self._singles: dict[str, int] = {}

    def __getstate__(self) -> pl.DataFrame:
        return pl.DataFrame({"name": self.names(np.arange(self._count))})

    def __setstate__(self, state: pl.DataFrame) -> None:
        self.__init__()
        if not np.array_equal(self.codes(state["name"]), np.arange(len(state))):
            raise ValueError("the names came back with other codes")

    def __len__(self) -> int:
        return self._count

    def codes(self, names: pl.Series) -> pl.Series:
        if names.null_count() == len(names):  # as clans and regions often are; a cast is slow
            return pl.Series(names.name, np.full(len(names), NOBODY, np.uint32))
        codes = names.rechunk().cast(self._anchor.dtype).to_physical()
        if codes.null_count():
            codes = codes.fill_null(NOBODY)
        self._count = max(self._count, int(codes.to_numpy().max(initial=0)) + 1)
        return codes

    def array(self, names: list[str]) -> Ints:
        """Returns the `codes` of a list of names, as an array."""
        return self.codes(pl.Series(names, dtype=pl.String)).to_numpy()

    def code(self, name: str) -> int:
        if name not in self._singles:
            self._singles[name] = self.codes(pl.Series([name]))[0]
        return self._singles[name]

    def find(self, name: str) -> int | None:
        """Returns a name's code, or None. Unlike `code`, it adds no new name."""
        try:
            return self._anchor.dtype.categories[name]  # pyright: ignore
        except KeyError:
            return None

    def names(self, codes: Ints | pl.Series) -> pl.Series:
        return pl.Series(codes).cast(pl.UInt32).cat.to(self._anchor.dtype).cast(pl.String)
