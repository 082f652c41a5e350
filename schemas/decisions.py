"""Encodes what a tick has decided."""

from ..core.matchmaking.matches import Matches
from ..core.matchmaking.records import Decision
from .bulk import encode_columns
from .codec import Codec
from .matchmaking import DECISION, encode_decision


def encode_decided(decided: Decision | Matches) -> list[bytes]:
    if isinstance(decided, Decision):
        return [encode_decision(decided)]
    shared = {"game": [decided.game] * len(decided), "at": [decided.at] * len(decided)}
    return encode_columns(DECISION, {"body": ("ladderlog.Matched", decided.columns), **shared})


def compile_encoder() -> None:
    """So that no real tick has to wait for its kernels."""
    encode_columns(Codec("origin"), {"topic": [""], "partition": [0], "offset": [0]})
