"""Reads the truth for a backfill, which may be an edited export of participations."""

import re
from functools import partial

from ..core.audit.exports import Exported
from ..core.errors import Invalid
from ..core.ladder.ladder import Ladder
from ..core.match import Match
from ..core.progress import Progress
from ..core.shapes import PARTICIPANT
from ..core.timeline import Timeline
from . import results
from .files.formats import FilesOrFrame
from .files.options import FileOptions
from .mapping.cells import whole_number
from .mapping.lines import Line, read_each
from .mapping.matches import match_of
from .reading import read_lines
from .results import KEPT_FIELDS, ResultFile

EXPORT = PARTICIPANT._replace(required=(*PARTICIPANT.required, "revision", "rating_after"))
_NOT_A_FORMULA = re.compile(r"^'(?=[-=+@])")  # as an export to CSV marks such text


def read_truth(
    source: FilesOrFrame,
    options: FileOptions,
    timeline: Timeline,
    progress: Progress,
    ladder: Ladder,
) -> tuple[ResultFile, Exported | None]:
    """Reads a backfill's matches. If the file is an export, adds what the ladder knows of it."""
    shapes = EXPORT, *results.shapes_for(options)
    sheets, lines, bad = rows = read_lines(
        source, options, shapes, timeline.details, ladder.player_ids
    )
    for sheet in sheets:  # a field that the files lack is kept, so they must agree on that
        if lacking := {*KEPT_FIELDS} - rows.lacks(*KEPT_FIELDS) - {*sheet.fields}:
            raise Invalid(
                f"{sheet.table} lacks {min(lacking)}, unlike the others; backfill it apart"
            )
    if rows.shape is not EXPORT:
        return results.read_matches(source, rows, timeline, progress), None
    groups = results.by_match([line for line in lines if not _is_a_seed(line)], bad)
    unmarked = partial(_NOT_A_FORMULA.sub, "") if sheets[0].table.delimiter else str
    exported = Exported(ladder, [unmarked(group[0].id("match_id") or "") for group in groups])

    def as_reported(revision: int | None, match: Match) -> Match:
        for record in (match, *match["participants"]):
            record["tags"] = {name: unmarked(text) for name, text in record["tags"].items()}
            texts = {name: text for name, text in record.items() if isinstance(text, str)}
            record.update({name: unmarked(text) for name, text in texts.items()})  # pyright: ignore
        return exported.as_reported(match, revision)

    def read(group: list[Line]) -> Match:
        finish = partial(as_reported, group[0].read("revision", whole_number))
        return match_of(group, EXPORT, timeline).checked(timeline, finish)

    matches, failed = read_each(groups, read)
    return ResultFile(
        matches, bad + failed, rows.lacks(*KEPT_FIELDS), rows.stated_details
    ), exported


def _is_a_seed(line: Line) -> bool:
    return not any(map(line.texts, ("match_id", "place", "outcome", "score")))
