"""Failures that users can act on. Each message is a whole explanation, printed as it stands."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


class LadderlogError(Exception):
    """The root of all expected failures. It may name the field of the input that is at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class Invalid(LadderlogError):
    """Input that cannot be used as given."""


class TooLarge(Invalid):
    """A record that its topic does not take."""


class Outdated(Invalid):
    """A change whose preview no longer holds."""


class Conflict(Invalid):
    """An import of which every match is known with other content."""


class NotFound(LadderlogError):
    """A game, board, match or player that does not exist."""


class Unsafe(LadderlogError):
    """A log or store that would lose or misstate data. It stays so until someone mends it."""


class Unavailable(LadderlogError):
    """A server or a ladder that cannot be had now. Trying again later may work."""


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the imports of an optional dependency, and names the command that installs it."""
    try:
        yield
    except ImportError:
        raise LadderlogError(f"{purpose} needs `pip install 'ladderlog[{extra}]'`") from None


def json_problem(mistake: Mapping[str, Any]) -> str:
    """Returns what pydantic found wrong in some JSON, without the name of a class of ours."""
    return "Input should be an object" if mistake["type"] == "model_type" else mistake["msg"]


def public_kind(error: LadderlogError) -> type[LadderlogError]:
    """Returns the nearest of an error's classes that users know."""
    return next(one for one in type(error).__mro__ if one.__module__ == __name__)
