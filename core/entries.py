"""What a ledger holds. The bodies mirror the Avro records in `schemas/`."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

# A redrive is only ever a command, and settings and a placement are only ever an entry.
Kind = Literal[
    "result",
    "correction",
    "void",
    "adjustment",
    "rules",
    "commit",
    "revert",
    "seed",
    "review",
    "ban",
    "erasure",
    "day",
    "redrive",
    "settings",
    "placement",
    "merge",
]
Verdict = Literal["accepted", "flagged", "held"]  # a flagged result counts
VERDICTS: tuple[Verdict, ...] = ("accepted", "flagged", "held")
Why = Literal["new", "stayed", "promoted", "relegated"]  # a player is in their league
MATCHMAKER = "matchmaker"  # the actor of the void of an aborted match
OF_A_SOURCE = bytes(4)  # the start of the id of a source's correction or void
CONTENT_BYTES = 8  # the start of a result's id, which depends on its match alone


class Void(TypedDict):
    match_id: str
    after: NotRequired[int | None]  # it spares a match that ended by then


class Adjustment(TypedDict):
    season: str
    region: str
    board: str
    player_id: str
    by: float
    at: int
    group: str | None


class Joiner(TypedDict):
    player_id: str
    league: str
    level: int
    cohort: int
    why: Why


class Placement(TypedDict):
    span: str
    board: str
    edition: int
    of_clans: bool
    placed_before: int
    players: list[Joiner]


class RulesChange(TypedDict):
    rules: str  # as `Rules.recorded` gives them
    since: int | None
    settings: str | None  # in a ledger's first entry
    boards: list[str] | None  # if given, the change is to these alone


class SettingsChange(TypedDict):
    settings: str  # a `GameSettings`, as JSON


class Reference(TypedDict):
    id: bytes
    match_id: str | None


class Revert(TypedDict):
    start: int
    end: int
    entries: list[Reference] | None  # if given, the range runs from the first of them to the last
    mode: NotRequired[str | None]  # this or the next limits it to the reports of some matches
    region: NotRequired[str | None]


class Merge(TypedDict):
    player_id: str
    into: str


class Seeded(TypedDict):
    player_id: str
    rating: float
    uncertainty: float | None
    volatility: float | None
    games: int


class Seed(TypedDict):
    mode: str
    at: int
    players: list[Seeded]


class Commit(TypedDict):
    entries: int


class Review(TypedDict):
    case: str
    decision: Literal["approve", "reject", "appeal"]
    player_id: str | None
    result: bytes | None  # the id of the result that opened the case


class Ban(TypedDict):
    player_id: str
    banned: bool
    void_matches: bool


class Reading(TypedDict):
    name: str
    value: float


class Finding(TypedDict):
    player_id: str | None
    limits: list[Reading]
    vote: float
    signals: list[Reading]
    is_flagged: bool


class Fingerprint(TypedDict):
    player_id: str
    device: int
    address: int


class Origin(TypedDict):
    topic: str
    partition: int
    offset: int


class Redrive(TypedDict):
    origin: Origin
    key: bytes | None
    value: bytes | None


class Command(NamedTuple):
    """An operator's request for an entry. The body of a result or a correction is a `Match`."""

    game: str
    kind: Kind
    body: Any
    id: str | None = None
    batch: str | None = None
    actor: str | None = None
    reason: str | None = None
    based_on: str | None = None  # as in an entry, but in hex


class Entry(NamedTuple):
    kind: Kind
    body: Any
    id: bytes
    recorded_at: int
    batch: bytes | None = None
    origin: Origin | None = None
    actor: str | None = None
    reason: str | None = None
    verdict: Verdict = "accepted"
    findings: Sequence[Finding] = []
    fingerprints: Sequence[Fingerprint] = []
    based_on: bytes | None = None  # the id of the change that it must follow, if that matters
    has_loose_times: bool = False  # they do not say when each of its players played


def identity(content: bytes) -> bytes:
    """Returns the 96-bit id of an entry or a batch."""
    return blake2b(content, digest_size=12).digest()


def as_a_sources(entry_id: bytes) -> bytes:
    """Marks the id of a correction or a void as not an operator's: the fold reads no origins."""
    return OF_A_SOURCE + entry_id[len(OF_A_SOURCE) :]


def command_identity(command_id: str) -> bytes:
    return identity(b"command " + command_id.encode())
