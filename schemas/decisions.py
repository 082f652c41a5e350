"""Encodes what a tick has decided."""

from ..core.matchmaking.matches import Matches
from ..core.matchmaking.records import Decision
from .columns import encode_columns
from .matchmaking import DECISION, encode_decision


def encode_decided(decided: Decision | Matches) -> list[bytes]:
    if isinstance(decided, Decision):
        return [encode_decision(decided)]
    shared = {"game": [decided.game] * len(decided), "at": [decided.at] * len(decided)}
    return encode_columns(DECISION, {"body": ("ladderlog.Matched", decided.columns), **shared})
