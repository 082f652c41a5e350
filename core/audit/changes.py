"""What operators have appended to a ledger."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sized
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from ..entries import Entry
from ..ids import masked
from ..ladder.intake import Effect
from ..ladder.ladder import Ladder
from ..ladder.reports import CORRECTION, RESULT, SEED, VOID
from ..purging import Purge
from ..times import EARLIEST_MS, LATEST_MS, to_text

NAMED = 20  # of a change's matches, players and cases
LASTING = ("settings", "erasure")  # which no revert undoes
_VERBS = {RESULT: "import", CORRECTION: "correct", VOID: "void"}


class Change(NamedTuple):
    offset: int
    recorded_at: str
    what: str
    actor: str | None  # a ladder keeps neither this nor the reason of a single void
    reason: str | None
    reverted: bool
    first_offset: int  # of its entries
    kind: str  # that of its entry, or batch, or refused
    match_ids: list[str]  # this and the next two name the first few
    player_ids: list[str]
    cases: list[str]
    reverts: list[int]  # of a revert: the first offset that it undoes, and one past the last


class _Reports:
    """Sums up the reports that took effect at one position."""

    def __init__(self) -> None:
        self.counts, self.match_ids, self.time_ms = Counter[int](), list[str](), 0
        self.first_offset = math.inf


def changes(ladder: Ladder, start: int = 0, since_ms: int = EARLIEST_MS) -> list[Change]:
    """Returns the changes from an offset on, oldest first. A batch is one change.

    None of their matches may have ended before `since_ms`.
    """
    intake, reports = ladder.intake, _reports(ladder, start, since_ms)
    parts = defaultdict[int, list[Effect]](list)
    for effect in reversed(list(_latest(intake.effects, start))):
        if effect.entry.kind != "day":
            parts[effect.position].append(effect)
    commits = {one.position: one.entry for one in _latest(intake.committed, start)}
    found = [
        _change(ladder, at, commits.get(at), parts.get(at, []), reports.get(at) or _Reports())
        for at in {*parts, *commits, *reports}
    ]
    for effect in _latest(intake.refused, start):
        change = _change(ladder, effect.position, effect.entry, [effect], _Reports())
        what = f"{change.what}: refused, since another change came first"
        found.append(change._replace(what=what, kind="refused"))
    return sorted(found)


def without_erased(text: str | None, ladder: Ladder) -> str | None:
    return Purge(ladder.moderation.erased.__contains__).data(text, "reason")


def _latest(effects: dict[bytes, Effect], start: int) -> Iterator[Effect]:
    return takewhile(lambda one: one.position >= start, reversed(effects.values()))


def _reports(ladder: Ladder, start: int, since_ms: int) -> dict[int, _Reports]:
    """Returns those of batches, and single voids."""
    found, position = defaultdict[int, _Reports](_Reports), pl.col("position")
    is_change = (position != pl.col("offset")) | (pl.col("kind") == VOID)
    is_wanted = pl.col("head") & is_change & (position >= start)
    for segment in ladder.history.between(since_ms, LATEST_MS):
        rows = segment.frame(["head", "kind", "position", "offset", "ended_at"]).with_row_index()
        groups = rows.filter(is_wanted).group_by("position", "kind", maintain_order=True)
        summed = groups.agg(pl.len(), pl.col("index").head(NAMED), pl.min("ended_at", "offset"))
        columns = segment.columns()
        for at, kind, count, first_rows, time_ms, offset in summed.iter_rows():
            its = found[at]
            its.counts[kind], its.time_ms = its.counts[kind] + count, time_ms
            its.first_offset = min(its.first_offset, offset)
            if kind != SEED and len(its.match_ids) < NAMED:
                its.match_ids += columns["match_id"][first_rows].tolist()
    return found


def _change(
    ladder: Ladder, offset: int, commit: Entry | None, effects: list[Effect], reports: _Reports
) -> Change:
    erased = ladder.moderation.erased
    parts = [one.entry._replace(body=masked(one.entry.body, erased)) for one in effects]
    entry = commit or next(iter(parts), None)
    kind = "void" if entry is None else "batch" if entry.kind == "commit" else entry.kind

    def named(*fields: str) -> list[str]:
        return _first(one.body.get(field) for one in parts for field in fields)

    return Change(
        offset=offset,
        recorded_at=to_text(entry.recorded_at if entry else reports.time_ms),
        what=", ".join([*_of_reports(reports), *_of_entries(parts)]) or "a batch that came before",
        actor=entry and entry.actor,
        reason=without_erased(entry and entry.reason, ladder),
        reverted=ladder.rules_history.is_reverted(offset) and kind not in LASTING,
        first_offset=int(min(offset, reports.first_offset, *(one.offset for one in effects))),
        kind=kind,
        match_ids=reports.match_ids[:NAMED],
        player_ids=named("player_id", "into"),
        cases=named("case"),
        reverts=[parts[0].body["start"], parts[0].body["end"]] if kind == "revert" else [],
    )


def _first(names: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, names)))[:NAMED]


def _of_reports(reports: _Reports) -> Iterator[str]:
    for kind, count in sorted(reports.counts.items()):
        if kind == SEED:
            yield "seed ratings"
        elif reports.counts.total() == 1:
            yield f"{_VERBS[kind]} match {reports.match_ids[0]}"
        else:
            yield f"{_VERBS[kind]} {count:,} match{'es' * (count > 1)}"


def _of_entries(entries: list[Entry]) -> Iterator[str]:
    if len(entries) == 1:
        yield _summary(entries[0])
    elif entries:
        yield _of_many(entries[0], entries)


def _of_many(first: Entry, entries: Sized) -> str:
    if first.kind == "review":
        return f"{first.body['decision']} {len(entries):,} cases"
    return f"{len(entries):,} {first.kind}s"


def _summary(entry: Entry) -> str:
    body = entry.body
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
        case "erasure":
            return f"erase {body['player_id']}"
        case "ban":
            voids = " and void their matches" if body["banned"] and body["void_matches"] else ""
            return f"{'ban' if body['banned'] else 'unban'} {body['player_id']}{voids}"
        case _:
            return f"{body['by']:+g} for {body['player_id']}"
