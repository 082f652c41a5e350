"""The codecs of the matchmaker's topics."""

from typing import get_args

from ..core.errors import Invalid
from ..core.matchmaking.records import Decision, DecisionKind, Request, RequestKind
from .codec import Codec
from .inbound import NO_REGISTRY, Inbound

REQUEST, DECISION, OUTLOOK = Codec("request"), Codec("decision", is_outbound=True), Codec("outlook")

_NAMES = (*get_args(RequestKind), *get_args(DecisionKind))
_BRANCHES = {kind: f"ladderlog.{kind.title().replace('_', '')}" for kind in _NAMES}
_KINDS = {branch: kind for kind, branch in _BRANCHES.items()}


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
    game, kind, at, body = decision
    return DECISION.encode({"body": (_BRANCHES[kind], body), "game": game, "at": at})


def decode_decision(value: bytes | None) -> Decision:
    """Decodes a record of the `matches` topic. Raises `Invalid` for anything else."""
    record = DECISION.decode(value)
    branch, body = record["body"]
    return Decision(record["game"], _KINDS[branch], record["at"], body)
