"""The small tables that a store holds beside the boards."""

from collections.abc import Callable, Mapping
from typing import Any

from .. import sortkey
from ..address import ARCHIVED, HISTOGRAMS, RESTRICTIONS, STAMP, YESTERDAY, BoardId
from ..entries import identity
from .ladder import Ladder

Table = dict[bytes, bytes]


def small_tables(
    ladder: Ladder, archived: Mapping[str, str], has_shards: bool
) -> dict[BoardId, Table]:
    moderation = ladder.moderation
    return {
        RESTRICTIONS: _unless_same(
            ladder, RESTRICTIONS, dict(moderation.restrictions), _restrictions
        ),
        YESTERDAY: _unless_same(
            ladder, YESTERDAY, (ladder.day_ms, len(moderation.erased)), _yesterday
        ),
        ARCHIVED: {span.encode(): where.encode() for span, where in archived.items()},
        HISTOGRAMS: _histograms(ladder, has_shards),
    }


def _unless_same(
    ladder: Ladder, table: BoardId, source: Any, make: Callable[[Ladder], Table]
) -> Table:
    """A table is made anew only when what it is made from has changed."""
    if table not in ladder.made or ladder.made[table][0] != source:
        ladder.made[table] = source, make(ladder)
    return ladder.made[table][1]


def _restrictions(ladder: Ladder) -> Table:
    restrictions = {
        player_id.encode(): mark
        for player_id, mark in sorted(ladder.moderation.restrictions.items())
    }
    return restrictions | {STAMP: identity(repr(restrictions).encode())} if restrictions else {}


def _yesterday(ladder: Ladder) -> Table:
    return {
        f"{board}:{player_id}".encode(): b"%d" % rank
        for board, ranks in ladder.yesterday.items()
        for player_id, rank in ranks.items()
        if player_id not in ladder.moderation.erased
    }


def _histograms(ladder: Ladder, has_shards: bool) -> Table:
    """For the open boards that are long, if they have shards."""
    boards, old, table = ladder.boards, ladder.published.get(HISTOGRAMS, {}), {}
    for span, groups in boards.groups.items():
        for region, group in groups.items():
            for name, tally in group.tallies.items():
                board = str(BoardId(span, region, name)).encode()
                if not has_shards or tally.slots <= sortkey.EXACT_RANKS:
                    tally.histogram = None
                elif tally.histogram and board in old and not tally.cell("changed").any():
                    table[board] = old[board]
                else:
                    histogram = group.histogram(name, boards.exclusions_in(span))
                    table[board] = histogram.encode(ladder.offset)
    return table
