"""Reads the matches of a result file."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ...core.entries import identity
from ...core.errors import Invalid
from ...core.match import BadMatch, Match, Participant, check_time, checked
from ...core.progress import Progress, silent
from ...core.timeline import Timeline
from ...core.times import to_text
from .cells import Line, read_lines
from .fields import BadRow, FileOptions, Shape, Sheet
from .table import Source

_ANY_FILE = ("started_at", "mode", "region")
SCORELINE = Shape(
    ("ended_at", "player_a", "player_b", "score_a", "score_b"), ("match_id", *_ANY_FILE)
)
WINNER = Shape(("ended_at", "winner", "loser"), ("match_id", *_ANY_FILE))
PARTICIPANT = Shape(
    ("ended_at", "match_id", "player_id"),
    ("place", "outcome", "score", "team", "left", "clan", "verified", *_ANY_FILE),
)
SOLO = Shape(
    ("ended_at", "player_id", "score"), ("place", "outcome", "team", "clan", "verified", *_ANY_FILE)
)
SHAPES = (SCORELINE, WINNER, PARTICIPANT, SOLO)


class ResultFile(NamedTuple):
    matches: list[Match]  # checked, in the file's order
    bad: list[BadRow]  # one for each match that could not be read
    unstated: set[str]  # the optional fields of a match that it has no column for


class _Draft(NamedTuple):
    """A match before it is checked, and the line and the id field of each participant."""

    match: Match
    seats: list[tuple[Line, str]]


def read_results(
    path: Source, options: FileOptions, timeline: Timeline, progress: Progress = silent
) -> ResultFile:
    sheet = Sheet(path, options, SHAPES)
    shape, lines, bad = read_lines(sheet, options)
    if shape is SOLO and any(line.has(name) for line in lines[:1] for name in SOLO.optional[:3]):
        raise Invalid(f"{path} has places, outcomes or teams but no match_id to say who met whom")
    if shape is PARTICIPANT:
        _require_numbered_places(path, lines)
        groups = by_match(lines, bad)
    else:
        groups = [[line] for line in lines]
    matches, numbering = [], Counter[str]()
    for done, group in enumerate(groups, 1):
        try:
            draft = (
                _participants(group) if shape is PARTICIPANT else _row(group[0], shape, numbering)
            )
            matches.append(_checked(draft, timeline))
        except BadRow as error:
            bad.append(error)
        if done % 10_000 == 0 or done == len(groups):
            progress(f"reading {path.name}", done, len(groups))
    return ResultFile(matches, bad, sheet.lacks(*_ANY_FILE, "clan", "verified"))


def by_match(lines: list[Line], bad: list[BadRow]) -> list[list[Line]]:
    groups: dict[str | None, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.id("match_id"), []).append(line)
    if strays := [*bad, *(line.bad("match_id", "it is blank") for line in groups.get(None, []))]:
        raise Invalid(f"{strays[0]}. It cannot be skipped: some match would lose a player")
    return list(groups.values())


def _require_numbered_places(path: Source, lines: Iterable[Line]) -> None:
    """Words are places such as DNF, unless the file has nothing else."""
    places = {text for line in lines for text in line.texts("place")}
    if places and not any(char.isdigit() for text in places for char in text):
        raise Invalid(f"{path} has no place that is a number, only words such as {min(places)!r}")


def _row(line: Line, shape: Shape, numbering: Counter[str]) -> _Draft:
    """A whole match on one row."""
    id_fields = shape.required[1:3] if shape is not SOLO else ("player_id",)
    if shape is SOLO:
        sides = [[line.required("player_id", line.id("player_id"))]]
    else:
        sides = [line.required(name, line.texts(name) or None) for name in id_fields]
    ended_at = line.required("ended_at", line.time("ended_at"))
    if line.has("match_id"):
        match_id = line.required("match_id", line.id("match_id"))
    else:  # before anything else can fail, so that a mended file numbers its matches the same
        match_id = _made_id(line, ended_at, sides, numbering)
    draft = _Draft(_header(line, match_id), [])
    draft.match["team_scores"] = shape is SCORELINE
    for name, team, players in zip(id_fields, "ab", sides, strict=False):
        score_field = _score_field(name)
        score = line.required(score_field, line.value(score_field)) if shape is not WINNER else None
        for player_id in players:
            draft.seats.append((line, name))
            draft.match["participants"].append(
                Participant(
                    player_id=player_id,
                    team=team if len(players) > 1 else None,
                    place=None,
                    outcome="win" if name == "winner" else "loss" if name == "loser" else None,
                    score=score,
                    left=False,
                    clan=line.id("clan"),
                    verified=line.flag("verified"),
                )
            )
    return draft


def _participants(lines: list[Line]) -> _Draft:
    """A match with a row for each participant."""
    match_id = lines[0].id("match_id") or ""
    draft = _Draft(_header(lines[0], match_id), [(line, "player_id") for line in lines])
    for line in lines:
        header = _header(line, match_id)
        for name in ("ended_at", *_ANY_FILE):
            if header[name] != draft.match[name]:
                raise line.bad(name, f"it differs from line {lines[0].number} of the same match")
        draft.match["participants"].append(participant(line))
    return draft


def participant(line: Line) -> Participant:
    place = line.place("place")
    return Participant(
        player_id=line.required("player_id", line.id("player_id")),
        team=line.id("team"),
        place=place if isinstance(place, int) else None,
        outcome=line.outcome("outcome") or ("loss" if isinstance(place, str) else None),
        score=line.value("score"),
        left=line.flag("left") or False,
        clan=line.id("clan"),
        verified=line.flag("verified"),
    )


def _header(line: Line, match_id: str) -> Match:
    return Match(
        match_id=match_id,
        mode=line.id("mode"),
        region=line.id("region"),
        started_at=line.time("started_at"),
        ended_at=line.required("ended_at", line.time("ended_at")),
        team_scores=False,
        participants=[],
    )


def _made_id(line: Line, ended_at: int, sides: list[list[str]], numbering: Counter[str]) -> str:
    """The date, and a hash of the time and the players. Repeats are numbered, and sort in turn."""
    try:
        check_time("ended_at", ended_at)
    except BadMatch as error:
        raise line.bad("ended_at", error.problem) from None
    match_id = (
        f"{to_text(ended_at)[:10]}-{identity(json.dumps([ended_at, sides]).encode())[:8].hex()}"
    )
    numbering[match_id] += 1
    return match_id if numbering[match_id] == 1 else f"{match_id}-{numbering[match_id]:07}"


def _checked(draft: _Draft, timeline: Timeline) -> Match:
    try:
        return checked(draft.match, timeline.at(draft.match["ended_at"]))
    except BadMatch as error:
        line, id_field = draft.seats[error.seat or 0]
        names = {"player_id": id_field, "score": _score_field(id_field), "participants": None}
        advice = ". If teams are not sides, give --set team=" * ("of team" in error.problem)
        raise line.bad(names.get(error.field, error.field), error.problem + advice) from None


def _score_field(id_field: str) -> str:
    return {"player_a": "score_a", "player_b": "score_b"}.get(id_field, "score")
