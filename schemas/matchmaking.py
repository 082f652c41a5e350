"""The codecs of the matchmaker's topics."""

from typing import Any, get_args

from ..core.errors import Invalid
from ..core.matchmaking.records import ChangeKind, Decision, DecisionKind, Request, RequestKind
from .codec import Codec
from .inbound import NO_REGISTRY, Inbound

REQUEST, DECISION, OUTLOOK = Codec("request"), Codec("decision", is_outbound=True), Codec("outlook")

_NAMES = (*get_args(RequestKind), *get_args(DecisionKind))
_BRANCHES = {kind: f"ladderlog.{kind.title().replace('_', '')}" for kind in _NAMES}
_KINDS = {branch: kind for kind, branch in _BRANCHES.items()}
_CHANGES, _OFFERS = frozenset(get_args(ChangeKind)), ("proposed", "allocating")
_NO_TICK = {"requests_id": "", "read": 0, "resume": 0, "since": 0, "repeats": [], "released": {}}


def encode_request(request: Request, strict: bool = False) -> bytes:
    body = _BRANCHES[request.kind], request.body
    return REQUEST.encode({"body": body, "game": request.game}, strict)


def decode_request(
    value: bytes | None,
    position: int = 0,
    time_ms: int = 0,
    key: bytes | None = None,
    inbound: Inbound = NO_REGISTRY,
) -> Request:
    """A record that is no request gives one of the kind `invalid`."""
    try:
        record = inbound.decode(REQUEST, value)
    except Invalid as error:
        return Request("", "invalid", str(error), position, time_ms, key, value)
    branch, body = record["body"]
    return Request(record["game"], _KINDS[branch], body, position, time_ms, key, value)


def encode_decision(decision: Decision) -> bytes:
    """A match's line-up, and any other change of it, follow the fields of the first release."""
    game, kind, at, body = decision
    record = {"body": (_BRANCHES[kind], body), "game": game, "at": at, "lineup": body.get("lineup")}
    if kind in _CHANGES:
        change = _BRANCHES[kind], {"match": body} if kind in _OFFERS else body
        record |= {"body": (_BRANCHES["tick"], _NO_TICK), "change": {"body": change}}
    return DECISION.encode(record)


def decode_decision(value: bytes | None) -> Decision:
    """Decodes a record of the `matches` topic. Raises `Invalid` for anything else."""
    record = DECISION.decode(value)
    branch, body = (record["change"] or record)["body"]
    kind: Any = _KINDS[branch]
    if kind == "matched" or kind in _OFFERS:
        body = body.get("match", body) | {"lineup": record["lineup"]}
    return Decision(record["game"], kind, record["at"], body)
