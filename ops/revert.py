"""Undoes a range of a ledger by appending."""

from typing import NamedTuple

from ..core.audit.impact import Impact
from ..core.entries import Revert
from ..core.errors import Invalid
from ..core.ladder.ladder import Ladder
from ..flows.deployment import Deployment
from ..log.log import ledger, value_at
from ..schemas.records import decode_entry
from .prepare import ladder_to_change, ledger_end
from .preview import carry_out
from .ranges import Bounds
from .send import single


class Reverted(NamedTuple):
    from_offset: int
    to_offset: int
    entries: int
    offset: int | None
    impact: Impact | None


def revert(
    deployment: Deployment,
    game: str,
    offset: int | None,
    bounds: Bounds,
    reason: str,
    dry_run: bool,
    wait: bool,
) -> Reverted:
    """Takes a range, or else the offset of one entry. That of a batch's entry means the batch."""
    is_one = offset is not None and bounds == Bounds()
    is_range = offset is None and (bounds.from_offset, bounds.since_ms) != (None, None)
    if not (is_one or is_range):
        raise Invalid("say what to revert: --offset, or else a range from --from-offset or --since")
    ledger_end(deployment, game)
    ladder = ladder_to_change(deployment, game, wait, dry_run)
    if offset is not None:
        position = _position(deployment, game, ladder, offset)
        bounds = Bounds(position, position + 1)
    offsets = bounds.resolve(deployment.log, ledger(game))
    start, end = max(offsets.start, 1), offsets.stop
    if start >= end:
        raise Invalid("the range holds no entry but perhaps the first rules, which always stand")
    count = ladder.live_entries(range(start, end))
    if not count:
        raise Invalid(
            f"nothing to revert in {start}..{end}: what is there is reverted already, is an "
            f"erasure, or is in a batch that ends later. `ladderlog changes {game}` lists them"
        )
    command = single(game, "revert", Revert(start=start, end=end), reason)
    done = carry_out(deployment, game, ladder, [command], dry_run, wait)
    return Reverted(start, end, count, *done)


def _position(deployment: Deployment, game: str, ladder: Ladder, offset: int) -> int:
    """Where the entry at an offset took effect."""
    if not 0 <= offset < ladder.offset:
        raise Invalid(f"offset {offset} is out of range: the last entry is at {ladder.offset - 1}")
    entry = decode_entry(value_at(deployment.log, ledger(game), offset))
    commit = ladder.intake.committed.get(entry.batch or b"")
    return commit.position if commit else offset
