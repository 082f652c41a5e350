"""Corrects matches: from a file of the truth, or one at a time."""

import logging
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ...core.audit import backfill as planning
from ...core.audit.impact import Impact
from ...core.entries import Command, Void
from ...core.errors import Invalid, NotFound
from ...core.ladder.ladder import Ladder
from ...core.match import Match, checked_id
from ...importers.exports import read_truth
from ...importers.files.formats import FilesOrFrame
from ...importers.files.options import FileOptions
from ...importers.patches import read_patches
from ...importers.reading import refuse
from ...importers.results import ResultFile
from ...runtime.deployment import Deployment
from ..writing.actors import actor
from ..writing.plans import Plan, carry_out, refuse_doubts
from ..writing.prepare import timeline_of
from ..writing.send import required, single

logger = logging.getLogger("ladderlog")


class BackfillOptions(NamedTuple):
    patch: bool = False
    void_missing: bool = False
    skip_bad: bool = False
    yes: bool = False
    dry_run: bool = False
    wait: bool = True


class Backfilled(NamedTuple):
    added: int
    corrected: int
    voided: int
    unchanged: int
    rejected: list[str]
    doubts: list[str]  # what `yes` has to confirm
    offset: int | None
    impact: Impact | None


class Voided(NamedTuple):
    voided: int  # none if it was void already
    offset: int | None
    impact: Impact | None


def backfill(
    deployment: Deployment,
    game: str,
    source: FilesOrFrame,
    options: FileOptions,
    reason: str,
    how: BackfillOptions,
    check: Callable[[Ladder], object] | None = None,
) -> Backfilled:
    """Appends one batch that makes the ladder agree with a file.

    `check` is called with the ladder first, and may raise.
    """
    command = partial(Command, game, actor=actor(), reason=required(reason))
    timeline = timeline_of(deployment, game)
    if how.patch and how.void_missing:
        raise Invalid("--void-missing needs whole matches, so it cannot go with --patch")

    def plan(ladder: Ladder) -> Plan[Backfilled]:
        if check:
            check(ladder)
        if how.patch:
            truth, export = read_patches(source, options, timeline, ladder), None
        else:
            truth, export = read_truth(source, options, timeline, deployment.progress, ladder)
        _refuse_bad_rows(truth, how)
        matches = ladder.without_purged(truth.matches)
        found = planning.backfill(
            ladder, matches, truth.unstated, truth.details, export, how.void_missing
        )
        if not (how.yes or how.dry_run):
            refuse_doubts(found.doubts)
        if found.restored:
            news = "the file makes %s void match(es) count again, such as %s"
            logger.warning(news, f"{len(found.restored):,}", found.restored[0])
        commands = [command("void", Void(match_id=one)) for one in found.voided]
        # A new match goes in as a correction too, to outrank a result that comes later.
        corrections = found.corrected + found.renumbered + found.added
        commands += [command("correction", one) for one in corrections]
        if not commands and how.wait and not how.dry_run:
            _warn_of_earlier_run(game, ladder, truth.matches, reason)
        counts = len(found.added), len(found.corrected), len(found.voided), found.unchanged
        answer = Backfilled(*counts, list(map(str, truth.bad)), found.doubts, None, None)
        return Plan(commands, answer, is_batch=True)

    return carry_out(deployment, game, Backfilled, plan, how.dry_run, how.wait)


def void(
    deployment: Deployment, game: str, match_id: str, reason: str, dry_run: bool, wait: bool = True
) -> Voided:
    match_id = checked_id("match_id", match_id)
    command = single(game, "void", Void(match_id=match_id), reason)
    timeline_of(deployment, game)

    def plan(ladder: Ladder) -> Plan[Voided]:
        may_count = standing_match(ladder, game, match_id) or ladder.awaits_result(match_id)
        commands = [command] if may_count else []
        return Plan(commands, Voided(len(commands), None, None))

    return carry_out(deployment, game, Voided, plan, dry_run, wait)


def standing_match(ladder: Ladder, game: str, match_id: str) -> Match | None:
    """Returns a known match as it stands, or None if it is void."""
    match_id = checked_id("match_id", match_id)
    known = ladder.standing_matches([match_id])
    if match_id not in known:
        raise NotFound(f"{game} has no match {match_id!r}")
    return known[match_id]


def _refuse_bad_rows(truth: ResultFile, how: BackfillOptions) -> None:
    if how.void_missing:
        refuse(
            truth.bad, "Nothing was changed. With --void-missing, a skipped match would be voided"
        )
    if not how.skip_bad:
        refuse(truth.bad, "Nothing was changed", "applies", len(truth.matches))


def _warn_of_earlier_run(game: str, ladder: Ladder, matches: list[Match], reason: str) -> None:
    """Logs the offset of an earlier run of this backfill, which may have been killed unseen."""
    reports = ladder.report_rows([one["match_id"] for one in matches], ["position"])
    positions = {position for rows in reports for position in rows["position"].unique()}
    commits = (one for one in ladder.intake.committed.values() if one.entry.reason == reason)
    alike = (one.position for one in commits if one.position in positions)
    if earlier := [str(at) for at in alike if not ladder.rules_history.is_reverted(at)]:
        offset = earlier[0] if len(earlier) == 1 else "OFFSET"
        undo = f"ladderlog revert {game} --offset {offset} --reason ..."
        news = "these matches were backfilled for this reason before"
        logger.warning("%s, at offset %s. To undo that: %s", news, " and ".join(earlier[-5:]), undo)
