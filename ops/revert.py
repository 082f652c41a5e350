"""Undoes a range of a ledger by appending, and lists what there is to undo."""

from typing import NamedTuple

from ..core.audit.cases import masked
from ..core.audit.impact import Impact
from ..core.entries import Revert
from ..core.errors import Invalid
from ..core.ladder.ladder import Ladder
from ..core.times import to_text
from ..flows.deployment import Deployment
from ..log.log import ledger, value_at
from ..schemas.records import decode_entry
from .prepare import current_ladder, ladder_to_change, ledger_end
from .preview import carry_out
from .ranges import Bounds
from .send import single


class Reverted(NamedTuple):
    from_offset: int
    to_offset: int
    entries: int
    offset: int | None
    impact: Impact | None


class Change(NamedTuple):
    offset: int
    recorded_at: str
    what: str
    actor: str | None
    reason: str | None
    reverted: bool


def revert(
    deployment: Deployment,
    game: str,
    offset: int | None,
    what: Bounds,
    reason: str,
    dry_run: bool,
    wait: bool,
) -> Reverted:
    """Takes a range, or else the offset of one entry. That of a batch's entry means the batch."""
    if (offset is None) == (what.from_offset is None and what.since_ms is None) or (
        offset is not None and what != Bounds()
    ):
        raise Invalid("say what to revert: --offset, or else a range from --from-offset or --since")
    ledger_end(deployment, game)
    ladder = ladder_to_change(deployment, game, wait, dry_run)
    log = deployment.log
    topic = ledger(game)
    if offset is not None:
        if not 0 <= offset < ladder.offset:
            raise Invalid(
                f"offset {offset} is out of range: the last entry is at {ladder.offset - 1}"
            )
        batch = ladder.intake.committed.get(decode_entry(value_at(log, topic, offset)).batch or b"")
        what = Bounds(position := batch.position if batch else offset, position + 1)
    offsets = what.resolve(log, topic)
    start, end = max(offsets.start, 1), offsets.stop
    if start >= end:
        raise Invalid("the range holds no entry but perhaps the first rules, which always stand")
    if not (count := ladder.live_entries(range(start, end))):
        raise Invalid(
            f"nothing to revert in {start}..{end}: what is there is reverted already, is an "
            f"erasure, or is in a batch that ends later. `ladderlog changes {game}` lists them"
        )
    command = single(game, "revert", Revert(start=start, end=end), reason)
    return Reverted(
        start, end, count, *carry_out(deployment, game, ladder, [command], dry_run, wait)
    )


def changes(deployment: Deployment, game: str) -> list[Change]:
    """Each batch, rules entry, revert and single adjustment."""
    return changes_of(current_ladder(deployment, game))


def changes_of(ladder: Ladder) -> list[Change]:
    singles = [
        effect
        for effect in ladder.intake.effects.values()
        if not effect.entry.batch and effect.entry.kind != "day"
    ]
    found = []
    for position, _, entry in sorted([*singles, *ladder.intake.committed.values()]):
        match entry.kind, entry.body:
            case "commit", body:
                what = f"a batch of {body['entries']:,}"
            case "revert", body:
                what = f"revert of {body['start']}..{body['end']}"
            case "rules", body:
                what = (
                    f"rules from {'the start' if body['since'] is None else to_text(body['since'])}"
                )
            case "review", body:
                what = f"{body['decision']} case {body['case']}"
            case kind, body:
                verb = {"erasure": "erase", "ban": "ban" if body.get("banned") else "unban"}.get(
                    kind
                )
                who = masked(body["player_id"], ladder.docket.erased)
                what = f"{verb} {who}" if verb else f"{body['by']:+g} for {who}"
        is_reverted = ladder.charter.is_reverted(position)
        found.append(
            Change(
                position, to_text(entry.recorded_at), what, entry.actor, entry.reason, is_reverted
            )
        )
    return found
