"""`import` and `adjust`."""

from typing import Annotated

from typer import Option

from ..core.errors import NotFound
from ..flows.deployment import Deployment
from ..sinks.reader import BoardReader
from . import options as shared
from .app import command, command_line
from .output import Format, Style, note, show


@command("import")
def import_(
    deployment: Deployment,
    game: shared.Game,
    file: shared.File,
    maps: shared.Map = None,
    sets: shared.Set = None,
    date_format: shared.DateFormat = None,
    decimal: shared.DecimalMark = None,
    encoding: shared.Encoding = None,
    skip_bad: shared.SkipBad = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Add the matches of a result file to a game."""
    from ..ops.imports import import_file

    options = shared.file_options(maps, sets, date_format, decimal, encoding)
    done = import_file(deployment, game, file, options, skip_bad, not no_wait)
    for problem in done.rejected:
        note(f"skipped: {problem}")
    for match in done.conflicts:
        note(f"conflict: match {match} is known with other content, which stands")
    counts = done._asdict() | {"conflicts": len(done.conflicts), "rejected": len(done.rejected)}
    show(style, counts, ["added", "unchanged", "conflicts", "rejected"])
    (print if style is Style.table else note)(f"\n{command_line('top', done.board)}")


@command("adjust")
def adjust(
    deployment: Deployment,
    board: shared.Board,
    player: shared.Player,
    by: Annotated[float, Option(help="What to add. Negative for a deduction.")],
    reason: shared.Reason,
    command_id: Annotated[str | None, Option("--id", help="Makes it safe to run twice.")] = None,
    at: Annotated[str | None, Option(help="When, for the `first` tie rule. [default: now]")] = None,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Add to a player's score on a board, or take from it."""
    from ..ops.adjust import adjust

    try:
        BoardReader(deployment.store).rank(board, player)
        is_new = False
    except NotFound:
        is_new = True
    at_ms = None if at is None else shared.time_ms("--at", at)
    done = adjust(deployment, board, player, by, reason, command_id, at_ms, not no_wait)
    if is_new:
        note(f"{player!r} was not on {done.board} before this")
    show(style, done._asdict(), done._fields)
