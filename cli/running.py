"""`init`, `run`, `rebuild` and `status`."""

import logging
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..flows.deployment import Deployment
from .app import command, command_line
from .output import Format, Style, show

if TYPE_CHECKING:
    from ..log.files.fields import FileOptions


def set_up_logging() -> None:
    logging.basicConfig(format="ladderlog: %(message)s")
    logging.getLogger("ladderlog").setLevel(
        "DEBUG" if os.environ.get("LADDERLOG_DEBUG") else "INFO"
    )


@command("init")
def init(
    deployment: Deployment,
    options: "FileOptions",
    file: Annotated[
        Path | None, Option("--from", help="A result file to fit the rules to.")
    ] = None,
    game: Annotated[str, Option(help="The game's name.")] = "arena",
) -> None:
    """Write a commented rules file."""
    from ..ops.starter import Survey, rules_text, survey, write_rules

    found, options = survey(file, options) if file else (Survey(), options)
    write_rules(deployment.settings.config, rules_text(game, found))
    print(f"Wrote {deployment.settings.config}. Look it over, then import your results:\n")
    print(command_line("import", game, str(file or "results.csv"), *options.flags()))


@command("run")
def run(
    deployment: Deployment,
    flows: Annotated[
        list[str] | None,
        Argument(metavar="[FLOW]...", help="matchmake, validate, ladder. [default: all]"),
    ] = None,
    until_idle: Annotated[
        bool, Option("--until-idle", help="Read what is in the log now, then stop.")
    ] = False,
    accept_loss: Annotated[
        bool, Option("--accept-loss", help="Go on past records that expired unread.")
    ] = False,
) -> None:
    """Run the flows."""
    from ..ops.run import run_for_ever, run_until_idle

    if until_idle:
        run_until_idle(deployment, flows or (), accept_loss)
    else:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        run_for_ever(deployment, flows or (), accept_loss, set_up_logging)


@command("rebuild")
def rebuild(
    deployment: Deployment,
    to_redis: Annotated[
        str | None, Option(metavar="URL", help="[default: the usual store]")
    ] = None,
    to_prefix: Annotated[
        str | None, Option(help="For its keys. [default: the log's prefix]")
    ] = None,
    follow: Annotated[bool, Option("--follow", help="Then go on following the log.")] = False,
    style: Format = Style.table,
) -> None:
    """Fill a store from the log alone, with no rules file."""
    from ..ops.rebuild import follow_log, rebuild

    rows = [{"game": k, "offset": v} for k, v in rebuild(deployment, to_redis, to_prefix).items()]
    show(style, {"games": rows}, ["game", "offset"], rows)
    if follow:
        sys.stdout.flush()
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        follow_log(deployment, to_redis, to_prefix, set_up_logging)


@command("status")
def status(deployment: Deployment, style: Format = Style.table) -> None:
    """Print each flow's offset and lag, and the age of its last record."""
    from ..ops.status import Status, status

    rows = status(deployment)
    show(style, {"flows": rows}, Status._fields, rows)
