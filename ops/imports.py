"""Brings in what happened before ladderlog: results, and ratings."""

from collections import defaultdict
from operator import itemgetter
from typing import NamedTuple

from ..core.address import GLOBAL
from ..core.audit.backfill import completed
from ..core.commands import rated_mode
from ..core.entries import Command, Entry, Seed
from ..core.integrity.rules import Integrity
from ..core.integrity.verdict import judged
from ..core.match import MAX_PARTICIPANTS, Match, describe
from ..flows.deployment import Deployment, now_ms
from ..log.files.fields import FileOptions, refuse
from ..log.files.players import read_seeds
from ..log.files.results import read_results
from ..log.files.table import Source
from .prepare import ladder_to_change, timeline_of
from .send import actor, as_batch, is_last_batch, send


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
    path: Source,
    options: FileOptions,
    skip_bad: bool,
    wait: bool,
) -> Imported:
    """Appends the matches that the ledger does not have, as one batch."""
    timeline = timeline_of(deployment, game)
    matches, bad, unstated = read_results(path, options, timeline, deployment.progress)
    refuse([] if skip_bad else bad, "Nothing was imported; --skip-bad imports the rest")
    ladder = ladder_to_change(deployment, game, wait)
    known: defaultdict[str, list[Match]] = defaultdict(list)
    for report in sorted(ladder.reports([match["match_id"] for match in matches])):
        versions = known[report.match["match_id"]]
        is_version = report.kind == "correction" or (report.kind == "result" and not versions)
        if is_version and not ladder.charter.is_reverted(report.position):
            versions.append(report.match)
    added, conflicts = [], []
    for match in matches:
        versions = known[match["match_id"]]
        if not versions:
            versions.append(match)
            added.append(match)
        elif all(completed(match, one, unstated & {"clan", "verified"}) != one for one in versions):
            conflicts.append(describe(match))
    added.sort(key=itemgetter("ended_at"))  # the order in which the fold has least to repair
    modes, time_ms = deployment.games[game].modes if game in deployment.games else {}, now_ms()
    limits = defaultdict(Integrity, {name: mode.integrity for name, mode in modes.items()})
    verdicts = (
        judged(Entry("result", one, b"", time_ms), limits[one["mode"]], {}, {}) for one in added
    )
    held = sum(entry.verdict == "held" for entry in verdicts)
    who, why = actor(), f"import of {path.name}"
    commands = as_batch(
        [Command(game, "result", one, actor=who, reason=why) for one in added], ladder
    )
    del ladder, known
    offset = send(deployment, commands, wait)
    latest_ms = max((match["ended_at"] for match in matches), default=None)
    board = f"{game}:{'current' if latest_ms is None else timeline.season_at(latest_ms)}:{GLOBAL}"
    unchanged = len(matches) - len(added) - len(conflicts)
    return Imported(len(added), unchanged, conflicts, list(map(str, bad)), held, board, offset)


def seed(
    deployment: Deployment,
    game: str,
    path: Source,
    options: FileOptions,
    mode: str,
    at_ms: int,
    skip_bad: bool,
    wait: bool,
) -> Seeded:
    mode = rated_mode(mode, at_ms, timeline_of(deployment, game))
    players, bad = read_seeds(path, options)
    refuse([] if skip_bad else bad, "Nothing was seeded; --skip-bad seeds the rest")
    size, who, why = MAX_PARTICIPANTS, actor(), f"seed of {path.name}"
    seeds = [
        Seed(mode=mode, at=at_ms, players=players[at : at + size])
        for at in range(0, len(players), size)
    ]
    commands = [Command(game, "seed", one, actor=who, reason=why) for one in seeds]
    ladder = ladder_to_change(deployment, game, wait)
    if is_last_batch(commands, ladder):
        return Seeded(0, list(map(str, bad)), None)
    commands = as_batch(commands, ladder)
    return Seeded(len(players), list(map(str, bad)), send(deployment, commands, wait))
