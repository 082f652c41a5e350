"""The `ladderlog` command."""

import atexit
import gc
import io
import os
import sys

from typer import TyperException

from .app import app, flags
from .failures import fail, print_error
from .logs import set_up_logging


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # or the collections at exit would take a quarter of a read's time
    gc.set_threshold(50_000)  # and those during the imports a tenth of a command's

    flags.clear()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    set_up_logging()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        sys.exit(app(arguments, prog_name="ladderlog", standalone_mode=False))
    except TyperException as error:  # a mistake in the command line itself
        error.show()  # pyright: ignore[reportAttributeAccessIssue]
        print_error("usage", error.format_message(), arguments)
        sys.exit(error.exit_code)
    except Exception as error:
        if os.environ.get("LADDERLOG_DEBUG"):
            raise
        fail(error, arguments)
