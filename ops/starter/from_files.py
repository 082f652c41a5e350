"""Fits rules, and the options of an import, to result files."""

import re
from dataclasses import replace
from typing import NamedTuple

from ...core.errors import Invalid
from ...core.progress import silent
from ...core.timeline import Timeline
from ...importers.files.locations import Files
from ...importers.files.options import FileOptions
from ...importers.guessing.files import fitted
from ...importers.mapping.lines import BadRow
from ...importers.reading import read_lines, refuse
from ...importers.results import ResultFile, read_matches, shapes_for
from ...importers.sides import Mirrored
from . import survey
from .rules_file import rules_of
from .survey import Survey

_SEASON = "tags.season"
_UNPLAYED = re.compile(r"(?i)postponed|scheduled|cancell?ed|abandoned|void|not played|bye")
_TIE_BREAK = re.compile(r"(?i)penalties|shoot.?out|tie.?break")


class Proposal(NamedTuple):
    survey: Survey
    options: FileOptions
    used: dict[str, str]  # the column of each field
    unused: list[str]
    matches: int
    bad: list[BadRow]
    notes: list[str]


def propose(files: Files, given: FileOptions) -> Proposal:
    """Reads the files as the import would, and raises what would stop that."""
    options, guess = fitted(files, given, shapes_for(given), is_thorough=True)
    notes, used = [], dict(guess.fields)
    seasons = {_SEASON: column} if (column := guess.find("season")) else {}
    if not guess.has_any("match_id", "player_a", "loser") and (column := guess.find("track")):
        used["tags.track"] = column
        options = replace(options, map={**options.map, "tags.track": column})
    try:
        found, read = _read(files, options, seasons)
    except Mirrored:
        blank = dict.fromkeys(used.keys() & {"match_id"}, "")
        maps = {name: column for name, column in options.map.items() if name not in blank}
        options = replace(options, per="side", map=maps, set={**options.set, **blank})
        found, read = _read(files, options, seasons)
    if options.per == "side":
        notes.append("Each match seems to have a row for each side. If not, give --per match.")
    if not read.matches:
        refuse(read.bad, "No match can be read, so no rules were written")
        raise Invalid(f"{files} has no rows")
    found = survey.of_matches(found, read.matches, guess.has_times)
    if "tags.track" in used and found.system == "none":
        found = found._replace(group_by="tags.track")
    played = ((one["tags"].get("season", ""), one["ended_at"]) for one in read.matches)
    if seasons and (with_seasons := survey.with_seasons(found, played)):
        found, used["(seasons)"] = with_seasons, seasons[_SEASON]
    elif seasons:
        notes.append(f"The seasons in {seasons[_SEASON]!r} overlap in time, so they are not used.")
    unused = [one for one in guess.spare if one not in used.values()]
    notes += filter(None, (_doubt(one, guess.sample.columns[one]) for one in unused))
    return Proposal(found, options, used, unused, len(read.matches), read.bad, notes)


def _doubt(column: str, texts: list[str]) -> str | None:
    """Says so if a column that is not used seems to bear on who won."""
    if unplayed := next(filter(_UNPLAYED.fullmatch, texts), None):
        return (
            f"Rows whose {column!r} is {unplayed!r} would count. To leave them out, give --where."
        )
    if _TIE_BREAK.search(column) and any(texts):
        return f"{column!r} is not used, so a match with equal scores is a draw."
    return None


def _read(files: Files, options: FileOptions, more: dict[str, str]) -> tuple[Survey, ResultFile]:
    """Reads under rules that have the files' own modes and regions."""
    options = replace(options, map=more | dict(options.map))
    rows = read_lines(files, options, shapes_for(options))
    labels = ([line.text(name) for line in rows.lines] for name in ("mode", "region"))
    found = survey.of_labels(*labels)
    return found, read_matches(files, rows, Timeline.of(rules_of(found)), silent)
