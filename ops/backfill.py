"""Corrects matches: from a file of the truth, or one at a time."""

from functools import partial
from typing import NamedTuple

from ..core.audit import backfill as planning
from ..core.audit.impact import Impact
from ..core.entries import Command, Void
from ..core.errors import Invalid, NotFound
from ..core.ladder.ladder import Ladder
from ..core.match import Match, checked_id
from ..flows.deployment import Deployment
from ..log.files.fields import FileOptions, refuse
from ..log.files.patches import read_patches
from ..log.files.results import read_results
from ..log.files.table import Source
from .prepare import ladder_to_change, timeline_of
from .preview import carry_out
from .send import actor, as_batch, required, single


class Manner(NamedTuple):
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
    source: Source,
    options: FileOptions,
    reason: str,
    manner: Manner,
    ladder: Ladder | None = None,
) -> Backfilled:
    """Appends what differs, as one batch. A caller that has the `ladder_to_change` can give it."""
    who, why = actor(), required(reason)
    timeline = timeline_of(deployment, game)
    if manner.patch and manner.void_missing:
        raise Invalid("--void-missing needs whole matches, so it cannot go with --patch")
    ladder = ladder or ladder_to_change(deployment, game, manner.wait, manner.dry_run)
    if manner.patch:
        truth = read_patches(source, options, timeline, partial(planning.standing_matches, ladder))
    else:
        truth = read_results(source, options, timeline, deployment.progress)
    if manner.void_missing:
        advice = "Nothing was changed. With --void-missing, a skipped match would be voided"
        refuse(truth.bad, advice)
    if not manner.skip_bad:
        refuse(truth.bad, "Nothing was changed; --skip-bad applies the rest")
    plan = planning.backfill(ladder, truth.matches, truth.unstated, manner.void_missing)
    if plan.doubts and not (manner.yes or manner.dry_run):
        doubts = "; and ".join(plan.doubts)
        raise Invalid(f"nothing was changed: {doubts}. If so it should be, give --yes")
    command = partial(Command, game, actor=who, reason=why)
    voids = [command("void", Void(match_id=one)) for one in plan.voided]
    # A new match goes in as a correction too, to outrank a result that comes later.
    corrections = [command("correction", one) for one in plan.corrected + plan.added]
    batch = as_batch(voids + corrections, ladder)
    done = carry_out(deployment, game, ladder, batch, manner.dry_run, manner.wait)
    counts = len(plan.added), len(plan.corrected), len(plan.voided), plan.unchanged
    return Backfilled(*counts, list(map(str, truth.bad)), plan.doubts, *done)


def void(
    deployment: Deployment, game: str, match_id: str, reason: str, dry_run: bool, wait: bool = True
) -> Voided:
    match_id = checked_id("match_id", match_id)
    command = single(game, "void", Void(match_id=match_id), reason)
    timeline_of(deployment, game)
    ladder = ladder_to_change(deployment, game, wait, dry_run)
    commands = [command] if standing_match(ladder, game, match_id) else []
    return Voided(len(commands), *carry_out(deployment, game, ladder, commands, dry_run, wait))


def standing_match(ladder: Ladder, game: str, match_id: str) -> Match | None:
    """None if it is void."""
    match_id = checked_id("match_id", match_id)
    known = planning.standing_matches(ladder, [match_id])
    if match_id not in known:
        raise NotFound(f"{game} has no match {match_id!r}")
    return known[match_id]
