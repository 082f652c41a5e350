"""What has to be appended for a ladder to hold the truth."""

import re
from typing import NamedTuple

import polars as pl

from ..errors import Invalid
from ..ladder.ladder import Ladder
from ..ladder.reports import SEED, VOID
from ..match import Match, describe
from .cases import ERASED

MOST_VOIDED = 0.05  # of the matches in range, unless it is confirmed


class Backfill(NamedTuple):
    added: list[Match]
    corrected: list[Match]
    voided: list[str]
    unchanged: int
    doubts: list[str]  # what suggests that the file is not what it is taken for


def standing_matches(ladder: Ladder, match_ids: list[str]) -> dict[str, Match | None]:
    """Each known match as the ledger has it, also if it is held or barred. None if it is void."""
    reports = {report.offset: report for report in ladder.reports(match_ids)}
    if not reports:
        return {}
    offsets = ladder.decided(match_ids).filter("prevails")["offset"]
    prevailing = (reports[offset] for offset in offsets)
    return {one.match["match_id"]: None if one.kind == "void" else one.match for one in prevailing}


def backfill(
    ladder: Ladder, truth: list[Match], unstated: set[str], void_missing: bool
) -> Backfill:
    """A known match keeps the optional fields that the truth leaves `unstated`."""
    known = standing_matches(ladder, [match["match_id"] for match in truth])
    true: dict[str, Match] = {}
    for match in truth:
        match = completed(match, known.get(match["match_id"]), unstated)
        if true.setdefault(match["match_id"], match) != match:
            raise Invalid(f"match {describe(match)} is given twice, with different content")
    changed = sorted(
        (match for match_id, match in true.items() if known.get(match_id) != match),
        key=lambda match: match["ended_at"],  # the order in which the fold has least to repair
    )
    in_range = _in_range(ladder, list(true.values())) if void_missing and true else []
    voided = [match_id for match_id in in_range if match_id not in true]
    doubts = _dropped_players(changed, known) + _dropped_scores(changed, known)
    doubts = [_masked(doubt, ladder.docket.erased, known) for doubt in doubts]
    if len(voided) > MOST_VOIDED * len(in_range):
        doubts.append(
            f"it would void {len(voided):,} of the {len(in_range):,} matches in its time span, "
            f"modes and regions, such as {voided[0]}"
        )
    added = [match for match in changed if match["match_id"] not in known]
    corrected = [match for match in changed if match["match_id"] in known]
    return Backfill(added, corrected, voided, len(truth) - len(changed), doubts)


def completed(match: Match, old: Match | None, unstated: set[str]) -> Match:
    """The match, with what its file has no column for taken from how it was known."""
    earlier = {one["player_id"]: one for one in old["participants"]} if old else {}
    for name in unstated & {"clan", "verified"}:
        if any(one[name] is not None for one in earlier.values()):
            players = [
                one | {name: earlier.get(one["player_id"], one)[name]}
                for one in match["participants"]
            ]
            match = match | {"participants": players}  # pyright: ignore[reportAssignmentType]
    if old and "region" in unstated:
        match = {**match, "region": old["region"]}
    if old and "started_at" in unstated and (old["started_at"] or 0) <= match["ended_at"]:
        match = {**match, "started_at": old["started_at"]}
    return match


def _in_range(ladder: Ladder, matches: list[Match]) -> list[str]:
    """The ids of the matches in the time span, modes and regions of these."""
    times_ms = [match["ended_at"] for match in matches]
    conditions = [
        pl.col("ended_at").is_between(min(times_ms), max(times_ms)),
        pl.col("kind") != SEED,
    ]
    for name in ("mode", "region"):
        codes = [ladder.labels.code(label or "") for label in {match[name] for match in matches}]
        conditions.append(pl.col(name).is_in(codes))
    columns = ["match_id", "offset", "ended_at", "kind", "mode", "region", "head", "counts"]
    counting, others = [], []
    for segment in ladder.history.between(min(times_ms), max(times_ms) + 1):
        heads = segment.frame(columns).filter("head", *conditions)
        counting += heads.filter("counts")["match_id"].to_list()
        others += heads.filter(~pl.col("counts")).select("match_id", "offset").rows()
    if not others:
        return counting
    decided = ladder.decided([match_id for match_id, _ in others]).filter("prevails")
    offsets = [offset for _, offset in others]
    withheld = decided.filter(pl.col("kind") != VOID, pl.col("offset").is_in(offsets))
    return counting + withheld["match_id"].to_list()


def _dropped_players(changed: list[Match], known: dict[str, Match | None]) -> list[str]:
    losses = []
    for match in changed:
        old = known.get(match["match_id"])
        lost = _players(old) - _players(match) if old else None
        if old and lost:
            losses.append((min(lost), old))
    if not losses:
        return []
    player_id, match = losses[0]
    return [
        f"it would drop players from {len(losses):,} match(es), such as {player_id!r} from "
        f"{describe(match)}. To change only the players that the file names, use --patch"
    ]


def _dropped_scores(changed: list[Match], known: dict[str, Match | None]) -> list[str]:
    def has_scores(match: Match | None) -> bool:
        return match is not None and any(one["score"] is not None for one in match["participants"])

    scored = (match for match in changed if has_scores(known.get(match["match_id"])))
    lost = [match for match in scored if not has_scores(match)]
    if not lost:
        return []
    return [f"it would erase the scores of {len(lost):,} match(es), such as {describe(lost[0])}"]


def _masked(doubt: str, erased: set[str], known: dict[str, Match | None]) -> str:
    """Without the ids of the erased players of known matches."""
    if not erased:
        return doubt
    named = {player_id for match in known.values() if match for player_id in _players(match)}
    for player_id in erased & named:
        doubt = re.sub(rf"(?<=[ ']){re.escape(player_id)}(?=[,)'])", ERASED, doubt)
    return doubt


def _players(match: Match) -> set[str]:
    return {one["player_id"] for one in match["participants"]}
