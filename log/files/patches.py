"""Reads a file that changes some fields of some players in known matches."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from ...core.errors import Invalid
from ...core.match import BadMatch, Match, checked
from ...core.timeline import Timeline
from .cells import Line, read_lines
from .fields import BadRow, FileOptions, Shape, Sheet
from .results import ResultFile, by_match, participant
from .table import Source

_OF_A_PLAYER = ("score", "place", "outcome", "team", "left", "clan", "verified")
_OF_A_MATCH = ("ended_at", "started_at", "mode", "region")
PATCH = Shape(("match_id", "player_id"), (*_OF_A_PLAYER, *_OF_A_MATCH))


def read_patches(
    path: Source,
    options: FileOptions,
    timeline: Timeline,
    look_up: Callable[[list[str]], dict[str, Match | None]],
) -> ResultFile:
    """The whole matches, as they are once patched. A blank cell changes nothing."""
    sheet = Sheet(path, options, [PATCH])
    _, lines, bad = read_lines(sheet, options)
    if sheet.lacks(*PATCH.optional) == set(PATCH.optional):
        raise Invalid(f"{path} changes nothing: it has no column for {', '.join(PATCH.optional)}")
    groups = {group[0].id("match_id") or "": group for group in by_match(lines, bad)}
    known, matches = look_up(list(groups)), []
    for match_id, group in groups.items():
        try:
            if (match := known.get(match_id)) is None:
                problem = "is void" if match_id in known else "is not in the ledger"
                raise group[0].bad("match_id", f"match {match_id!r} {problem}")
            matches.append(_patched(deepcopy(match), group, timeline))
        except BadRow as error:
            bad.append(error)
    return ResultFile(matches, bad, set())


def _patched(match: Any, lines: list[Line], timeline: Timeline) -> Match:
    players = {one["player_id"]: one for one in match["participants"]}
    derived = [
        name for name in ("place", "outcome") if not any(one[name] for one in players.values())
    ]
    is_by_place = "place" not in derived
    given: dict[tuple[str | None, str], Any] = {}
    for line in lines:
        player_id = line.required("player_id", line.id("player_id"))
        if player_id not in players:
            raise line.bad("player_id", f"{player_id!r} is not in match {match['match_id']!r}")
        for name, value in _changes(line).items():
            whose = player_id if name in _OF_A_PLAYER else None
            if given.setdefault((whose, name), value) != value:
                raise line.bad(name, "an earlier line gives it another value")
            (players[player_id] if whose else match)[name] = value
    for (whose, name), value in given.items():
        team = whose and players[whose]["team"]
        for mate in (one for one in players.values() if team and one["team"] == team):
            is_shared = name in ("place", "outcome") or (name == "score" and match["team_scores"])
            if is_shared and (mate["player_id"], name) not in given:
                mate[name] = value
    if not is_by_place and any(name in derived for _, name in given):
        name = "place" if any(name == "place" for _, name in given) else "outcome"
        for player_id, one in players.items():
            if one[name] is None and (player_id, name) not in given and not one["left"]:
                raise lines[0].bad(
                    name,
                    f"match {match['match_id']!r} was not decided by {name}s, so give one for "
                    f"every player; {player_id!r} has none",
                )
    try:
        return checked(match, timeline.at(match["ended_at"]))
    except BadMatch as error:
        raise lines[0].bad(
            None, f"once patched, match {match['match_id']!r} has a bad {error}"
        ) from None


def _changes(line: Line) -> dict[str, Any]:
    fields: dict[str, Any] = {**participant(line), "left": line.flag("left")}
    fields |= {name: line.time(name) for name in _OF_A_MATCH[:2]}
    fields |= {name: line.id(name) for name in _OF_A_MATCH[2:]}
    changes = {name: fields[name] for name in PATCH.optional if fields[name] is not None}
    if isinstance(line.place("place"), str):  # such as DNF
        changes["place"] = None
    return changes
