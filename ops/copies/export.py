"""Exports participations and standings: all of them, or those that changed since an offset."""

import re
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import chain
from typing import NamedTuple

import polars as pl

from ...core.audit import increments
from ...core.audit.increments import PARTICIPATION_KEY, STANDING_KEY, Changed
from ...core.audit.view import View
from ...core.errors import Invalid
from ...core.ladder.ladder import Ladder
from ...core.purging import is_a_pseudonym
from ...log.log import Log
from ...runtime.deployment import Deployment
from ...runtime.ledgers import Ledgers
from ...runtime.rulebook import Rulebook
from ...sinks.bucket import Bucket
from ...sinks.export import gathered
from ..audits.marks import Offset
from ..audits.ranges import Bounds
from ..audits.replay import report_origins, with_origins

OWNER = "_ledger"  # a file that names the ledger whose offsets the others go by
WORTH_A_CHECKPOINT = 50_000  # entries, that the next export would otherwise fold again


class Exported(NamedTuple):
    since: int | None
    offset: int  # to give as the next one's `since`
    rows: int  # of participations
    standings: int


class Increment(NamedTuple):
    """A ladder at two offsets. Without a `before`, all of it is new."""

    game: str
    before: Ladder | None
    after: Ladder

    @property
    def has_lost_ids(self) -> bool:
        """Tells whether there are rows to delete of a purged player, who cannot be named."""
        earlier = self.before.moderation.erased if self.before else self.after.moderation.erased
        return any(map(is_a_pseudonym, self.after.moderation.erased - earlier))

    def participations(self) -> Iterator[Changed]:
        if self.before:
            return increments.changed_participations(self.before, self.after)
        return (
            Changed(one.clear(), one) for one in increments.participation_rows(View(self.after))
        )

    def standings(self) -> Iterator[Changed]:
        game, before, after = self
        if before:
            boards = increments.changed_boards(before, after)
            return (increments.changed_standings(game, before, after, one) for one in boards)
        tables = (increments.standing_rows(game, after, one) for one in after.boards.ids())
        return (Changed(one.clear(), one) for one in tables)


def export(deployment: Deployment, game: str, where: str, since: Offset | None) -> Exported:
    """Writes a file to each of two folders. A full export deletes the earlier ones there."""
    bucket, ledgers = Bucket(where), deployment.ledgers
    ledgers.end(game)
    offsets = Bounds(from_offset=since).in_ledger(deployment.log, game)
    whose = f"{game} {Rulebook(deployment.log).ledger_id(game)}".encode()
    if offsets.start and bucket.get(OWNER) not in (None, whose):
        problem = f"{bucket} has the exports of another game, or of this one before a restore"
        raise Invalid(f"{problem}. Export in full, without --since")
    step = increment(ledgers, game, offsets.start and ledgers.at(game, offsets.start), offsets.stop)
    if step.has_lost_ids:
        problem = f"a player whom {game} had at offset {offsets.start} has been purged since"
        raise Invalid(f"{problem}, so no delete can name them. Export in full, without --since")
    name, counts = f"{offsets.stop:012}-since-{offsets.start}.parquet", []
    tables = {
        "participations": (step.participations(), PARTICIPATION_KEY, increments.PARTICIPATIONS),
        "standings": (step.standings(), STANDING_KEY, increments.STANDINGS),
    }
    for table, (changes, key, schema) in tables.items():
        blank = Changed(schema.to_frame(), schema.to_frame())
        parts = map(_with_ops, chain([blank], changes))
        parts = (
            with_their_origins(deployment.log, game, parts) if table == "participations" else parts
        )
        with gathered(parts, None) as (rows, draft):
            _last_words(rows, key, bool(step.before)).with_columns(
                as_of=pl.lit(offsets.stop, pl.Int64)
            ).sink_parquet(draft)
            bucket.put(f"{table}/{name}", draft)
            counts.append(pl.scan_parquet(draft, glob=False).select(pl.len()).collect().item())
        earlier = (
            one
            for one in bucket.names(table)
            if re.fullmatch(r"\w+/\d{12}-since-\d+\.parquet", one)
        )
        bucket.delete([] if step.before else [one for one in earlier if not one.endswith(name)])
    bucket.put(OWNER, whose)
    keep_for_next_time(ledgers, game, step.after)
    return Exported(offsets.start or None, offsets.stop, *counts)


def increment(ledgers: Ledgers, game: str, before: Ladder | int | None, end: int) -> Increment:
    if not isinstance(before, Ladder):
        return Increment(game, None, ledgers.at(game, end))
    before.boards.forget_changes()
    return Increment(game, before, ledgers.advance(game, deepcopy(before), end))


def keep_for_next_time(ledgers: Ledgers, game: str, ladder: Ladder) -> None:
    saved = ledgers.checkpoints(game, "exports")
    if ladder.offset - saved.newest_offset(ladder.offset) >= WORTH_A_CHECKPOINT:
        saved.save(ladder)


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


def _with_ops(changed: Changed) -> pl.DataFrame:
    old, new = changed
    return pl.concat([old.with_columns(op=pl.lit("delete")), new.with_columns(op=pl.lit("upsert"))])


def _last_words(rows: pl.LazyFrame, key: Sequence[str], has_deletes: bool) -> pl.LazyFrame:
    """Leaves a row for each key: its upsert, or else a delete, which has nothing but the key."""
    if not has_deletes:
        return rows
    upserts = rows.filter(op="upsert")
    deletes = rows.filter(op="delete").join(
        upserts.select(key), list(key), "anti", nulls_equal=True
    )
    return pl.concat([deletes.select(*key, "op"), upserts], how="diagonal").select(
        rows.collect_schema().names()
    )
