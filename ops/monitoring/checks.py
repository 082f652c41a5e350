"""One finding of `doctor`."""

from typing import Literal, NamedTuple


class Check(NamedTuple):
    state: Literal["ok", "warn", "fail"]
    what: str
    found: str
    mend: str | None = None
