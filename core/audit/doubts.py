"""Signs that an import or a backfill would not do what its operator means."""

import re
from collections.abc import Callable, Hashable, Iterator, Set
from typing import Any

import numpy as np

from ..ids import ERASED
from ..ladder.ladder import Ladder
from ..match import OUTCOMES, Match, describe, flattened, lower_wins, players_of, score_winners
from ..timeline import Timeline
from .exports import Exported

MOST_VOIDED = 0.05  # of the matches in range
LEAST_COPIES = 3
Pairs = list[tuple[Match, Match]]  # each match as it stands, and as it would be


def of_corrections(pairs: Pairs, timeline: Timeline) -> Iterator[str]:
    if lost := [(old, gone) for old, new in pairs if (gone := players_of(old) - players_of(new))]:
        old, gone = lost[0]
        problem = f"it would drop players from {len(lost):,} match(es), such as {min(gone)!r}"
        advice = "To change only the players that the file names, use --patch"
        yield f"{problem} from {describe(old)}. {advice}"
    if bare := [new for old, new in pairs if _states(old, "score") and not _states(new, "score")]:
        yield f"it would erase the scores of {len(bare):,} match(es), such as {describe(bare[0])}"
    if stuck := [new for old, new in pairs if _keeps_the_old_order(old, new, timeline)]:
        problem = f"it would keep the old winner of {len(stuck):,} match(es)"
        advice = "To let the scores decide, give --set place= --set outcome="
        yield f"{problem} against their new scores, such as {describe(stuck[0])}. {advice}"


def of_reordering(pairs: Pairs) -> Iterator[str]:
    """Warns if a file is only sorted another way, since that would move ratings."""
    numbered = ((old, new) for old, new in pairs if old["sequence"])
    if moved := [old for old, new in numbered if {**new, "sequence": old["sequence"]} == old]:
        problem = f"its rows would put {len(moved):,} match(es) in another order"
        yield f"{problem} among those of the same time, such as {describe(moved[0])}"


def of_new_matches(nearby: list[Match], added: list[Match], covered: Set[str]) -> Iterator[str]:
    """Warns of new matches with the time and players of known ones, which they probably are."""
    if twins := _twins(nearby, added, covered, _meeting):
        yield (
            f"it would add {len(twins):,} match(es) that have the time and the players of a known "
            f"one, such as {describe(twins[0][0])}, which looks like {twins[0][1]}. They would "
            "count twice; mend the file's ids, or replace the old matches with --void-missing"
        )


def of_import(nearby: list[Match], added: list[Match], covered: Set[str]) -> Iterator[str]:
    """Warns of copies of known matches. It takes several, since rematches are usual."""
    twins = _twins(nearby, added, covered, _result)
    if len(twins) >= max(LEAST_COPIES, len(added) / 2):
        match, twin = twins[0]
        problem = f"{len(twins):,} of its matches are known under other ids"
        yield f"{problem}, such as {describe(match)}, which equals {twin}. They would count twice"


def of_made_ids(ladder: Ladder, corrected: list[Match], covered: Set[str]) -> Iterator[str]:
    """Warns if a row without an id may correct the wrong match.

    Such a row is known only by its turn among those of the same time and players.
    """
    if twins := _twins(ladder.simultaneous(corrected), corrected, covered, _meeting):
        match, twin = twins[0]
        problem = f"it has no ids, and would correct {describe(match)}, though it may mean {twin}"
        yield f"{problem}. Give all the matches of those players at that time, or a match_id"


def of_voids(voided: list[str], in_range: int) -> Iterator[str]:
    if len(voided) > MOST_VOIDED * in_range:
        problem = f"it would void {len(voided):,} of the {in_range:,} matches"
        yield f"{problem} in its time span, modes and regions, such as {voided[0]}"


def of_export(export: Exported, corrected: list[Match], voided: list[str]) -> Iterator[str]:
    edited = {match["match_id"] for match in corrected}
    if undone := sorted(edited & export.outdated) + export.newer(voided):
        problem = f"it would undo changes that were made to {len(undone):,} match(es)"
        yield f"{problem} after this export, such as {undone[0]}. Edit a new export"


def _twins(
    nearby: list[Match], matches: list[Match], covered: Set[str], key: Callable[[Match], Hashable]
) -> list[tuple[Match, str]]:
    """Pairs each match with the id of a `nearby` one that is like it and not `covered`.

    The nearby matches are those that `Ladder.simultaneous` finds for these.
    """
    known = {key(one): one["match_id"] for one in nearby if one["match_id"] not in covered}
    return [(one, known[key(one)]) for one in matches if key(one) in known] if known else []


def _meeting(match: Match) -> Hashable:
    return match["ended_at"], players_of(match)


def _result(match: Match) -> Hashable:
    return frozenset(facts_of({**match, "match_id": "", "sequence": None}))


def without_erased(doubt: str, erased: Set[str]) -> str:
    for player_id in (one for one in erased if one in doubt):
        doubt = re.sub(rf"(?<=[ ']){re.escape(player_id)}(?=[,)'])", ERASED, doubt)
    return doubt


def _states(match: Match, field: str) -> bool:
    return any(one[field] is not None for one in match["participants"])


def facts_of(match: Match) -> set[tuple[Any, ...]]:
    """Returns each field of a match and of its players, with its value."""
    seats = ((one["player_id"], flattened(one)) for one in match["participants"])
    facts = {(player_id, *pair) for player_id, fields in seats for pair in fields.items()}
    return facts | {pair for pair in flattened(match).items() if pair[0] != "participants"}


def _keeps_the_old_order(old: Match, new: Match, timeline: Timeline) -> bool:
    """Tells whether places or outcomes copied from the old scores would overrule the new ones."""
    if _states(old, "place") or _states(old, "outcome") or not _states(new, "score"):
        return False
    if _states(new, "place"):
        stated = [one["place"] or np.inf for one in new["participants"]]
    elif _states(new, "outcome"):
        stated = [OUTCOMES.index(one["outcome"] or "loss") for one in new["participants"]]
    else:
        return False
    best, seats = min(stated), zip(new["participants"], stated, strict=True)
    winners = {one["player_id"] for one, finish in seats if finish == best}
    is_reversed = lower_wins(new, timeline.at(new["ended_at"]))
    return winners == score_winners(old, is_reversed) != score_winners(new, is_reversed)
