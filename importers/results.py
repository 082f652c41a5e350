"""Reads the matches of result files."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from ..core import shapes
from ..core.entries import identity
from ..core.errors import Invalid
from ..core.match import BadMatch, Match, check_time
from ..core.progress import Progress, silent
from ..core.sequences import set_sequences
from ..core.shapes import MATCH_FIELDS, Shape
from ..core.timeline import Timeline
from ..core.times import to_text
from . import sides
from .files.formats import FilesOrFrame
from .files.options import FileOptions
from .files.spellings import KnownPlayers, no_players
from .mapping.lines import BadRow, Line, read_each
from .mapping.matches import Sides, Unchecked, match_of
from .reading import Rows, read_lines

RUN_MATCHES = 10_000
KEPT_FIELDS = (*MATCH_FIELDS, "match_id", "clan", "verified")  # by a backfill that lacks them
_TWO_SIDED = (shapes.SCORELINE, shapes.RESULT, shapes.PICKED)


class ResultFile(NamedTuple):
    matches: list[Match]  # checked, in the file's order
    bad: list[BadRow]  # one for each match that could not be read
    unstated: set[str]  # the optional fields of a match that it has no column for
    details: set[str]  # the stats and tags that it states: see `Sheet.stated_details`


def shapes_for(options: FileOptions) -> tuple[Shape, ...]:
    return (*_TWO_SIDED, shapes.OWN_SCORE) if options.per == "side" else shapes.RESULT_SHAPES


def read_results(
    source: FilesOrFrame,
    options: FileOptions,
    timeline: Timeline,
    progress: Progress = silent,
    known: KnownPlayers = no_players,
) -> ResultFile:
    rows = read_lines(source, options, shapes_for(options), timeline.details, known)
    return read_matches(source, rows, timeline, progress)


def read_matches(
    source: FilesOrFrame, rows: Rows, timeline: Timeline, progress: Progress
) -> ResultFile:
    shape, per, bad = rows.shape, rows.sheets[0].options.per, rows.bad
    groups, has_ids = _groups(source, rows), not rows.lacks("match_id")
    name = _Ids(is_per_side=per == "side")

    def read(group: list[Line]) -> Unchecked:
        return match_of(group, shape, timeline, name)

    def checked(some: Sequence[Unchecked]) -> Match:
        return (sides.joined(some) if per == "side" else some[0]).checked(timeline)

    matches, mirrors = [], sides.Mirrors()
    run_size = max(len(groups), 1) if per == "side" else RUN_MATCHES  # twins may be far apart
    for start in range(0, len(groups), run_size):
        found, unread = read_each(run := groups[start : start + run_size], read)
        if shape in _TWO_SIDED and not per:
            mirrors.note(found)
        good, failed = read_each(sides.by_id(found) if per == "side" else zip(found), checked)
        matches += good
        bad += sorted(unread + failed, key=attrgetter("number"))
        progress(f"reading {source.name}", start + len(run), len(groups))
    mirrors.refuse_if_most(has_ids)
    if rows.lacks("sequence"):
        set_sequences(matches, has_ids)
    return ResultFile(matches, bad, rows.lacks(*KEPT_FIELDS), rows.stated_details)


def by_match(lines: list[Line], bad: list[BadRow]) -> list[list[Line]]:
    groups: dict[str | None, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.id("match_id"), []).append(line)
    strays = bad + [line.bad("match_id", "it is blank") for line in groups.get(None, [])]
    if strays:
        raise Invalid(f"{strays[0]}. It cannot be skipped: some match would lose a player")
    return list(groups.values())


def _groups(source: FilesOrFrame, rows: Rows) -> list[list[Line]]:
    """Returns the lines of each match."""
    if rows.shape is shapes.SOLO and len(rows.lacks("place", "outcome", "team")) < 3:
        advice = "Give --map match_id=COLUMN, or several joined by +, such as a date and a track"
        raise Invalid(f"{source} has places, outcomes or teams but no match_id. {advice}")
    _require_numbered_places(source, rows.lines)
    if rows.shape is shapes.PARTICIPANT:
        return by_match(rows.lines, rows.bad)
    if rows.shape is shapes.NESTED:
        records = groupby(rows.lines, lambda line: (line.notation, line.number))
        return [list(lines) for _, lines in records]
    return [[line] for line in rows.lines]


def _require_numbered_places(source: FilesOrFrame, lines: Iterable[Line]) -> None:
    """Refuses a file whose places are all words. Beside numbers, a word is a place such as DNF."""
    places = {text for line in lines for text in line.texts("place")}
    if places and not any(char.isdigit() for text in places for char in text):
        raise Invalid(f"{source} has no place that is a number, only words such as {min(places)!r}")


class _Ids:
    """Gives a match its file's id, or else one of its date and a hash of its time and players.

    Repeats within a table are numbered, so that they sort in its order.
    """

    def __init__(self, is_per_side: bool) -> None:
        self._is_per_side = is_per_side
        self._seen = Counter[tuple[Any, ...]]()

    def __call__(self, line: Line, ended_at: int, players: Sides) -> str:
        if line.has("match_id"):
            return line.required_id("match_id")
        try:
            check_time("ended_at", ended_at)
        except BadMatch as error:
            raise line.bad("ended_at", error.problem) from None
        ordered = sorted(map(sorted, players)) if self._is_per_side else players
        digest = identity(json.dumps([ended_at, ordered]).encode())
        match_id = f"{to_text(ended_at)[:10]}-{digest[:8].hex()}"
        # Each side's rows are numbered apart, so that the two of one match get the same number.
        key = line.notation.whole, match_id, self._is_per_side and min(players[0])
        self._seen[key] += 1
        return match_id if self._seen[key] == 1 else f"{match_id}-{self._seen[key]:07}"
