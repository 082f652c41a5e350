"""What a ledger holds. The bodies mirror the Avro records in `schemas/`."""

from hashlib import blake2b
from typing import Any, Literal, NamedTuple, TypedDict

Kind = Literal["result", "correction", "void", "adjustment", "rules", "commit"]


class Void(TypedDict):
    match_id: str


class Adjustment(TypedDict):
    season: str
    region: str
    board: str
    player_id: str
    by: float
    at: int


class RulesChange(TypedDict):
    rules: str  # as `Rules.recorded` gives them


class Commit(TypedDict):
    entries: int


class Origin(TypedDict):
    topic: str
    partition: int
    offset: int


class Command(NamedTuple):
    """An operator's request for an entry. The body of a result or a correction is a `Match`."""

    game: str
    kind: Kind
    body: Any
    id: str | None = None
    batch: str | None = None
    actor: str | None = None
    reason: str | None = None


class Entry(NamedTuple):
    kind: Kind
    body: Any
    id: bytes
    recorded_at: int
    batch: bytes | None = None
    origin: Origin | None = None
    actor: str | None = None
    reason: str | None = None
    verdict: Literal["accepted"] = "accepted"


def identity(content: bytes) -> bytes:
    """The 96-bit id of an entry or a batch."""
    return blake2b(content, digest_size=12).digest()


def command_identity(command_id: str) -> bytes:
    return identity(b"command " + command_id.encode())
