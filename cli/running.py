"""`init` and `run`."""

import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..flows.deployment import Deployment
from . import options as shared
from .app import command, command_line


def set_up_logging() -> None:
    logging.basicConfig(format="ladderlog: %(message)s")
    logging.getLogger("ladderlog").setLevel(
        "DEBUG" if os.environ.get("LADDERLOG_DEBUG") else "INFO"
    )


@command("init")
def init(
    deployment: Deployment,
    file: Annotated[
        Path | None, Option("--from", help="A result file to fit the rules to.")
    ] = None,
    game: Annotated[str, Option(help="The game's name.")] = "arena",
    maps: shared.Map = None,
    sets: shared.Set = None,
    date_format: shared.DateFormat = None,
    decimal: shared.DecimalMark = None,
    encoding: shared.Encoding = None,
) -> None:
    """Write a commented rules file."""
    from ..ops.starter import Survey, rules_text, survey, write_rules

    options = shared.file_options(maps, sets, date_format, decimal, encoding)
    found, options = survey(file, options) if file else (Survey(), options)
    write_rules(deployment.settings.config, rules_text(game, found))
    print(f"Wrote {deployment.settings.config}. Look it over, then import your results:\n")
    print(command_line("import", game, str(file or "results.csv"), *options.flags()))


@command("run")
def run(
    deployment: Deployment,
    flows: Annotated[
        list[str] | None, Argument(metavar="[FLOW]...", help="validate, ladder. [default: all]")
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
