"""Joins the two rows of each match, in a file that has a row for each side."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..core.match import players_of
from .mapping.cells import Ambiguous
from .mapping.lines import Line
from .mapping.matches import Unchecked

_AGREED = ("ended_at", "started_at", "mode", "region")


class Mirrored(Ambiguous):
    """A file that seems to have each match twice, once from each side."""


def joined(rows: Sequence[Unchecked]) -> Unchecked:
    """Returns the match of one or two rows. A row's stats and tags are those of its own side, a."""
    first = rows[0]
    players: dict[str, Any] = {}
    for match, seats in rows:
        line = seats[0][0]
        if len(rows) > 2 or players_of(match) != players_of(first.match):
            raise line.bad(
                None, f"it is not the other side of {first.seats[0][0]}, whose id it has"
            )
        if differing := [name for name in _AGREED if match[name] != first.match[name]]:
            raise line.bad(differing[0], f"it differs from {first.seats[0][0]} of the same match")
        for one, (_, id_field) in zip(match["participants"], seats, strict=True):
            kept = players.setdefault(one["player_id"], one | {"stats": {}, "tags": {}})
            for name in ("score", "outcome"):
                if None not in (kept[name], one[name]) and kept[name] != one[name]:
                    raise line.bad(None, f"its {name} differs from that in {first.seats[0][0]}")
                kept[name] = one[name] if kept[name] is None else kept[name]
            is_own = id_field == "player_a"
            for kind in ("stats", "tags"):
                stated = match["tags"] | one[kind] if is_own and kind == "tags" else one[kind]
                kept[kind] = kept[kind] | stated if is_own else stated | kept[kind]
    lowest = players[min(players)]["team"]  # so that it is the same whichever row comes first
    for one in players.values():
        one["team"] = one["team"] and ("a" if one["team"] == lowest else "b")
    match = first.match.copy()
    match.update(participants=list(players.values()), tags={})
    return Unchecked(match, first.seats)


def by_id(rows: list[Unchecked]) -> list[list[Unchecked]]:
    groups = defaultdict(list)
    for one in rows:
        groups[one.match["match_id"]].append(one)
    return list(groups.values())


class Mirrors:
    """Counts the rows that have a twin with the sides swapped. A few may well be rematches."""

    def __init__(self) -> None:
        self._rows, self._twins = 0, 0
        self._waiting: dict[
            int, str
        ] = {}  # the id of each row, by the hash that its twin would have
        self._example: Line | None = None

    def note(self, rows: list[Unchecked]) -> None:
        self._rows += len(rows)
        for one in rows:
            twin_id = self._waiting.pop(_view(one, "player_a"), None)
            if twin_id is None:
                self._waiting[_view(one, "player_b")] = one.match["match_id"]
            elif twin_id != one.match["match_id"]:  # which would count once anyway
                self._twins, self._example = self._twins + 2, self._example or one.seats[0][0]

    def refuse_if_most(self, has_ids: bool) -> None:
        if self._example and 2 * self._twins > self._rows:
            problem = "like most rows, it has a twin with the sides swapped"
            flags = "--per side --set match_id=" if has_ids else "--per side"
            advice = f"Give {flags} if each match has a row for each side, or else --per match"
            raise Mirrored(f"{self._example.bad(None, problem)}. {advice}")


def _view(row: Unchecked, first_side: str) -> int:
    seats = zip(row.match["participants"], row.seats, strict=True)
    facts = (
        (one["player_id"], one["score"], one["outcome"], id_field == first_side)
        for one, (_, id_field) in seats
    )
    return hash((row.match["ended_at"], frozenset(facts)))
