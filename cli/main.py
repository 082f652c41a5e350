"""The `ladderlog` command."""

import atexit
import gc
import io
import logging
import os
import sys

from ..core.errors import LadderlogError
from .app import app, flags
from .logs import set_up_logging
from .output import note


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # or the collections at exit would take a quarter of a read's time
    gc.set_threshold(50_000)  # and those during the imports a tenth of a command's

    flags.clear()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    set_up_logging()
    try:
        app(arguments, prog_name="ladderlog")
    except Exception as error:
        if os.environ.get("LADDERLOG_DEBUG"):
            raise
        if isinstance(error, LadderlogError | OSError | UnicodeError):
            note(f"ladderlog: {error}", logging.ERROR)
        else:
            note(f"ladderlog: unexpected {error!r}. LADDERLOG_DEBUG=1 shows where", logging.ERROR)
        sys.exit(1)
