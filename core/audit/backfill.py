"""Works out what must be appended for a ladder to agree with a file of true results."""

from typing import Any, NamedTuple

import polars as pl

from ..errors import Invalid
from ..ladder.ladder import Ladder
from ..ladder.reports import SEED, VOID
from ..match import Match, describe, with_checked_details
from ..sequences import after, by_time, turns
from . import doubts
from .exports import Exported


class Backfill(NamedTuple):
    added: list[Match]
    corrected: list[Match]
    renumbered: list[Match]  # they have another `sequence`, and are among the unchanged
    voided: list[str]
    restored: list[str]  # they were void, and are among the corrected
    unchanged: int
    doubts: list[str]  # what suggests that the file is not what it is taken for


def backfill(
    ladder: Ladder,
    truth: list[Match],
    unstated: set[str],
    details: set[str],
    export: Exported | None,
    void_missing: bool,
) -> Backfill:
    """Compares the true matches with the ladder.

    A known match keeps its `unstated` fields, and the stats and tags that are not among `details`.
    """
    known = ladder.standing_matches([match["match_id"] for match in truth])
    true: dict[str, Match] = {}
    for match in truth:
        match = completed(match, known.get(match["match_id"]), unstated, details)
        if true.setdefault(match["match_id"], match) != match:
            raise Invalid(f"match {describe(match)} is given twice, with different content")
    new = [match for match_id, match in true.items() if match_id not in known]
    nearby = ladder.simultaneous(new)
    moved: set[str] = set()
    if "sequence" in unstated:
        true |= {match["match_id"]: match for match in after(nearby, new)}
        moved = _follow_the_files_order(true, truth, known)
    changed = [match for match_id, match in true.items() if known.get(match_id) != match]
    changed.sort(key=lambda match: match["ended_at"])  # which leaves the fold least to repair
    in_range = _in_range(ladder, list(true.values())) if void_missing and true else []
    voided = [match_id for match_id in in_range if match_id not in true]
    added = [match for match in changed if match["match_id"] not in known]
    corrected = [match for match in changed if match["match_id"] in known]
    renumbered = [match for match in corrected if match["match_id"] in moved]
    corrected = [match for match in corrected if match["match_id"] not in moved]

    pairs = [(old, new) for new in corrected if (old := known[new["match_id"]])]
    covered = {*true, *voided}
    found = [
        *doubts.of_corrections(pairs, ladder.timeline),
        *doubts.of_reordering(pairs if "sequence" in unstated and not void_missing else []),
        *doubts.of_new_matches(nearby, added, covered),
        *(doubts.of_made_ids(ladder, corrected, covered) if "match_id" in unstated else ()),
        *doubts.of_voids(voided, len(in_range)),
        *(doubts.of_export(export, corrected, voided) if export else ()),
    ]
    found = [doubts.without_erased(doubt, ladder.moderation.erased) for doubt in found]
    unchanged = len(truth) - len(added) - len(corrected)
    restored = [match["match_id"] for match in corrected if not known[match["match_id"]]]
    return Backfill(added, corrected, renumbered, voided, restored, unchanged, found)


def _follow_the_files_order(
    true: dict[str, Match], filed: list[Match], known: dict[str, Match | None]
) -> set[str]:
    """Renumbers known matches whose `sequence` orders them otherwise than the file does.

    Returns those that are right as they stand, and are renumbered only to make room for others.
    """
    renumbered = set()
    for simultaneous in by_time({one["match_id"]: one for one in filed}.values()):
        if turns(simultaneous) == turns(true[one["match_id"]] for one in simultaneous):
            continue
        same = [one for one in simultaneous if true[one["match_id"]] == known.get(one["match_id"])]
        if turns(same) == turns(true[one["match_id"]] for one in same):
            renumbered.update(one["match_id"] for one in same)
        for one in simultaneous:
            if one["sequence"] is not None:
                true[one["match_id"]] = {**true[one["match_id"]], "sequence": one["sequence"]}
    return renumbered


def completed(match: Match, old: Match | None, unstated: set[str], details: set[str]) -> Match:
    """Returns the match, with the fields that its file lacks taken from its old version."""
    earlier = {one["player_id"]: one for one in old["participants"]} if old else {}
    for name in unstated & {"clan", "verified"}:
        if any(one[name] is not None for one in earlier.values()):
            seats = match["participants"]
            players = [one | {name: earlier.get(one["player_id"], one)[name]} for one in seats]
            match = match | {"participants": players}  # pyright: ignore[reportAssignmentType]
    if old and "region" in unstated:
        match = {**match, "region": old["region"]}
    if old and "started_at" in unstated and (old["started_at"] or 0) <= match["ended_at"]:
        match = {**match, "started_at": old["started_at"]}
    if old and "sequence" in unstated and old["ended_at"] == match["ended_at"]:
        match = {**match, "sequence": old["sequence"]}
    return _with_other_details(match, old, details) if old else match


def _with_other_details(match: Match, old: Match, stated: set[str]) -> Match:
    def unstated(kind: str, details: dict[str, Any]) -> dict[str, Any]:
        names = (name for name in details if stated.isdisjoint((kind, f"{kind}.{name}")))
        return {name: details[name] for name in names}

    earlier = {one["player_id"]: one for one in old["participants"] if one["stats"] or one["tags"]}
    if not (earlier or old["tags"]):
        return match
    players: list[Any] = [one.copy() for one in match["participants"]]
    for one in (one for one in players if one["player_id"] in earlier):
        for kind in ("stats", "tags"):
            one[kind] = unstated(kind, earlier[one["player_id"]][kind]) | one[kind]
    tags = unstated("tags", old["tags"]) | match["tags"]
    return with_checked_details({**match, "participants": players, "tags": tags})


def _in_range(ladder: Ladder, matches: list[Match]) -> list[str]:
    """Returns the ids of the ladder's matches in the time range, modes and regions of these."""
    times_ms = [match["ended_at"] for match in matches]
    start_ms, end_ms = min(times_ms), max(times_ms)
    conditions = [pl.col("ended_at").is_between(start_ms, end_ms), pl.col("kind") != SEED]
    for name in ("mode", "region"):
        codes = [ladder.labels.code(label or "") for label in {match[name] for match in matches}]
        conditions.append(pl.col(name).is_in(codes))
    columns = ["match_id", "offset", "ended_at", "kind", "mode", "region", "head", "counts"]
    counting, others = [], []
    for segment in ladder.history.between(start_ms, end_ms + 1):
        heads = segment.frame(columns).filter("head", *conditions)
        counting += heads.filter("counts")["match_id"].to_list()
        others += heads.filter(~pl.col("counts")).select("match_id", "offset").rows()
    if not others:
        return counting
    decided = ladder.decided([match_id for match_id, _ in others]).filter("prevails")
    offsets = [offset for _, offset in others]
    withheld = decided.filter(pl.col("kind") != VOID, pl.col("offset").is_in(offsets))
    return counting + withheld["match_id"].to_list()
