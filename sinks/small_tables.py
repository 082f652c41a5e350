"""The small tables that a store holds beside the boards."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from ..core import sortkey
from ..core.address import ARCHIVED, CONFLICTS, HISTOGRAMS, RESTRICTIONS, STAMP, YESTERDAY, BoardId
from ..core.entries import identity
from ..core.ladder.ladder import Ladder
from ..core.ladder.listing import Listing
from .histogram import Histogram
from .sent import SentRows, Table

CONFLICTS_KEPT = 10_000


def small_tables(
    ladder: Ladder, archived: Mapping[str, str], sent: SentRows, has_shards: bool
) -> dict[BoardId, Table]:
    """Returns each table whole. The costly ones are made anew only when their source changes."""
    for table, source, make in (
        (RESTRICTIONS, dict(ladder.moderation.restrictions), _restrictions),
        (CONFLICTS, len(ladder.moderation.conflicts), _conflicts),
        (YESTERDAY, (ladder.day_ms, len(ladder.moderation.erased)), _yesterday),
    ):
        if table not in sent.cached or sent.cached[table][0] != source:
            sent.cached[table] = source, make(ladder)
    return {table: rows for table, (_, rows) in sent.cached.items()} | {
        ARCHIVED: {span.encode(): where.encode() for span, where in archived.items()},
        HISTOGRAMS: _histograms(ladder, sent) if has_shards else {},
    }


def _restrictions(ladder: Ladder) -> Table:
    rows = {who.encode(): kind for who, kind in sorted(ladder.moderation.restrictions.items())}
    return rows | {STAMP: identity(repr(rows).encode())} if rows else {}


def _conflicts(ladder: Ladder) -> Table:
    latest = islice(reversed(ladder.moderation.conflicts), CONFLICTS_KEPT)
    return {ladder.moderation.result_ids[offset].hex().encode(): b"1" for offset in latest}


def _yesterday(ladder: Ladder) -> Table:
    return {
        f"{board}:{player_id}".encode(): b"%d" % rank
        for board, ranks in ladder.yesterday.items()
        for player_id, rank in ranks.items()
        if player_id not in ladder.moderation.erased
    }


def _histograms(ladder: Ladder, sent: SentRows) -> Table:
    """Returns a histogram for each open board that is too long for exact ranks.

    Ranks in groups, and dense ones, are always exact.
    """
    old, table = sent.tables.get(HISTOGRAMS, {}), {}
    for listing in ladder.boards.listings():
        tally, board = listing.tally, str(listing.board).encode()
        is_exact = listing.has_groups or tally.board.ranking == "dense"
        if len(tally.roster) > sortkey.EXACT_RANKS and not is_exact:
            is_same = board in old and not tally.changed.any()
            table[board] = old[board] if is_same else _updated(sent, listing).encode(ladder.offset)
    return table


def _updated(sent: SentRows, listing: Listing) -> Histogram:
    """Applies a board's changes to its histogram, which must see all before they are forgotten."""
    tally = listing.tally
    if histogram := sent.histograms.get(tally):
        listed, gone = listing.changed()
        histogram.move(np.append(listed, gone), tally.keys(listed) + [b""] * len(gone))
    if histogram is None or histogram.is_too_coarse():
        slots = listing.listed()
        histogram = sent.histograms[tally] = Histogram(slots, tally.keys(slots))
    return histogram
