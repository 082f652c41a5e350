"""Finds the stats, tags, modes and regions that a board's formulas name, and no match has."""

from collections.abc import Iterator
from difflib import get_close_matches

from ..formula.tree import Call, Column, Constant, walk
from ..ladder.ladder import Ladder
from ..timeline import Timeline


def unknown_details(ladder: Ladder) -> list[str]:
    """Describes each, for the latest rules. It reads history only until all are found."""
    named = {name: one.query.details() for name, one in ladder.timeline.latest.boards.items()}
    wanted, known = set[str]().union(*named.values()), set[str]()
    for segment in reversed(ladder.history.segments):
        if wanted <= known:
            break
        for kind in segment.detail_bytes:
            known.update(f"{kind}.{key}" for key in segment.pairs(kind)["key"].unique())
    found, spellings = [], {one.casefold(): one for one in sorted(known)}
    for board, details in named.items():
        for detail in sorted(details - known):
            close = get_close_matches(detail.casefold(), spellings, 1, 0.8)
            guess = f"; is it {spellings[close[0]]}?" if close else ""
            found.append(f"boards.{board}: no match has {detail}{guess}")
    return found + list(_unknown_labels(ladder.timeline))


def _unknown_labels(timeline: Timeline) -> Iterator[str]:
    """Describes each mode or region that a formula tests for, and no rules have had."""
    known = {
        "mode": timeline.modes,
        "region": {region for one in timeline.versions for region in one.rules.regions},
    }
    for name, board in timeline.latest.boards.items():
        calls = (one for one in walk(*board.query.nodes()) if isinstance(one, Call))
        for call in dict.fromkeys(one for one in calls if one.function in ("=", "<>", "in")):
            texts = {one.value for one in call.arguments if isinstance(one, Constant) and one.value}
            for label in (label for label in known if Column(label, "text") in call.arguments):
                for text in sorted(map(str, texts - known[label])):
                    yield f"boards.{name}: no match has the {label} {text!r}"
