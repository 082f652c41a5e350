"""Holds back a batch until its commit, drops repeated commands, and refuses stale ones."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import polars as pl

from ..entries import Entry
from ..rules_history import RULES_HISTORY_KINDS
from .reports import KINDS, REPORT_SCHEMA, seed_report, void_report
from .segment import Block, SegmentStore, read

logger = logging.getLogger("ladderlog")

SPILLED_FROM_BYTES = 1_000_000
_ORDERED_KINDS = "commit", "review", "day", *RULES_HISTORY_KINDS  # earlier reports must come first


class Entries(NamedTuple):
    """A run of a ledger, decoded."""

    reports: pl.DataFrame  # results and corrections, as `REPORT_SCHEMA`
    others: list[tuple[int, Entry]]  # with their offsets
    end: int  # the offset after the last of them
    suspects: Mapping[int, Entry] = {}  # the results that are flagged or held, whole


class Effect(NamedTuple):
    """An entry, and the offset at which it took effect: its own, or that of its commit."""

    position: int
    offset: int
    entry: Entry


# Whether reports, or another entry, were built on a change that is no longer the latest.
IsStale = Callable[[pl.DataFrame | Entry], bool]


@dataclass
class OpenBatch:
    reports: list[Block] = field(default_factory=list)
    others: list[tuple[int, Entry]] = field(default_factory=list)
    early_commits: list[Entry] = field(default_factory=list)  # that came while it was not whole

    def has_stale_parts(self, is_stale: IsStale) -> bool:
        reports = (read(block, ["match_id", "based_on"]) for block in self.reports)
        return any(map(is_stale, chain(reports, (entry for _, entry in self.others))))

    def size(self) -> int:
        ids = [read(block, ["id"]) for block in self.reports]
        return (pl.concat(ids).n_unique() if ids else 0) + len({e.id for _, e in self.others})


class Intake:
    def __init__(self, segment_store: SegmentStore) -> None:
        self.open_batches: dict[bytes, OpenBatch] = {}
        self.committed: dict[bytes, Effect] = {}  # the commit of each batch
        self.effects: dict[bytes, Effect] = {}  # of the entries that are not reports, by id
        # Stale entries by id, and commits by batch. They are kept so that a repeat is refused too.
        self.refused: dict[bytes, Effect] = {}
        self._seed_offsets: dict[bytes, int] = {}  # where each was first seen
        self._segment_store = segment_store

    def take(self, entries: Entries, is_stale: IsStale) -> Iterator[pl.DataFrame | Effect]:
        """Yields what takes effect, in that order. Reports come in frames with a `position`."""
        reports = self._reports(entries)
        for offset, entry in entries.others:
            if entry.kind in _ORDERED_KINDS:
                earlier = reports["offset"].search_sorted(offset)
                yield from self._unbatched(reports[:earlier])
                reports = reports[earlier:]
            if entry.kind == "commit":
                yield from self._commit(offset, entry, is_stale)
            elif entry.kind == "placement":  # which tells its own repeats, and is never reverted
                yield Effect(offset, offset, entry)
            elif entry.kind in KINDS or self._is_closed(entry.batch) or entry.id in self.refused:
                continue
            elif entry.batch:
                self._batch(entry.batch).others.append((offset, entry))
            elif entry.id not in self.effects and is_stale(entry):
                self.refused[entry.id] = Effect(offset, offset, entry)
            else:
                yield from self._once(Effect(offset, offset, entry))
        yield from self._unbatched(reports)

    def position_of(self, name: bytes) -> int | None:
        """Returns the position of a batch, or of an entry that is not about a match."""
        effect = self.committed.get(name) or self.effects.get(name)
        return effect.position if effect else self._seed_offsets.get(name)

    def _reports(self, entries: Entries) -> pl.DataFrame:
        more = [
            seed_report(offset, self._seed_offsets.setdefault(entry.id, offset), entry)
            for offset, entry in entries.others
            if entry.kind == "seed"
        ]
        if voids := [void_report(at, e) for at, e in entries.others if e.kind == "void"]:
            more.append(pl.DataFrame(voids, REPORT_SCHEMA))
        if not more:
            return entries.reports
        return pl.concat([entries.reports, *more], how="diagonal").sort("offset")

    def _unbatched(self, reports: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Yields the reports that stand alone, and holds back those of batches."""
        if reports["batch"].null_count() < len(reports):
            batched = reports.drop_nulls("batch").partition_by("batch", as_dict=True)
            for (batch,), part in batched.items():
                if not self._is_closed(batch):
                    is_large = part.estimated_size() >= SPILLED_FROM_BYTES
                    block = self._segment_store.put(part) if is_large else part
                    self._batch(batch).reports.append(block)
            reports = reports.filter(pl.col("batch").is_null())
        if len(reports):
            yield reports.with_columns(position="offset")

    def _commit(
        self, position: int, commit: Entry, is_stale: IsStale
    ) -> Iterator[pl.DataFrame | Effect]:
        if commit.batch is None or self._is_closed(commit.batch):
            return
        batch = self._batch(commit.batch)
        if commit in batch.early_commits:  # a copy of the ledger has repeated it
            return
        size, expected = batch.size(), commit.body["entries"]
        if size != expected:
            message = "the batch that ends at offset %d has %d of its %d entries, and has no effect"
            logger.warning(message, position, size, expected)
            batch.early_commits.append(commit)
            return
        del self.open_batches[commit.batch]
        if batch.has_stale_parts(is_stale):
            self.refused[commit.batch] = Effect(position, position, commit)
            return
        self.committed[commit.batch] = Effect(position, position, commit)
        for block in batch.reports:
            yield read(block).with_columns(position=pl.lit(position, pl.Int64))
        for offset, entry in batch.others:
            yield from self._once(Effect(position, offset, entry))

    def _is_closed(self, batch: bytes | None) -> bool:
        return batch in self.committed or batch in self.refused

    def _batch(self, batch: bytes) -> OpenBatch:
        return self.open_batches.setdefault(batch, OpenBatch())

    def _once(self, effect: Effect) -> Iterator[Effect]:
        if effect.entry.id not in self.effects:
            self.effects[effect.entry.id] = effect
            yield effect
