"""Reads the matches of a result file."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..core.entries import identity
from ..core.errors import Invalid
from ..core.ids import ERASED
from ..core.match import BadMatch, Match, Outcome, Participant, check_time, checked
from ..core.progress import Progress, silent
from ..core.sequences import set_sequences
from ..core.timeline import Timeline
from ..core.times import to_text
from .cells import Line, read_lines
from .details import OF_A_PLAYER, OF_TWO_SIDES
from .fields import BadRow, FileOptions, Shape, Sheet, read_each
from .table import FileOrFrame

_COMMON_FIELDS = ("started_at", "mode", "region", "sequence")
SCORELINE = Shape(
    ("ended_at", "player_a", "player_b", "score_a", "score_b"),
    ("match_id", *_COMMON_FIELDS),
    OF_TWO_SIDES,
)
WINNER = Shape(("ended_at", "winner", "loser"), ("match_id", *_COMMON_FIELDS), OF_TWO_SIDES)
PARTICIPANT = Shape(
    ("ended_at", "match_id", "player_id"),
    ("place", "outcome", "score", "team", "left", "clan", "verified", *_COMMON_FIELDS),
    OF_A_PLAYER,
)
SOLO = Shape(
    ("ended_at", "player_id", "score"),
    ("place", "outcome", "team", "clan", "verified", *_COMMON_FIELDS),
    OF_A_PLAYER,
)
SHAPES = (SCORELINE, WINNER, PARTICIPANT, SOLO)

_OUTCOME_OF: dict[str, Outcome] = {"winner": "win", "loser": "loss"}  # by id field
_SIDES = {"player_a": "_a", "winner": "_a", "player_b": "_b", "loser": "_b"}


class ResultFile(NamedTuple):
    matches: list[Match]  # checked, in the file's order
    bad: list[BadRow]  # one for each match that could not be read
    unstated: set[str]  # the optional fields of a match that it has no column for
    details: set[str]  # the stats and tags that it states: see `Sheet.stated_details`


class _Draft(NamedTuple):
    """A match before it is checked, and the line and the id field of each participant."""

    match: Match
    seats: list[tuple[Line, str]]


def read_results(
    path: FileOrFrame, options: FileOptions, timeline: Timeline, progress: Progress = silent
) -> ResultFile:
    return read_matches(Sheet(path, options, SHAPES, timeline.details), timeline, progress)


def read_matches(sheet: Sheet, timeline: Timeline, progress: Progress) -> ResultFile:
    path, (shape, lines, bad) = sheet.path, read_lines(sheet)
    if shape is SOLO and lines and any(map(lines[0].has, ("place", "outcome", "team"))):
        raise Invalid(f"{path} has places, outcomes or teams but no match_id to say who met whom")
    if shape is PARTICIPANT:
        _require_numbered_places(path, lines)
        groups = by_match(lines, bad)
    else:
        groups = [[line] for line in lines]
    numbering = Counter[str]()

    def read(group: list[Line]) -> Match:
        draft = _participants(group) if shape is PARTICIPANT else _row(group[0], shape, numbering)
        return _checked(draft, timeline)

    matches = []
    for start in range(0, len(groups), 10_000):
        good, failed = read_each(chunk := groups[start : start + 10_000], read)
        matches += good
        bad += failed
        progress(f"reading {path.name}", start + len(chunk), len(groups))
    if sheet.lacks("sequence"):
        set_sequences(matches, has_ids=not sheet.lacks("match_id"))
    return ResultFile(matches, bad, unstated_in(sheet), sheet.stated_details)


def unstated_in(sheet: Sheet) -> set[str]:
    return sheet.lacks(*_COMMON_FIELDS, "match_id", "clan", "verified")


def read_group(lines: list[Line], timeline: Timeline, finish: Callable[[Match], Match]) -> Match:
    """Reads a match from its participants' rows. `finish` may change it before it is checked."""
    return _checked(_participants(lines), timeline, finish)


def by_match(lines: list[Line], bad: list[BadRow]) -> list[list[Line]]:
    groups: dict[str | None, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.id("match_id"), []).append(line)
    strays = bad + [line.bad("match_id", "it is blank") for line in groups.get(None, [])]
    if strays:
        raise Invalid(f"{strays[0]}. It cannot be skipped: some match would lose a player")
    return list(groups.values())


def _require_numbered_places(path: FileOrFrame, lines: Iterable[Line]) -> None:
    """Refuses a file whose places are all words. Beside numbers, a word is a place such as DNF."""
    places = {text for line in lines for text in line.texts("place")}
    if places and not any(char.isdigit() for text in places for char in text):
        raise Invalid(f"{path} has no place that is a number, only words such as {min(places)!r}")


