"""Imports a result file."""

from collections import defaultdict
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from ..core.address import GLOBAL
from ..core.entries import Command
from ..core.errors import Invalid
from ..core.match import Match, describe
from ..flows.deployment import Deployment
from ..log.files.fields import BadRow, FileOptions
from ..log.files.results import read_results
from .prepare import current_ladder, prepare, rules_of
from .send import actor, as_batch, send

SHOWN_PROBLEMS = 10


class Imported(NamedTuple):
    added: int
    unchanged: int
    conflicts: list[str]  # the matches that are known with other content
    rejected: list[str]  # what is wrong with each match that was skipped
    board: str  # where to see the file's latest match


def import_file(
    deployment: Deployment, game: str, path: Path, options: FileOptions, skip_bad: bool, wait: bool
) -> Imported:
    """Appends the matches that the ledger does not have, as one batch."""
    rules = rules_of(deployment, game)
    matches, bad = read_results(path, options, rules, deployment.progress)
    if bad and not skip_bad:
        raise bad_rows(bad, "Nothing was imported; --skip-bad imports the rest")
    prepare(deployment, [game])
    ladder = current_ladder(deployment, game, wait)
    known: defaultdict[str, list[Match]] = defaultdict(list)
    for report in sorted(ladder.reports([match["match_id"] for match in matches])):
        versions = known[report.match["match_id"]]
        if report.kind == "correction" or (report.kind == "result" and not versions):
            versions.append(report.match)
    added, conflicts = [], []
    for match in matches:
        versions = known[match["match_id"]]
        if not versions:
            versions.append(match)
            added.append(match)
        elif match not in versions:
            conflicts.append(describe(match))
    added.sort(key=itemgetter("ended_at"))  # the order in which the fold has least to repair
    who, why = actor(), f"import of {path.name}"
    commands = [Command(game, "result", match, actor=who, reason=why) for match in added]
    committed = len(ladder.intake.committed)
    del ladder, known
    send(deployment, commands and as_batch(commands, committed), wait)
    latest_ms = max((match["ended_at"] for match in matches), default=None)
    season = "current" if latest_ms is None else rules.calendar.season_at(latest_ms).name
    unchanged = len(matches) - len(added) - len(conflicts)
    return Imported(
        len(added), unchanged, conflicts, list(map(str, bad)), f"{game}:{season}:{GLOBAL}"
    )


def bad_rows(bad: list[BadRow], advice: str) -> Invalid:
    lines = [str(error) for error in bad[:SHOWN_PROBLEMS]]
    if len(bad) > SHOWN_PROBLEMS:
        lines.append(f"and {len(bad) - SHOWN_PROBLEMS:,} more")
    return Invalid("\n".join([*lines, advice]))
