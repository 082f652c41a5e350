"""Names the person who is making a change, for the ledger to record."""

import getpass
from contextvars import ContextVar

acting_for = ContextVar[str | None]("acting_for", default=None)  # the caller, over HTTP


def actor() -> str | None:
    try:
        return acting_for.get() or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
