"""`backfill`, `void`, `revert` and `redrive`."""

import re
from typing import Annotated

from typer import Argument, Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from . import options as shared
from .app import command
from .impact import show_change
from .output import Format, Style, note, ranges_text, show


@command(
    "backfill", 'arena truth.csv --reason "Late scores" --dry-run', takes_id=True, takes_offset=True
)
def backfill(
    deployment: Deployment,
    game: shared.Game,
    files: shared.Files,
    reason: shared.Reason,
    options: shared.FileFlags,
    dry_run: shared.DryRun = False,
    patch: Annotated[
        bool, Option("--patch", help="Change only the given fields of the given players.")
    ] = False,
    void_missing: Annotated[
        bool,
        Option("--void-missing", help="Void what the file lacks in its span, modes and regions."),
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Even if the file looks like a mistake.")] = False,
    skip_bad: shared.SkipBad = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Make the log agree with a file of the truth, by appending what differs."""
    from ..importers.files.locations import Files
    from ..ops.corrections.backfill import BackfillOptions, backfill

    how = BackfillOptions(patch, void_missing, skip_bad, yes, dry_run, not no_wait)
    done = backfill(deployment, game, Files(*files), options, reason, how)
    show_change(style, game, done, ["added", "corrected", "voided", "unchanged"])
    _note_doubts([] if yes else done.doubts)


@command("void", "arena m-17 --reason Abandoned", takes_id=True, takes_offset=True)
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
    from ..ops.corrections.backfill import void

    done = void(deployment, game, match, reason, dry_run, not no_wait)
    show_change(style, game, done, ["voided"])


_YES_HELP = "Even if a correction keeps a reverted value, or a restored adjustment counts twice."
EntryOffset = Annotated[
    str | None, Option(metavar="OFFSET", help="One entry, or the batch that it is part of.")
]


@command("revert", 'arena --offset 812 --reason "Wrong file"', takes_id=True, takes_offset=True)
def revert(
    deployment: Deployment,
    game: shared.Game,
    reason: shared.Reason,
    offset: EntryOffset = None,
    from_offset: shared.FromOffset = None,
    to_offset: shared.ToOffset = None,
    since: shared.Since = None,
    until: shared.Until = None,
    mode: Annotated[str | None, Option(help="Only this mode's matches.")] = None,
    region: Annotated[str | None, Option(help="Only this region's matches.")] = None,
    yes: Annotated[bool, Option("--yes", help=_YES_HELP)] = False,
    dry_run: shared.DryRun = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Undo one backfill or other change, or a range of the ledger, by appending."""
    from ..ops.audits.ranges import Bounds
    from ..ops.corrections.revert import Only, revert

    bounds = Bounds(from_offset, to_offset, *shared.times_ms(since, until))
    if since or until:
        note("--since and --until go by when entries were recorded, not by when matches ended")
    done = revert(
        deployment, game, offset, bounds, Only(mode, region), reason, yes, dry_run, not no_wait
    )
    show_change(style, game, done, ["from_offset", "to_offset", "entries"])
    _note_doubts([] if yes else done.doubts)


_RANGES_HELP = "TO is not included. Either end may be left out."
Ranges = Annotated[list[str] | None, Option(metavar="[PARTITION:]FROM..TO", help=_RANGES_HELP)]


@command("redrive", 'rejects --reason "Rules mended"', takes_id=True)
def redrive(
    deployment: Deployment,
    topic: Annotated[str, Argument(metavar="TOPIC", help="results, rejects, or a team's own.")],
    reason: shared.Reason,
    offsets: Ranges = None,
    since: shared.Since = None,
    until: shared.Until = None,
    game: Annotated[str | None, Option(help="Only this game's records.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the records.")] = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Send a range of results or rejects through validation again."""
    from ..ops.corrections.redrive import redrive

    since_ms, until_ms = shared.times_ms(since, until)
    ends = _by_partition(offsets or [])
    done = redrive(deployment, topic, ends, since_ms, until_ms, game, reason, dry_run, not no_wait)
    note(f"{topic}: {ranges_text(done.ranges)}")
    show(style, done, ["sent", "rejected", "too_large"])


def _note_doubts(doubts: list[str]) -> None:
    for doubt in doubts:
        note(f"This needs --yes: {doubt}")


def _by_partition(texts: list[str]) -> dict[int, tuple[int | None, int | None]]:
    ranges = {}
    for text in " ".join(texts).split():
        found = re.fullmatch(r"(?a)(?:(\d+):)?(\d*)\.\.(\d*)", text)
        if not found or int(found[1] or 0) in ranges:
            raise Invalid(f"--offsets {text}: write PARTITION:FROM..TO, once for each partition")
        ranges[int(found[1] or 0)] = tuple(int(end) if end else None for end in found.groups()[1:])
    return ranges
