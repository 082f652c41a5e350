"""The codec of each topic's records."""

from collections.abc import Sequence
from typing import Any, get_args

from ..core.entries import (
    CONTENT_BYTES,
    Command,
    Entry,
    Finding,
    Kind,
    Origin,
    Verdict,
    command_identity,
    identity,
)
from ..core.match import Match
from .codec import Codec, released
from .compiler import Writer, compile_writer
from .content import ContentWriter
from .inbound import NO_REGISTRY, Inbound

MATCH, RESULT, REJECT, BOOKMARK = map(Codec, ("match", "result", "reject", "bookmark"))
COMMAND, ENTRY, PROFILE = map(Codec, ("command", "entry", "profile"))
EVENT, RATING = Codec("event", is_outbound=True), Codec("rating", is_outbound=True)

_BRANCHES = {kind: f"ladderlog.{kind.title()}" for kind in get_args(Kind)}
_BRANCHES["result"] = "ladderlog.Match"
_KINDS = {branch: kind for kind, branch in _BRANCHES.items()}


def entry_starts(*kinds: Kind) -> tuple[bytes, ...]:
    """Returns how the bytes of entries of these kinds begin, in any release."""
    return tuple(header + _branch_byte(kind) for header in ENTRY.versions for kind in kinds)


def _branch_byte(kind: Kind) -> bytes:
    names = [f"ladderlog.{one['name']}" for one in ENTRY.plain_schema["fields"][0]["type"]]
    return bytes([2 * names.index(_BRANCHES[kind])])


_RESULT_START = ENTRY.header + _branch_byte("result")
# An import takes a `sequence` from the order of its rows, so that is no part of a result's id.
encode_match = ContentWriter(MATCH.plain_schema, released("result")[0], {"sequence"}).encode
_COMMAND_CONTENT = ContentWriter(COMMAND.plain_schema, released("command")[0])
_FIELDS = [one["name"] for one in ENTRY.plain_schema["fields"]]


def _writer(first: str, last: str, by_attribute: bool = False) -> Writer:
    """Compiles the writer of an entry's fields from one to another."""
    fields = ENTRY.plain_schema["fields"][_FIELDS.index(first) : _FIELDS.index(last) + 1]
    return compile_writer(ENTRY.plain_schema | {"fields": fields}, by_attribute=by_attribute)


_write_body, _write_verdict = _writer("body", "body"), _writer("verdict", "findings")
_write_source = _writer("id", "reason", by_attribute=True)
_write_rest = _writer("fingerprints", _FIELDS[-1], by_attribute=True)


def timeless_content(match: Match) -> bytes:
    """Returns what identifies a result whose time was assumed, since each retry has another."""
    return encode_match(match | {"started_at": None, "ended_at": 0}).content


def to_entry(
    command: Command, time_ms: int, origin: Origin | None = None, content: bytes | None = None
) -> Entry:
    """Returns the entry for a checked command. All but a result and an erasure need an id.

    Results without one are the same entry if they have the same `content`: by default, their match.
    """
    _, kind, body, own_id, batch, actor, reason, based_on = command
    if kind == "erasure":  # by whom it erases, so that a reused id cannot make it a duplicate
        entry_id = identity(b"erasure " + body["player_id"].encode())
    elif kind != "result":
        entry_id = command_identity(own_id or "")
    else:
        entry_id = identity(content or encode_match(body).content)
        if own_id:
            entry_id = entry_id[:CONTENT_BYTES] + command_identity(own_id)[CONTENT_BYTES:]
    batch_id = identity(batch.encode()) if batch else None
    entry = Entry(kind, body, entry_id, time_ms, batch_id, origin, actor, reason)
    return entry if based_on is None else entry._replace(based_on=bytes.fromhex(based_on))


def encode_command(command: Command, strict: bool = False) -> bytes:
    return COMMAND.encode(_to_record(command), strict)


def command_content(command: Command) -> bytes:
    """Returns bytes to hash, which are the same for one command in every release."""
    return [*COMMAND.versions][-1] + _COMMAND_CONTENT.encode(_to_record(command)).content


def decode_command(value: bytes | None, inbound: Inbound = NO_REGISTRY) -> Command:
    return Command(**_from_record(inbound.decode(COMMAND, value)))


def encode_entry(entry: Entry) -> bytes:
    return ENTRY.encode(_to_record(entry))


def encode_around_verdict(entry: Entry, encoded_match: bytes | None) -> tuple[bytes, bytes]:
    """Returns an entry's bytes before and after its verdict, which is decided later.

    A result's match can be given as Avro, if that is at hand.
    """
    if encoded_match is None:
        start = ENTRY.header + _write_body(_to_record(entry))
    else:
        start = _RESULT_START + encoded_match
    return start + _write_source(entry), _write_rest(entry)


def encode_verdict(verdict: Verdict, findings: Sequence[Finding]) -> bytes:
    return _write_verdict({"verdict": verdict, "findings": findings})


def decode_entry(value: bytes | None) -> Entry:
    return Entry(**_from_record(ENTRY.decode(value)))


def encode_reject(
    origin: Origin, key: bytes | None, value: bytes | None, reason: str, time_ms: int
) -> bytes:
    reject = {"origin": origin, "reason": reason[:1000], "key": key, "value": value}
    return REJECT.encode(reject | {"recorded_at": time_ms})


def _to_record(item: Command | Entry) -> dict[str, Any]:
    body = {"match": item.body} if item.kind == "correction" else item.body
    record = item._asdict() | {"body": (_BRANCHES[item.kind], body)}
    del record["kind"]
    return record


def _from_record(record: dict[str, Any]) -> dict[str, Any]:
    branch, body = record["body"]
    kind = _KINDS[branch]
    return record | {"kind": kind, "body": body["match"] if kind == "correction" else body}
