"""`import`, `seed`, `profiles` and `adjust`."""

from typing import Annotated

from typer import Argument, Option

from ..core.address import Address, in_group
from ..core.errors import Conflict, Invalid, NotFound
from ..core.times import parse_time
from ..runtime.deployment import Deployment
from ..sinks.reader import BoardReader
from ..sinks.store import Store
from . import options as shared
from .app import command, command_line
from .impact import show_change
from .output import Format, Style, note, show


@command("import", "arena results.csv", takes_id=True, takes_offset=True)
def import_(
    deployment: Deployment,
    game: shared.Game,
    files: shared.Files,
    options: shared.FileFlags,
    skip_bad: shared.SkipBad = False,
    yes: Annotated[bool, Option("--yes", help="Even if they are known under other ids.")] = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Add the matches of a result file to a game."""
    from ..importers.files.locations import Files
    from ..ops.corrections.imports import import_file
    from ..ops.writing.prepare import timeline_of

    default, *_ = timeline_of(deployment, game).latest.boards.values()
    done = import_file(deployment, game, Files(*files), options, skip_bad, yes, not no_wait)
    for match in done.conflicts:
        note(f"conflict: match {match} is known with other content, which `backfill` can correct")
    if done.conflicts and not (done.added or done.unchanged):
        problem = (
            f"nothing was imported: all {len(done.conflicts):,} match(es) conflict with the ledger"
        )
        raise Conflict(f"{problem}. To make the file's stand, use `ladderlog backfill`")
    if done.held:
        note(f"{done.held:,} broke a hard limit; see `ladderlog review list {game}`")
    show_change(style, game, done, ["added", "unchanged", "conflicts", "rejected"])
    tell = print if style is Style.table else note
    tell(f"\n{command_line('groups' if default.outline.has_groups else 'top', done.board)}")


@command("seed", "arena ratings.csv --mode duel --at 2026-01-01", takes_id=True, takes_offset=True)
def seed(
    deployment: Deployment,
    game: shared.Game,
    files: shared.Files,
    mode: Annotated[str, Option(help="The mode whose ratings they are.")],
    at: Annotated[str, Option(metavar="TIME", help="When they held. Later matches build on them.")],
    options: shared.FileFlags,
    skip_bad: shared.SkipBad = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Bring in existing ratings: player_id, rating, and any of uncertainty, volatility, games."""
    from ..importers.files.locations import Files
    from ..ops.corrections.imports import seed

    at_ms = parse_time("--at", at)
    done = seed(deployment, game, Files(*files), options, mode, at_ms, skip_bad, not no_wait)
    show_change(style, game, done, ["seeded", "rejected"])


@command(
    "adjust", "arena:2026:global ann --by -3 --reason Penalty", takes_id=True, takes_offset=True
)
def adjust(
    deployment: Deployment,
    board: shared.Board,
    reason: shared.Reason,
    options: shared.FileFlags,
    player: Annotated[str | None, Argument(metavar="[PLAYER]")] = None,
    by: Annotated[float | None, Option(help="What to add. Negative for a deduction.")] = None,
    at: Annotated[str | None, Option(help="When, for the `first` tie rule. [default: now]")] = None,
    file: Annotated[
        str | None, Option(help="Many: player_id, by, and any of id, at, reason.")
    ] = None,
    group: shared.Group = None,
    skip_bad: shared.SkipBad = False,
    dry_run: shared.DryRun = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Add to a player's score on a board, or take from it."""
    from ..importers.files.locations import Files
    from ..importers.players import AdjustmentRow
    from ..ops.corrections.adjust import adjust, adjust_from

    board, wait = in_group(board, group), not no_wait
    if file and all(one is None for one in (player, by, at)):
        done = adjust_from(deployment, board, Files(file), options, reason, skip_bad, wait, dry_run)
    elif player is not None and by is not None and not file:
        row = AdjustmentRow(player, by, deployment.request.id, shared.time_ms("--at", at), reason)
        is_new = not _is_ranked(deployment.store, board, player)
        done = adjust(deployment, board, row, wait, dry_run)
        if is_new:
            note(f"{player!r} was not on {done.board} before this")
    else:
        raise Invalid("give a PLAYER and --by, or else only --file")
    show_change(style, Address.parse(board).game, done, ["board", "applied", "unchanged"])


def _is_ranked(store: Store, board: str, player: str) -> bool:
    try:
        return bool(BoardReader(store).rank(board, player))
    except NotFound:
        return False


@command("profiles", "arena people.csv", takes_id=True)
def profiles(
    deployment: Deployment,
    game: shared.Game,
    files: shared.Files,
    options: shared.FileFlags,
    style: Format = Style.table,
) -> None:
    """Set profiles: player_id, and any of name, avatar, clan, verified, friends (joined by |)."""
    from ..importers.files import locations
    from ..ops.moderation.profiles import import_profiles

    count = import_profiles(deployment, game, locations.Files(*files), options)
    show(style, {"profiles": count}, ["profiles"])
