"""The codec of each topic's records."""

from typing import Any

from ..core.entries import Command, Entry, Kind, identity
from ..core.match import Match
from .codec import Codec

MATCH, RESULT, REJECT, BOOKMARK = map(Codec, ("match", "result", "reject", "bookmark"))
COMMAND, ENTRY = Codec("command"), Codec("entry")

_BRANCHES: dict[Kind, str] = {
    "result": "ladderlog.Match",
    "correction": "ladderlog.Correction",
    "void": "ladderlog.Void",
    "adjustment": "ladderlog.Adjustment",
    "rules": "ladderlog.Rules",
    "commit": "ladderlog.Commit",
}
_KINDS = {branch: kind for kind, branch in _BRANCHES.items()}


def result_identity(match: Match) -> bytes:
    """The same for every report of a checked match with this content."""
    return identity(MATCH.encode(match)[len(MATCH.header) :])


def encode_command(command: Command) -> bytes:
    return COMMAND.encode(_to_record(command))


def decode_command(value: bytes | None) -> Command:
    return Command(**_from_record(COMMAND.decode(value)))


def encode_entry(entry: Entry) -> bytes:
    return ENTRY.encode(_to_record(entry))


def decode_entry(value: bytes | None) -> Entry:
    return Entry(**_from_record(ENTRY.decode(value)))


def _to_record(item: Command | Entry) -> dict[str, Any]:
    body = {"match": item.body} if item.kind == "correction" else item.body
    return item._asdict() | {"body": (_BRANCHES[item.kind], body)}


def _from_record(record: dict[str, Any]) -> dict[str, Any]:
    branch, body = record["body"]
    kind = _KINDS[branch]
    return record | {"kind": kind, "body": body["match"] if kind == "correction" else body}
