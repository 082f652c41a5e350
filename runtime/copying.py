"""Copies a ledger, with each entry at its offset and with its time: for backups and for purges."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import polars as pl

from ..core.entries import Entry
from ..core.errors import Unsafe
from ..core.purging import Purge
from ..log.log import Log, Topic, scan, timed
from ..schemas.records import decode_entry, encode_entry, entry_starts
from .rulebook import INDEXED_KINDS

_INDEXED = entry_starts(*INDEXED_KINDS)


class Run(NamedTuple):
    """Entries at one offset after another."""

    start: int
    values: list[bytes]
    times_ms: list[int]

    @property
    def end(self) -> int:
        return self.start + len(self.values)

    def within(self, start: int, end: int) -> "Run":
        part = slice(max(start - self.start, 0), max(end - self.start, 0))
        return Run(max(start, self.start), self.values[part], self.times_ms[part])

    def indexed(self) -> Iterator[tuple[int, Entry]]:
        """Yields those of its entries that bookmarks hold."""
        numbered = enumerate(self.values, self.start)
        return ((at, decode_entry(one)) for at, one in numbered if one.startswith(_INDEXED))


def runs_of(log: Log, topic: Topic, start: int, end: int) -> Iterator[Run]:
    """A gap, as a mirror may leave, is filled with repeats of the next entry, which count once."""
    for found in scan(log, timed(topic), 0, start, end):
        values, times_ms = [one or b"" for one in found.values], list(found.times_ms)
        if found.offsets and found.offsets[-1] - start >= len(values):
            places = pl.Series(found.offsets).search_sorted(
                pl.int_range(start, found.offsets[-1] + 1, eager=True)
            )
            values, times_ms = [values[at] for at in places], [times_ms[at] for at in places]
        yield (run := Run(start, values, times_ms))
        start = run.end


def copy_into(log: Log, topic: Topic, runs_from: Callable[[int], Iterable[Run]]) -> None:
    """Goes on from where the topic ends. Raises `Unsafe` if anyone else appends to it."""
    log.ensure(topic)
    for run in runs_from(log.bounds(topic)[1]):
        log.append_copies(topic, run.values, run.times_ms)
        if log.bounds(topic)[1] != run.end:
            raise Unsafe(f"something else has been written to {topic.name} during the copy")


def without_ids(runs: Iterable[Run], player_ids: set[str]) -> Iterator[Run]:
    """Purges the ids. It decodes only the entries that hold the bytes of one."""
    purge, in_hex = (
        Purge(player_ids.__contains__, player_ids),
        [one.encode().hex() for one in player_ids],
    )
    for run in runs:
        has_one = pl.Series(run.values, dtype=pl.Binary).bin.encode("hex").str.contains_any(in_hex)
        for at in has_one.arg_true():
            if (purged := purge.entry(entry := decode_entry(run.values[at]))) is not entry:
                run.values[at] = encode_entry(purged)
        yield run
