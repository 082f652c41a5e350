"""Lists what operators have appended to a ledger."""

from typing import NamedTuple

import polars as pl

from ...core.entries import Entry
from ...core.ids import masked
from ...core.ladder.ladder import Ladder
from ...core.ladder.reports import VOID
from ...core.purging import Purge
from ...core.times import to_text
from ...log.log import Log, ledger, value_at
from ...runtime.ledgers import Ledgers
from ...schemas.records import decode_entry


class Change(NamedTuple):
    offset: int
    recorded_at: str
    what: str
    actor: str | None
    reason: str | None
    reverted: bool


def changes(ledgers: Ledgers, game: str) -> list[Change]:
    return changes_of(ledgers.log, game, ledgers.current(game))


def changes_of(log: Log, game: str, ladder: Ladder, count: int | None = None) -> list[Change]:
    """Returns the latest `count` changes, or all, oldest first. A batch is one change."""
    intake = ladder.intake
    singles = [one for one in intake.effects.values() if not one.entry.batch]
    entries = {one.position: one.entry for one in singles if one.entry.kind != "day"}
    entries |= {one.position: one.entry for one in intake.committed.values()}
    refused = {one.position: one.entry for one in intake.refused.values()}
    entries |= refused
    offsets = sorted([*entries, *_single_voids(ladder)])
    found = []
    for offset in offsets[-count:] if count else offsets:
        # A ladder does not keep who voided a match, or why.
        entry = entries.get(offset) or decode_entry(value_at(log, ledger(game), offset))
        what = _summary(entry, ladder.moderation.erased)
        if offset in refused:
            what += ": refused, since another change came first"
        when, is_reverted = to_text(entry.recorded_at), ladder.rules_history.is_reverted(offset)
        is_reverted &= entry.kind not in ("settings", "erasure")  # which always stand
        reason = Purge(ladder.moderation.erased.__contains__).data(entry.reason, "reason")
        found.append(Change(offset, when, what, entry.actor, reason, is_reverted))
    return found


def _single_voids(ladder: Ladder) -> list[int]:
    is_single_void = (pl.col("kind") == VOID) & (pl.col("position") == pl.col("offset"))
    frames = (one.frame(["kind", "position", "offset"]) for one in ladder.history.segments)
    return [offset for frame in frames for offset in frame.filter(is_single_void)["offset"]]


def _summary(entry: Entry, erased: set[str]) -> str:
    body = masked(entry.body, erased)
    match entry.kind:
        case "commit":
            return f"a batch of {body['entries']:,}"
        case "revert":
            scope = "".join(f" in {body[name]}" for name in ("mode", "region") if body.get(name))
            return f"revert of {body['start']}..{body['end']}{scope}"
        case "merge":
            return f"merge {body['player_id']} into {body['into']}"
        case "rules":
            return f"rules from {'the start' if body['since'] is None else to_text(body['since'])}"
        case "settings":
            return "settings"
        case "review":
            return f"{body['decision']} case {body['case']}"
        case "void":
            return f"void match {body['match_id']}"
        case "erasure":
            return f"erase {body['player_id']}"
        case "ban":
            return f"{'ban' if body['banned'] else 'unban'} {body['player_id']}"
        case _:
            return f"{body['by']:+g} for {body['player_id']}"
