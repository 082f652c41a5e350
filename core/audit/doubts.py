"""Signs that a backfill or a revert would not do what its operator means, and should ask first."""

import re
from collections.abc import Iterator, Set
from typing import Any

import numpy as np
import polars as pl

from ..ids import ERASED
from ..ladder.ladder import Ladder
from ..ladder.reports import CORRECTION, is_within
from ..match import OUTCOMES, Match, describe

Pairs = list[tuple[Match, Match]]  # each match as it stands, and as it would be


def of_corrections(pairs: Pairs) -> Iterator[str]:
    if lost := [(old, gone) for old, new in pairs if (gone := _players(old) - _players(new))]:
        yield (
            f"it would drop players from {len(lost):,} match(es), such as {min(lost[0][1])!r} from "
            f"{describe(lost[0][0])}. To change only the players that the file names, use --patch"
        )
    if bare := [new for old, new in pairs if _states(old, "score") and not _states(new, "score")]:
        yield f"it would erase the scores of {len(bare):,} match(es), such as {describe(bare[0])}"
    if stuck := [new for old, new in pairs if _keeps_the_old_order(old, new)]:
        yield (
            f"it would keep the old winner of {len(stuck):,} match(es) against their new scores, "
            f"such as {describe(stuck[0])}. To let the scores decide, give --set place= "
            "--set outcome="
        )


def of_new_matches(ladder: Ladder, added: list[Match], replaced: Set[str]) -> Iterator[str]:
    """A match with the time and the players of a known one is probably that one."""
    codes = [ladder.players.find(who) for who in {who for one in added for who in _players(one)}]
    times_ms = np.unique([one["ended_at"] for one in added])
    is_near = pl.col("ended_at").is_in(times_ms) & pl.col("player").is_in([*filter(None, codes)])
    near: set[str] = set()
    for segment in ladder.history.between(times_ms[0], times_ms[-1] + 1) if added else ():
        near.update(segment.frame(["match_id", "ended_at", "player"]).filter(is_near)["match_id"])
    others = filter(None, ladder.standing_matches(list(near - replaced)).values())
    known = {(one["ended_at"], _players(one)): one["match_id"] for one in others}
    twins = [
        (one, known[key]) for one in added if (key := (one["ended_at"], _players(one))) in known
    ]
    if twins:
        yield (
            f"it would add {len(twins):,} match(es) that have the time and the players of a known "
            f"one, such as {describe(twins[0][0])}, which looks like {twins[0][1]}. They would "
            "count twice; mend the file's ids, or replace the old matches with --void-missing"
        )


def of_revert(ladder: Ladder, positions: range) -> Iterator[str]:
    """A correction carries the whole match, so it may carry on what an earlier one changed."""
    is_undone = is_within([positions]) & (pl.col("kind") == CORRECTION)
    match_ids: set[str] = set()
    for segment in ladder.history.segments:
        if (is_there := segment.frame(["position", "kind"]).select(is_undone).to_series()).any():
            match_ids.update(segment.column("match_id").filter(is_there))
    later = pl.col("prevails") & (pl.col("position") >= positions.stop)
    overruled = ladder.decided(list(match_ids)).filter(later)["match_id"] if match_ids else []
    carried = []
    for reports in ladder.revisions(list(overruled)).values():
        live = [one for one in reports if not ladder.charter.is_reverted(one.position)]
        before = [one for one in live if one.position < positions.start]
        undone = [one for one in live if one.position in positions]
        if before and undone and live[-1].kind == "correction":
            changes = _facts(undone[-1].match) - _facts(before[-1].match)
            carried += [live[-1]] if changes & _facts(live[-1].match) else []
    if carried:
        yield (
            f"{len(carried):,} match(es) would keep what it changed, because a later correction "
            f"carries that on, such as {carried[0].match['match_id']} at offset "
            f"{carried[0].position}. Revert the later one first"
        )


def without_erased(doubt: str, erased: Set[str]) -> str:
    for player_id in (one for one in erased if one in doubt):
        doubt = re.sub(rf"(?<=[ ']){re.escape(player_id)}(?=[,)'])", ERASED, doubt)
    return doubt


def _players(match: Match) -> frozenset[str]:
    return frozenset(one["player_id"] for one in match["participants"])


def _states(match: Match, field: str) -> bool:
    return any(one[field] is not None for one in match["participants"])


def _facts(match: Match) -> set[tuple[Any, ...]]:
    of_match = {pair for pair in match.items() if pair[0] != "participants"}
    return of_match | {
        (one["player_id"], *pair) for one in match["participants"] for pair in one.items()
    }


def _keeps_the_old_order(old: Match, new: Match) -> bool:
    """Whether scores decided the match, and what would decide it now was copied from those."""
    if _states(old, "place") or _states(old, "outcome") or not _states(new, "score"):
        return False
    if _states(new, "place"):
        stated = [one["place"] or np.inf for one in new["participants"]]
    elif _states(new, "outcome"):
        stated = [OUTCOMES.index(one["outcome"] or "loss") for one in new["participants"]]
    else:
        return False
    return _winners(new, stated) == _score_winners(old) != _score_winners(new)


def _score_winners(match: Match) -> set[str]:
    sides = [one["team"] or seat for seat, one in enumerate(match["participants"])]
    totals: dict[str | int, float] = {}
    for side, one in zip(sides, match["participants"], strict=True):
        totals[side] = (0 if match["team_scores"] else totals.get(side, 0)) + (one["score"] or 0)
    return _winners(match, [-totals[side] for side in sides])


def _winners(match: Match, finishes: list[Any]) -> set[str]:
    best, seats = min(finishes), zip(match["participants"], finishes, strict=True)
    return {one["player_id"] for one, finish in seats if finish == best}
