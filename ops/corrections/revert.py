"""Undoes a range of a ledger by appending."""

from functools import partial
from typing import NamedTuple

from ...core.audit.impact import Impact
from ...core.audit.revert_doubts import of_revert
from ...core.entries import Entry, Revert
from ...core.errors import Invalid, NotFound
from ...core.ladder.ladder import Ladder
from ...core.rules_history import Scope
from ...log.log import ledger, value_at
from ...runtime.deployment import Deployment
from ...runtime.ledgers import Ledgers
from ...schemas.records import decode_entry, to_entry
from ..audits.marks import Offset, offset_of
from ..audits.ranges import Bounds
from ..writing.plans import Plan, carry_out, refuse_doubts
from ..writing.send import single


class Only(NamedTuple):
    """Limits a revert to the reports of some matches."""

    mode: str | None = None
    region: str | None = None


class Reverted(NamedTuple):
    from_offset: int
    to_offset: int
    entries: int
    offset: int | None
    impact: Impact | None
    doubts: list[str]  # what `yes` has to confirm


def revert(
    deployment: Deployment,
    game: str,
    given: Offset | None,
    bounds: Bounds,
    only: Only,
    reason: str,
    yes: bool,
    dry_run: bool,
    wait: bool,
) -> Reverted:
    """Reverts a range, or else the entry at an offset. An entry of a batch means the batch."""
    offset = None if given is None else offset_of(deployment.log, game, given)
    is_one = offset is not None and bounds == Bounds()
    is_range = offset is None and (bounds.from_offset, bounds.since_ms) != (None, None)
    if not (is_one or is_range):
        raise Invalid("say what to revert: --offset, or else a range from --from-offset or --since")
    deployment.ledgers.end(game)

    def plan(ladder: Ladder) -> Plan[Reverted]:
        if offset is None:
            offsets = bounds.in_ledger(deployment.log, game)
        else:
            position = _position(deployment.ledgers, game, ladder, offset)
            offsets = range(position, position + 1)
        start, end = max(offsets.start, 1), min(offsets.stop, ladder.offset)
        if start >= end:
            problem = "the range holds no entry but perhaps the first rules, which always stand"
            raise Invalid(problem)
        _require_known(ladder, only)
        count = ladder.live_entries(Scope(range(start, end), *only))
        if not count and any(only):
            raise Invalid(
                f"nothing to revert in {start}..{end} for {' and '.join(filter(None, only))}"
            )
        if not count:
            raise Invalid(
                f"nothing to revert in {start}..{end}: what is there is reverted already, is an "
                "erasure or settings, or is in a batch that ends later or was refused. "
                f"`ladderlog changes {game}` lists them"
            )
        command = single(
            game,
            "revert",
            Revert(start=start, end=end, entries=None, mode=only.mode, region=only.region),
            reason,
        )
        entry = to_entry(command, 0)
        doubts = list(of_revert(ladder, entry))
        if not (yes or dry_run):
            refuse_doubts(doubts)
        answer = Reverted(start, end, count, None, None, doubts)
        return Plan([command], answer, recheck=partial(_report_new_doubts, entry, doubts))

    return carry_out(deployment, game, Reverted, plan, dry_run, wait)


def _require_known(ladder: Ladder, only: Only) -> None:
    versions = [one.rules for one in ladder.timeline.versions]
    for kind, name, known in (
        ("mode", only.mode, ladder.timeline.modes),
        ("region", only.region, {region for rules in versions for region in rules.regions}),
    ):
        if name is not None and name not in known:
            raise NotFound(
                f"there is no {kind} {name!r}; the rules have {', '.join(sorted(known)) or 'none'}"
            )


def _report_new_doubts(revert: Entry, confirmed: list[str], ladder: Ladder) -> None:
    """The fold cannot refuse a revert, since `validate` follows reverts without folding."""
    if doubts := [one for one in of_revert(ladder, revert) if one not in confirmed]:
        problem = "the revert was made, but another operator's change came just before it"
        raise Invalid(f"{problem}, so that {'; and '.join(doubts)}")


def _position(ledgers: Ledgers, game: str, ladder: Ladder, offset: int) -> int:
    """Returns where the entry at an offset took effect."""
    last = min(ladder.offset, ledgers.end(game)) - 1
    if not 0 <= offset <= last:
        raise Invalid(f"offset {offset} is out of range: the last entry is at {last}")
    entry = decode_entry(value_at(ledgers.log, ledger(game), offset))
    commit = ladder.intake.committed.get(entry.batch or b"")
    return commit.position if commit else offset
