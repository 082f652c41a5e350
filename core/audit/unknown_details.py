"""Finds the stats and tags that a board's formulas name, and no match has."""

from difflib import get_close_matches

from ..ladder.ladder import Ladder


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
    return found
