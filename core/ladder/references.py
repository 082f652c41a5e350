"""Names entries by id, so that reverts and reviews hold in a ledger's copy with other offsets."""

from typing import Any

import polars as pl

from ..entries import Kind, Reference
from .ladder import Ladder
from .reports import SEED, is_within


def needs_pinning(kind: Kind, body: Any) -> bool:
    """Tells whether an entry's body names other entries by offset alone."""
    field = {"revert": "entries", "review": "result"}.get(kind)
    return field is not None and body[field] is None


def pinned(ladder: Ladder, kind: Kind, body: Any) -> Any:
    """Returns an entry's body, with the ids of what its offsets stand for in this ladder."""
    if not needs_pinning(kind, body):
        return body
    if kind == "review":
        offset = int(body["case"].partition(".")[0])
        return body | {"result": ladder.moderation.result_ids.get(offset)}
    positions = range(body["start"], body["end"])
    found = _commands(ladder, positions) | _outer_reports(ladder, positions)
    # Whoever reads only the rules and reverts of a ledger needs their part of the range too.
    amendments = [at for at, _ in ladder.rules_history.entries if at in positions]
    ends = {end(some) for some in (found, amendments) if some for end in (min, max)}
    return body | {"entries": [found[at] for at in sorted(ends)]}


def _commands(ladder: Ladder, positions: range) -> dict[int, Reference]:
    """Returns the batches and the single entries that are not about a match, by position."""
    named = ladder.intake.effects | ladder.intake.committed
    return {
        effect.position: Reference(id=name, match_id=None)
        for name, effect in named.items()
        if effect.position == effect.offset and effect.position in positions
    }


def _outer_reports(ladder: Ladder, positions: range) -> dict[int, Reference]:
    """Returns the first and the last single report of each segment, by position."""
    is_single = is_within([positions]) & (pl.col("position") == pl.col("offset"))
    found = {}
    for segment in ladder.history.segments:
        if len(segment.frame(["position", "offset"]).filter(is_single)):
            rows = segment.frame(["position", "offset", "kind", "id", "match_id"]).filter(is_single)
            for at, _, kind, entry_id, match_id in rows.sort("position")[[0, -1]].iter_rows():
                found[at] = Reference(id=entry_id, match_id=None if kind == SEED else match_id)
    return found
