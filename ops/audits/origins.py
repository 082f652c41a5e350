"""Adds to participations the place from which each one's report came."""

from collections.abc import Iterable, Iterator

import polars as pl

from ...core.audit.ranges import sources_of
from ...log.log import Log, ledger, scan
from ...schemas.columnar import SOURCE_SCHEMA, decode_entries


def with_origins(part: pl.DataFrame, origins: pl.DataFrame) -> pl.DataFrame:
    origin = pl.col("origin").name.prefix_fields("origin_").struct.unnest()
    return part.hstack(sources_of(origins, part["offset"]).select(origin)).cast(
        {"origin_topic": pl.String}
    )


def report_origins(log: Log, game: str, offsets: range) -> pl.DataFrame:
    parts = [pl.DataFrame(schema=SOURCE_SCHEMA)]
    for run in scan(log, ledger(game), 0, offsets.start, offsets.stop):
        parts.append(decode_entries(run.offsets, run.values, run.end, SOURCE_SCHEMA).reports)
    return pl.concat(parts, rechunk=True)


def with_their_origins(
    log: Log, game: str, parts: Iterable[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """Reads of the ledger only the range that these participations are in, and that once."""
    known, origins = range(0), report_origins(log, game, range(0))
    for part in parts:
        if len(offsets := part["offset"].sort()):
            known = known or range(offsets[0], offsets[0])
            wanted = range(min(known.start, offsets[0]), max(known.stop, offsets[-1] + 1))
            more = (
                report_origins(log, game, one)
                for one in (range(wanted.start, known.start), range(known.stop, wanted.stop))
            )
            known, origins = wanted, pl.concat([next(more), origins, next(more)], rechunk=True)
        yield with_origins(part, origins)
