"""Signs that a revert would not do what its operator means."""

from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from typing import Any

import polars as pl

from ..entries import Entry
from ..ladder.ladder import Ladder, Report
from ..ladder.reports import CORRECTION, is_within
from ..rules_history import RulesHistory
from .doubts import facts_of


def of_revert(ladder: Ladder, revert: Entry) -> Iterator[str]:
    """Yields the doubts about a revert, whether it is planned or already in the ladder."""
    rules_history = ladder.rules_history
    others = [one for one in rules_history.entries if one[1].id != revert.id]
    position = rules_history.positions.get(revert.id, ladder.offset)
    before = RulesHistory(others, rules_history.positions)
    after = RulesHistory([*others, (position, revert)], rules_history.positions)
    yield from _of_carried_values(ladder, before, after)
    yield from _of_restored(ladder, before, after)


def _of_restored(ladder: Ladder, before: RulesHistory, after: RulesHistory) -> Iterator[str]:
    """Warns if the revert restores an adjustment that has been made again since."""
    restored, twice = set(), []
    for effect in sorted(ladder.intake.effects.values(), key=attrgetter("position")):
        if effect.entry.kind == "adjustment" and not after.is_reverted(effect.position):
            content = frozenset((effect.entry.body | {"at": None}).items())
            if before.is_reverted(effect.position):
                restored.add(content)
            elif content in restored:
                twice.append(effect.offset)
    if twice:
        problem = f"{len(twice):,} adjustment(s) would count twice"
        cause = "because they were made again after their revert"
        yield f"{problem}, {cause}, such as the one at offset {twice[0]}. Revert that one"


def _of_carried_values(ladder: Ladder, before: RulesHistory, after: RulesHistory) -> Iterator[str]:
    """Warns if a later correction, which holds the whole match, keeps a reverted one's change."""
    is_flipped = is_within(before.reverted) != is_within(after.reverted)
    is_affected = is_flipped & (pl.col("kind") == CORRECTION)
    match_ids: set[str] = set()
    for segment in ladder.history.segments:
        if (is_there := segment.frame(["position", "kind"]).select(is_affected).to_series()).any():
            match_ids.update(segment.column("match_id").filter(is_there))
    if not match_ids:
        return
    corrected = ladder.decided(list(match_ids)).filter(kind=CORRECTION)["match_id"]
    carriers = []
    for reports in ladder.revisions(list(corrected.filter(corrected.is_duplicated()))).values():
        newly_carried = _carried(reports, after).items() - _carried(reports, before).items()
        carriers += [carrier for carrier, _ in newly_carried]
    if carriers:
        position, match_id = min(carriers)
        problem = f"{len(carriers):,} match(es) would keep a value from a reverted correction"
        cause = f"because a later one carries it on, such as {match_id} at offset {position}"
        yield f"{problem}, {cause}. Revert that one first, or correct the match instead"


def _carried(reports: list[Report], history: RulesHistory) -> dict[tuple[int, str], frozenset[Any]]:
    """Returns what the standing report has from reverted ones, by its position and match."""
    facts: set[Any] = set()
    carried = {}
    for earlier, report in pairwise(reports):
        facts &= facts_of(report.match)
        if not history.is_reverted(report.position):
            place = report.position, report.match["match_id"]
            carried = {place: frozenset(facts)} if facts and report.kind == "correction" else {}
        elif report.kind == "correction":
            facts |= facts_of(report.match) - facts_of(earlier.match)
    return carried
