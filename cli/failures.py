"""Reports a command's failure, so that both a person and an orchestrator can act on it."""

import logging
import re
import sys
from itertools import pairwise
from typing import NoReturn

from ..core.errors import LadderlogError, Unavailable, public_kind
from ..ops.documents import to_json
from .output import note

TRY_AGAIN = 75  # EX_TEMPFAIL


def fail(error: Exception, arguments: list[str]) -> NoReturn:
    code, message = "unexpected", f"unexpected {error!r}. LADDERLOG_DEBUG=1 shows where"
    if isinstance(error, LadderlogError):
        code, message = _code_of(error), str(error)
    elif isinstance(error, OSError | UnicodeError):
        code, message = "failed", str(error)
    note(f"ladderlog: {message}", logging.ERROR)
    print_error(code, message, arguments)
    sys.exit(TRY_AGAIN if isinstance(error, Unavailable) else 1)


def print_error(code: str, message: str, arguments: list[str]) -> None:
    if "--format=json" in arguments or ("--format", "json") in pairwise(arguments):
        print(to_json({"error": {"code": code, "message": message}}))


def _code_of(error: LadderlogError) -> str:
    kind = public_kind(error)
    name = "Failed" if kind is LadderlogError else kind.__name__
    return re.sub(r"\B([A-Z])", r"_\1", name).lower()
