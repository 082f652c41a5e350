"""Exports participations and standings: all of them, or those that changed since an offset."""

import re
from collections.abc import Iterator, Sequence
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
from ...runtime.deployment import Deployment
from ...runtime.ledgers import Ledgers
from ...runtime.rulebook import Rulebook
from ...sinks.bucket import Bucket
from ...sinks.export import gathered
from ..audits.marks import Offset
from ..audits.origins import with_their_origins
from ..audits.ranges import Bounds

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
    if offsets.start:
        _require_to_follow(bucket, whose, offsets)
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
        if not step.before:
            bucket.delete([one for one in _files(bucket, table) if not one.endswith(name)])
    bucket.put(OWNER, whose)
    keep_for_next_time(ledgers, game, step.after)
    return Exported(offsets.start or None, offsets.stop, *counts)


def _require_to_follow(bucket: Bucket, whose: bytes, offsets: range) -> None:
    """Refuses an increment that does not go on from the exports that are there."""
    if bucket.get(OWNER) not in (None, whose):
        problem = f"{bucket} has the exports of another game, or of this one before a restore"
        raise Invalid(f"{problem}. Export in full, without --since")
    if offsets.start > (reached := max(_files(bucket, "standings").values(), default=offsets.stop)):
        problem = f"the exports in {bucket} end at offset {reached}, so this would leave a gap"
        raise Invalid(f"{problem}. Give --since {reached}")


def _files(bucket: Bucket, table: str) -> dict[str, int]:
    """Returns the names of a table's exports, with the offset at which each ends."""
    found = (re.fullmatch(r"\w+/(\d{12})-since-\d+\.parquet", one) for one in bucket.names(table))
    return {one[0]: int(one[1]) for one in found if one}


def increment(ledgers: Ledgers, game: str, before: Ladder | int | None, end: int) -> Increment:
    if not isinstance(before, Ladder):
        return Increment(game, None, ledgers.at(game, end))
    before.boards.forget_changes()
    return Increment(game, before, ledgers.advance(game, deepcopy(before), end))


def keep_for_next_time(ledgers: Ledgers, game: str, ladder: Ladder) -> None:
    saved = ledgers.checkpoints(game, "exports")
    if ladder.offset - saved.newest_offset(ladder.offset) >= WORTH_A_CHECKPOINT:
        saved.save(ladder)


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
