"""Reads the truth for a backfill, which may be an edited export of participations."""

import re
from functools import partial

from ..core.audit.exports import Exported
from ..core.ladder.ladder import Ladder
from ..core.match import Match
from ..core.progress import Progress
from ..core.timeline import Timeline
from . import results
from .cells import Line, read_lines
from .fields import FileOptions, Shape, Sheet, read_each
from .results import PARTICIPANT, SHAPES, ResultFile
from .table import FileOrFrame

EXPORT = Shape(
    (*PARTICIPANT.required, "revision", "rating_after"), PARTICIPANT.optional, PARTICIPANT.families
)
_NOT_A_FORMULA = re.compile(r"^'(?=[-=+@])")  # as an export to CSV marks such text


def read_truth(
    path: FileOrFrame, options: FileOptions, timeline: Timeline, progress: Progress, ladder: Ladder
) -> tuple[ResultFile, Exported | None]:
    """Reads a backfill's matches. If the file is an export, adds what the ladder knows of it."""
    sheet = Sheet(path, options, SHAPES, timeline.details)
    if sheet.lacks(*EXPORT.required):
        return results.read_matches(sheet, timeline, progress), None
    sheet = Sheet(path, options, [EXPORT])
    _, lines, bad = read_lines(sheet)
    groups = results.by_match([line for line in lines if not _is_a_seed(line)], bad)
    unmarked = partial(_NOT_A_FORMULA.sub, "") if sheet.delimiter else str
    exported = Exported(ladder, [unmarked(group[0].id("match_id") or "") for group in groups])

    def as_reported(revision: int | None, match: Match) -> Match:
        for record in (match, *match["participants"]):
            record["tags"] = {name: unmarked(text) for name, text in record["tags"].items()}
            texts = {name: text for name, text in record.items() if isinstance(text, str)}
            record.update({name: unmarked(text) for name, text in texts.items()})  # pyright: ignore
        return exported.as_reported(match, revision)

    def read(group: list[Line]) -> Match:
        return results.read_group(
            group, timeline, partial(as_reported, group[0].whole_number("revision"))
        )

    matches, failed = read_each(groups, read)
    unstated = results.unstated_in(sheet)
    return ResultFile(matches, bad + failed, unstated, sheet.stated_details), exported


def _is_a_seed(line: Line) -> bool:
    return not any(map(line.texts, ("match_id", "place", "outcome", "score")))
