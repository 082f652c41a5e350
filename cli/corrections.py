"""`backfill`, `void`, `revert`, `redrive` and `rules`."""

import re
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ..core.errors import Invalid
from ..flows.deployment import Deployment
from . import options as shared
from .app import app, command
from .impact import print_impact, show_change
from .output import Format, Style, note, show

if TYPE_CHECKING:
    from ..log.files.fields import FileOptions
    from ..ops.rules import RulesApplied

rules = Typer(
    no_args_is_help=True, help="Show or change the rules in a ledger.", rich_markup_mode=None
)
app.add_typer(rules, name="rules")


@command("backfill")
def backfill(
    deployment: Deployment,
    game: shared.Game,
    file: shared.File,
    reason: shared.Reason,
    options: "FileOptions",
    dry_run: shared.DryRun = False,
    patch: Annotated[
        bool, Option("--patch", help="Change only the given fields of the given players.")
    ] = False,
    void_missing: Annotated[
        bool,
        Option("--void-missing", help="Void what the file lacks in its span, modes and regions."),
    ] = False,
    yes: Annotated[
        bool, Option("--yes", help="Even if it voids much, or drops players or scores.")
    ] = False,
    skip_bad: shared.SkipBad = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Make the log agree with a file of the truth, by appending what differs."""
    from ..ops.backfill import Manner, backfill

    manner = Manner(patch, void_missing, skip_bad, yes, dry_run, not no_wait)
    done = backfill(deployment, game, file, options, reason, manner)
    show_change(style, game, done, ["added", "corrected", "voided", "unchanged"])
    for doubt in [] if yes else done.doubts:
        note(f"This needs --yes: {doubt}")


@command("void")
def void(
    deployment: Deployment,
    game: shared.Game,
    match: Annotated[str, Argument(metavar="MATCH")],
    reason: shared.Reason,
    dry_run: shared.DryRun = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Make one match count no longer."""
    from ..ops.backfill import void

    show_change(
        style, game, void(deployment, game, match, reason, dry_run, not no_wait), ["voided"]
    )


@command("revert")
def revert(
    deployment: Deployment,
    game: shared.Game,
    reason: shared.Reason,
    offset: Annotated[
        int | None, Option(help="One entry, or the batch that it is part of.")
    ] = None,
    from_offset: shared.FromOffset = None,
    to_offset: shared.ToOffset = None,
    since: shared.Since = None,
    until: shared.Until = None,
    dry_run: shared.DryRun = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Undo one backfill or other change, or a range of the ledger, by appending."""
    from ..ops.ranges import Bounds
    from ..ops.revert import revert

    bounds = Bounds(
        from_offset, to_offset, shared.time_ms("--since", since), shared.time_ms("--until", until)
    )
    done = revert(deployment, game, offset, bounds, reason, dry_run, not no_wait)
    show_change(style, game, done, ["from_offset", "to_offset", "entries"])


@command("redrive")
def redrive(
    deployment: Deployment,
    topic: Annotated[str, Argument(metavar="TOPIC", help="results, rejects, or a team's own.")],
    reason: shared.Reason,
    offsets: Annotated[
        list[str] | None,
        Option(
            metavar="[PARTITION:]FROM..TO", help="TO is not included. Either end may be left out."
        ),
    ] = None,
    since: shared.Since = None,
    until: shared.Until = None,
    game: Annotated[str | None, Option(help="Only this game's records.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the records.")] = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Send a range of results or rejects through validation again."""
    from ..ops.redrive import redrive

    times = shared.time_ms("--since", since), shared.time_ms("--until", until)
    done = redrive(
        deployment, topic, _by_partition(offsets or []), *times, game, reason, dry_run, not no_wait
    )
    note(f"{topic}: {ranges_text(done.ranges)}")
    show(style, done, ["sent", "rejected", "too_large"])


@command("apply", rules)
def apply(
    deployment: Deployment,
    since: Annotated[str, Option("--from", help="A season, a time, now or start.")],
    game: Annotated[str | None, Argument(metavar="[GAME]", help="[default: the only one]")] = None,
    reason: shared.Reason = "rules apply",
    dry_run: shared.DryRun = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Preview and record the rules file's rules. Earlier matches keep theirs."""
    from ..ops.rules import apply_rules

    def print_preview(applied: "RulesApplied") -> None:
        print(f"From {applied.since}:", *applied.changes or ["no rule changes"], sep="\n  ")
        print_impact(applied.impact)

    shower = print_preview if style is Style.table else None
    done = apply_rules(deployment, game, since, reason, dry_run, not no_wait, shower)
    if not shower:
        show(style, done, ["since", "offset"])
    elif done.offset is not None:
        print(f"\nRecorded at offset {done.offset}.")


@command("show", rules)
def show_rules(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """Print the rules that a ledger holds, and from when."""
    from ..ops.rules import recorded_rules

    eras = recorded_rules(deployment, game)
    rows = [{"since": era.since, "setting": line} for era in eras for line in era.changes]
    show(style, {"eras": eras}, ["since", "setting"], rows)


def ranges_text(ranges: dict[int, tuple[int, int]]) -> str:
    return " ".join(f"{partition}:{start}..{end}" for partition, (start, end) in ranges.items())


def _by_partition(texts: list[str]) -> dict[int, tuple[int | None, int | None]]:
    ranges = {}
    for text in " ".join(texts).split():
        found = re.fullmatch(r"(?a)(?:(\d+):)?(\d*)\.\.(\d*)", text)
        if not found or int(found[1] or 0) in ranges:
            raise Invalid(f"--offsets {text}: write PARTITION:FROM..TO, once for each partition")
        ranges[int(found[1] or 0)] = tuple(int(end) if end else None for end in found.groups()[1:])
    return ranges
