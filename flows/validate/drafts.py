"""What goes from step to step in `validate`, until it is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

from ...core.entries import Command, Entry, Origin
from ...core.timeline import Timeline
from ...core.tokens import Claims
from ...importers.topics.changes import Change
from ...log.source import Batch
from .receipts import Receipt


class Revision(NamedTuple):
    """Makes a draft's result a correction of the version before."""

    id: str
    memberships: Mapping[str, dict[str, Any]]  # that its players had then, and keep


@dataclass(slots=True, eq=False)
class Draft:
    """An entry in the making. Each step fills in more of it, unless one has given an `error`."""

    origin: Origin
    key: bytes | None
    value: bytes | None
    error: Exception | None = None
    redrive: Command | None = None  # that brought the record back from `rejects`
    result: Any = None  # as `result.avsc`, if a game server sent it
    assembly: "Assembly | None" = None
    timeline: Timeline = field(init=False)  # of its game
    claims: Claims | None = None  # of its token, if it needs one
    command: Command = field(init=False)
    encoded_match: bytes | None = None
    content: bytes | None = None  # of which a result's id is a hash
    entry: Entry = field(init=False)
    encoded: tuple[bytes, bytes] = field(init=False)  # before and after its verdict

    @property
    def records(self) -> Sequence["Draft"]:
        """Those that it was made of. Its own comes last."""
        return self.assembly.records if self.assembly else [self]


class Piece(NamedTuple):
    """One change to a match, with the record that it came from."""

    change: Change
    record: Draft
    time_ms: int  # the record's, or 0 if it is redriven


class Assembly(NamedTuple):
    """Marks a draft that was made of pieces, and has been checked as it was."""

    records: Sequence[Draft]
    revision: Revision | None


class Decoded(NamedTuple):
    topic: str
    read_s: float
    receipt: Receipt
    drafts: list[Draft]


class Unassembled(NamedTuple):
    """The part of a batch that is from one source whose records change each other's matches."""

    source: str  # the name of its topic
    decoded: Decoded  # whose drafts are the records that could not be read
    pieces: list[Piece]
    batch: Batch | None  # without its records; None if the pieces were redriven


def is_unassembled(part: Decoded | Unassembled) -> TypeGuard[Unassembled]:
    return isinstance(part, Unassembled)
