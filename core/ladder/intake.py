"""Holds back the entries of a batch until its commit, and drops repeated commands."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from ..charter import CHARTER_KINDS
from ..entries import Entry
from .reports import KINDS, REPORT_SCHEMA, seed_report, void_report
from .segment import Block, Shelf, read

logger = logging.getLogger("ladderlog")

SHELVED_FROM_BYTES = 1_000_000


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


@dataclass
class OpenBatch:
    reports: list[Block] = field(default_factory=list)
    others: list[tuple[int, Entry]] = field(default_factory=list)

    def size(self) -> int:
        ids = [read(block, ["id"]) for block in self.reports]
        return (pl.concat(ids).n_unique() if ids else 0) + len({e.id for _, e in self.others})


class Intake:
    def __init__(self, shelf: Shelf) -> None:
        self.open_batches: dict[bytes, OpenBatch] = {}
        self.committed: dict[bytes, Effect] = {}  # the commit of each batch
        self.effects: dict[bytes, Effect] = {}  # of the entries that are not reports, by id
        self._seed_offsets: dict[bytes, int] = {}  # where each was first seen
        self._shelf = shelf

    def take(self, entries: Entries) -> Iterator[pl.DataFrame | Effect]:
        """What takes effect. Reports come in that order, in frames with a `position` column."""
        reports = self._reports(entries)
        for offset, entry in entries.others:
            if entry.kind in ("commit", "review", "day", *CHARTER_KINDS):  # order matters to them
                earlier = reports["offset"].search_sorted(offset)
                yield from self._sort_out(reports[:earlier])
                reports = reports[earlier:]
            if entry.kind == "commit":
                yield from self._commit(offset, entry)
            elif entry.kind in KINDS or entry.batch in self.committed:
                continue
            elif entry.batch:
                self._batch(entry.batch).others.append((offset, entry))
            else:
                yield from self._once(Effect(offset, offset, entry))
        yield from self._sort_out(reports)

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

    def _sort_out(self, reports: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Pass on the reports that stand alone, and hold those of batches."""
        if reports["batch"].null_count() < len(reports):
            batched = reports.drop_nulls("batch").partition_by("batch", as_dict=True)
            for (batch,), part in batched.items():
                if batch not in self.committed:
                    is_large = part.estimated_size() >= SHELVED_FROM_BYTES
                    self._batch(batch).reports.append(self._shelf.put(part) if is_large else part)
            reports = reports.filter(pl.col("batch").is_null())
        if len(reports):
            yield reports.with_columns(position="offset")

    def _commit(self, position: int, commit: Entry) -> Iterator[pl.DataFrame | Effect]:
        if commit.batch is None or commit.batch in self.committed:
            return
        size, expected = self._batch(commit.batch).size(), commit.body["entries"]
        if size != expected:
            message = "the batch that ends at offset %d has %d of its %d entries, and has no effect"
            logger.warning(message, position, size, expected)
            return
        batch = self.open_batches.pop(commit.batch)
        self.committed[commit.batch] = Effect(position, position, commit)
        for block in batch.reports:
            yield read(block).with_columns(position=pl.lit(position, pl.Int64))
        for offset, entry in batch.others:
            yield from self._once(Effect(position, offset, entry))

    def _batch(self, batch: bytes) -> OpenBatch:
        return self.open_batches.setdefault(batch, OpenBatch())

    def _once(self, effect: Effect) -> Iterator[Effect]:
        if effect.entry.id not in self.effects:
            self.effects[effect.entry.id] = effect
            yield effect
