"""Interns text to small integers."""

import secrets

import numpy as np
import polars as pl

from ..arrays import Ints, grown, in_chunks
from ..compiled import kernel, prefetch

NOBODY = 0  # the code of the empty name, which also stands for a missing one
CLAN = "\1"  # starts the name of a clan, which is interned among the players
_ABSENT = -1
_END = b"\xff"  # of a name; no text has this byte


class Names:
    """Gives each name a code. Codes count up from zero and never change.

    It is a hash table over one array of bytes, which takes a third of the memory of Polars'
    categories, and a third of the time.
    """

    def __init__(self) -> None:
        self._text, self._starts, self._count = np.zeros(0, np.uint8), np.zeros(1, np.int64), 0
        self._table = np.full(8, _ABSENT, np.int32)
        self._seed = secrets.randbits(63)  # so that no one can choose ids that collide
        self._singles: dict[str, int] = {}
        self.code("")

    def __getstate__(self) -> pl.DataFrame:
        return self.all_names().to_frame("name")

    def __setstate__(self, state: pl.DataFrame) -> None:
        self.__init__()
        for names in in_chunks(state["name"]):
            self.codes(names)
        if self._count != len(state):
            raise ValueError("the names came back with other codes")

    def __len__(self) -> int:
        return self._count

    def codes(self, names: pl.Series) -> pl.Series:
        if names.null_count() == len(names):  # as clans and regions often are
            return pl.Series(names.name, np.full(len(names), NOBODY, np.uint32))
        text = bytearray(names.str.join().cast(pl.Binary).item())
        lengths = (names.fill_null("") if names.has_nulls() else names).str.len_bytes().to_numpy()
        return pl.Series(names.name, self._enrol(text, lengths).astype(np.uint32))

    def array(self, names: list[str]) -> Ints:
        """Returns the `codes` of a list of names, as an array."""
        return self.codes(pl.Series(names, dtype=pl.String)).to_numpy()

    def code(self, name: str) -> int:
        if name not in self._singles:
            text = bytearray(name, "utf-8")
            self._singles[name] = int(self._enrol(text, np.array([len(text)]))[0])
        return self._singles[name]

    def find(self, name: str) -> int | None:
        """Returns a name's code, or None. Unlike `code`, it adds no new name."""
        text = np.frombuffer(bytearray(name, "utf-8", "replace"), np.uint8)
        (code,), _ = self._probe(text, np.array([0, len(text)]), self._count, enrol=False)
        return None if code == _ABSENT else int(code)

    def names(self, codes: Ints | pl.Series) -> pl.Series:
        given = pl.Series(codes, dtype=pl.Int64)
        at = (given.fill_null(NOBODY) if given.has_nulls() else given).to_numpy()
        if self._count < len(at):  # as with modes and regions, so each is spelt only once
            names = self._spelt(np.arange(self._count)).gather(at).alias(given.name)
        else:
            names = self._spelt(at).alias(given.name)
        return names.set(given.is_null(), None) if given.has_nulls() else names

    def all_names(self, first_code: int = 0) -> pl.Series:
        return pl.concat(map(self.names, in_chunks(np.arange(first_code, self._count))))

    def _spelt(self, at: Ints) -> pl.Series:
        sources = self._starts[at]
        lengths = self._starts[at + 1] - sources
        starts = _starts_of(lengths + 1)
        _gather(self._text, sources, starts, text := np.full(starts[-1], _END[0], np.uint8))
        return pl.Series(text.tobytes().split(_END)[:-1], dtype=pl.Binary).cast(pl.String)

    def _enrol(self, text: bytearray, lengths: Ints) -> Ints:
        needed = self._count + len(lengths)
        self._text = grown(self._text, self._starts[self._count] + len(text))
        self._starts = grown(self._starts, needed + 1)
        if 3 * needed > 2 * len(self._table):
            self._table = np.full(1 << (3 * needed // 2).bit_length(), _ABSENT, np.int32)
            for some in in_chunks(range(self._count)):
                self._probe(self._text, self._starts[some.start : some.stop + 1], some.start, True)
        given = np.frombuffer(text, np.uint8), _starts_of(lengths)
        codes, self._count = self._probe(*given, self._count, enrol=True)
        return codes

    def _probe(self, text: Ints, starts: Ints, count: int, enrol: bool) -> tuple[Ints, int]:
        """Returns the codes of some names, and the new `count` of those in the table."""
        codes, own = np.empty(len(starts) - 1, np.int64), (self._table, self._text, self._starts)
        return codes, _to_codes(text, starts, codes, *own, count, self._seed, enrol)


def _starts_of(lengths: Ints) -> Ints:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


@kernel
def _to_codes(
    text: Ints,
    starts: Ints,
    codes: Ints,
    table: Ints,
    known: Ints,
    known_starts: Ints,
    count: int,
    seed: int,
    enrol: bool,
) -> int:
    """Fills in each name's code, by linear probing. Returns how many names are then known."""
    mask, last = len(table) - 1, len(codes) - 1
    for i in range(len(codes)):  # `codes` first holds where each search begins
        mixed = seed
        for at in range(starts[i], starts[i + 1]):
            mixed = (mixed ^ mixed >> 29 ^ text[at]) * 0x2545F4914F6CDD1D
        codes[i] = mixed >> 32 & mask
    for i in range(len(codes)):
        # Each of the three reads that find a name needs the one before, so they begin in turn.
        prefetch(table.ctypes.data + np.uint64(4 * codes[min(i + 24, last)]))
        prefetch(known_starts.ctypes.data + np.uint64(8 * table[codes[min(i + 16, last)]]))
        prefetch(known.ctypes.data + np.uint64(known_starts[table[codes[min(i + 8, last)]]]))
        slot, start, length = codes[i], starts[i], starts[i + 1] - starts[i]
        while table[slot] != _ABSENT:
            other = known_starts[table[slot]]
            same = 0 if known_starts[table[slot] + 1] - other == length else -1
            while 0 <= same < length and known[other + same] == text[start + same]:
                same += 1
            if same == length:
                break
            slot = (slot + 1) & mask
        if enrol and table[slot] == _ABSENT:
            end = known_starts[count]
            for at in range(length):
                known[end + at] = text[start + at]
            table[slot], known_starts[count + 1] = count, end + length
            count += 1
        codes[i] = table[slot]
    return count


@kernel
def _gather(known: Ints, sources: Ints, starts: Ints, text: Ints) -> None:
    for i in range(len(sources)):
        prefetch(known.ctypes.data + np.uint64(sources[min(i + 8, len(sources) - 1)]))
        for at in range(starts[i + 1] - starts[i] - 1):
            text[starts[i] + at] = known[sources[i] + at]
