"""Brings in what happened before ladderlog: results, and ratings."""

from collections import defaultdict
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from ...core.address import GLOBAL
from ...core.audit import doubts
from ...core.audit.backfill import completed
from ...core.commands import rated_mode
from ...core.entries import Command, Seed
from ...core.errors import Invalid
from ...core.integrity.verdict import broken_limits
from ...core.ladder.ladder import Ladder
from ...core.match import MAX_PARTICIPANTS, Match, describe
from ...core.sequences import after
from ...importers.files.formats import FilesOrFrame
from ...importers.files.options import FileOptions
from ...importers.players import read_seeds
from ...importers.reading import refuse
from ...importers.results import read_results
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ..writing.actors import actor
from ..writing.plans import Plan, carry_out, is_last_batch, refuse_doubts
from ..writing.prepare import known_players, timeline_of


class Imported(NamedTuple):
    added: int
    unchanged: int
    conflicts: list[str]  # the matches that are known with other content
    rejected: list[str]  # what is wrong with each match that was skipped
    held: int  # of those added, for passing a hard limit
    board: str  # where to see the file's latest match
    offset: int | None


class Seeded(NamedTuple):
    seeded: int
    rejected: list[str]
    offset: int | None


def import_file(
    deployment: Deployment,
    game: str,
    source: FilesOrFrame,
    options: FileOptions,
    skip_bad: bool,
    yes: bool,
    wait: bool,
) -> Imported:
    """Appends the matches that the ledger does not have, as one batch."""
    timeline = timeline_of(deployment, game)
    known = partial(known_players, deployment, game)
    read = read_results(source, options, timeline, deployment.progress, known)
    matches, bad, unstated, details = read
    if not skip_bad:
        refuse(bad, "Nothing was imported", "imports", len(matches))
    season = timeline.season_at(max(one["ended_at"] for one in matches)) if matches else "current"
    board, rejected = f"{game}:{season}:{GLOBAL}", list(map(str, bad))
    who, why = actor(), f"import of {source.name}"

    def plan(ladder: Ladder) -> Plan[Imported]:
        as_kept = ladder.without_purged(matches)
        added, conflicts = _new_and_conflicting(ladder, as_kept, unstated, details)
        if added and not ladder.rules_history.settings:
            raise Invalid(f"the ledger of {game} has no limits yet; give its rules file, once")
        nearby = ladder.simultaneous(added) if not yes or "sequence" in unstated else []
        if not yes:
            found = doubts.of_import(nearby, added, {one["match_id"] for one in matches})
            refuse_doubts([doubts.without_erased(one, ladder.moderation.erased) for one in found])
        if "sequence" in unstated:
            added = after(nearby, added)
        added.sort(key=itemgetter("ended_at"))  # the order in which the fold has least to repair
        unchanged, held = len(matches) - len(added) - len(conflicts), _count_held(ladder, added)
        answer = Imported(len(added), unchanged, conflicts, rejected, held, board, None)
        results = [Command(game, "result", one, actor=who, reason=why) for one in added]
        return Plan(results, answer, is_batch=True)

    return carry_out(deployment, game, Imported, plan, False, wait)


def seed(
    deployment: Deployment,
    game: str,
    source: FilesOrFrame,
    options: FileOptions,
    mode: str,
    at_ms: int,
    skip_bad: bool,
    wait: bool,
) -> Seeded:
    mode = rated_mode(mode, at_ms, timeline_of(deployment, game))
    players, bad = read_seeds(source, options, partial(known_players, deployment, game))
    if not skip_bad:
        refuse(bad, "Nothing was seeded", "seeds", len(players))
    rejected = list(map(str, bad))
    parts = (players[at : at + MAX_PARTICIPANTS] for at in range(0, len(players), MAX_PARTICIPANTS))
    seeds = [Seed(mode=mode, at=at_ms, players=part) for part in parts]
    who, why = actor(), f"seed of {source.name}"
    commands = [Command(game, "seed", one, actor=who, reason=why) for one in seeds]

    def plan(ladder: Ladder) -> Plan[Seeded]:
        if is_last_batch(commands, ladder):
            return Plan([], Seeded(0, rejected, None))
        return Plan(commands, Seeded(len(players), rejected, None), is_batch=True)

    return carry_out(deployment, game, Seeded, plan, False, wait)


def _new_and_conflicting(
    ladder: Ladder, matches: list[Match], unstated: set[str], details: set[str]
) -> tuple[list[Match], list[str]]:
    """Returns the new matches, and a description of each one that conflicts with the ledger.

    A known match conflicts unless it equals its first result or one of its corrections.
    """
    known: defaultdict[str, list[Match]] = defaultdict(list)
    for report in sorted(ladder.reports([match["match_id"] for match in matches])):
        versions = known[report.match["match_id"]]
        is_version = report.kind == "correction" or (report.kind == "result" and not versions)
        where = report.position, report.match["mode"], report.match["region"]
        if is_version and not ladder.rules_history.is_report_reverted(*where):
            versions.append(report.match)
    filled_in = unstated & {"clan", "verified", "sequence"}  # from profiles, or from row order
    new, conflicts = [], []
    for match in matches:
        versions = known[match["match_id"]]
        if not versions:
            versions.append(match)
            new.append(match)
        elif all(completed(match, one, filled_in, details) != one for one in versions):
            conflicts.append(describe(match))
    return new, conflicts


def _count_held(ladder: Ladder, matches: list[Match]) -> int:
    """Returns how many `validate` will hold for breaking a hard limit."""
    time_ms, settings = now_ms(), ladder.rules_history.mode_settings
    return sum(bool(broken_limits(one, time_ms, settings(one["mode"] or ""))) for one in matches)