def _row(line: Line, shape: Shape, numbering: Counter[str]) -> _Draft:
    """Reads a match that is all on one row."""
    if shape is SOLO:
        id_fields = ["player_id"]
        sides = [[line.required_id("player_id")]]
    else:
        id_fields = ["winner", "loser"] if shape is WINNER else ["player_a", "player_b"]
        sides = [line.required(name, line.texts(name) or None) for name in id_fields]
    ended_at = line.required("ended_at", line.time("ended_at"))
    if line.has("match_id"):
        match_id = line.required_id("match_id")
    else:  # before anything else can fail, so that a mended file numbers its matches the same
        match_id = _derive_id(line, ended_at, sides, numbering)
    draft = _Draft(_match_fields(line, match_id), [])
    draft.match.update(team_scores=shape is SCORELINE, tags=line.tags())
    for name, team, players in zip(id_fields, "ab", sides, strict=False):
        score_field = _of_side("score", name)
        score = line.required(score_field, line.value(score_field)) if shape is not WINNER else None
        for player_id in players:
            player = Participant(
                player_id=player_id,
                team=team if len(players) > 1 else None,
                place=None,
                outcome=_OUTCOME_OF.get(name),
                score=score,
                left=False,
                clan=line.id("clan"),
                verified=line.flag("verified"),
                stats=line.stats(_of_side("stats", name)),
                tags=line.tags(_of_side("tags", name)),
            )
            draft.match["participants"].append(player)
            draft.seats.append((line, name))
    return draft


def _participants(lines: list[Line]) -> _Draft:
    """Reads a match that has a row for each participant."""
    match_id = lines[0].id("match_id") or ""
    draft = _Draft(_match_fields(lines[0], match_id), [(line, "player_id") for line in lines])
    for line in lines:
        header = _match_fields(line, match_id)
        for name in ("ended_at", *_COMMON_FIELDS):
            if header[name] != draft.match[name]:
                raise line.bad(name, f"it differs from {lines[0]} of the same match")
        draft.match["participants"].append(participant(line, line.required_id("player_id")))
    return draft


def participant(line: Line, player_id: str) -> Participant:
    place = line.place("place")
    return Participant(
        player_id=player_id,
        team=line.id("team"),
        place=place if isinstance(place, int) else None,
        outcome=line.outcome("outcome") or ("loss" if isinstance(place, str) else None),
        score=line.value("score"),
        left=line.flag("left") or False,
        clan=line.id("clan"),
        verified=line.flag("verified"),
        stats=line.stats(),
        tags=line.tags(),
    )


def _match_fields(line: Line, match_id: str) -> Match:
    return Match(
        match_id=match_id,
        mode=line.id("mode"),
        region=line.id("region"),
        started_at=line.time("started_at"),
        ended_at=line.required("ended_at", line.time("ended_at")),
        team_scores=False,
        participants=[],
        sequence=line.whole_number("sequence"),
        tags={},
    )


def _derive_id(line: Line, ended_at: int, sides: list[list[str]], numbering: Counter[str]) -> str:
    """Makes an id of a match's date and a hash of its time and players.

    Repeats are numbered, so that they sort in the file's order.
    """
    try:
        check_time("ended_at", ended_at)
    except BadMatch as error:
        raise line.bad("ended_at", error.problem) from None
    day = to_text(ended_at)[:10]
    digest = identity(json.dumps([ended_at, sides]).encode())
    match_id = f"{day}-{digest[:8].hex()}"
    numbering[match_id] += 1
    return match_id if numbering[match_id] == 1 else f"{match_id}-{numbering[match_id]:07}"


def _checked(
    draft: _Draft, timeline: Timeline, finish: Callable[[Match], Match] = lambda match: match
) -> Match:
    try:
        match = finish(draft.match)
        for seat, one in enumerate(match["participants"]):
            if one["player_id"] == ERASED:
                raise BadMatch("player_id", f"{ERASED} is what an export shows for no id", seat)
        return checked(match, timeline.at(match["ended_at"]))
    except BadMatch as error:
        line, id_field = draft.seats[error.seat or 0]
        names = {"player_id": id_field, "participants": None}
        kind, dot, rest = error.field.partition(".")
        if error.seat is not None and kind in ("score", "stats", "tags"):
            names[error.field] = _of_side(kind, id_field) + dot + rest
        problem = error.problem
        if "of team" in problem:
            problem += ". If teams are not sides, give --set team="
        raise line.bad(names.get(error.field, error.field), problem) from None


def _of_side(name: str, id_field: str) -> str:
    """Returns a field as the side with this id field has it, such as `score_a`."""
    return name + _SIDES.get(id_field, "")
