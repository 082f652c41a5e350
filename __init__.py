"""Ranked ladders as a stream pipeline. This module is the public Python API."""

from .core.errors import Invalid, LadderlogError, NotFound, Unavailable, Unsafe
from .ops.client import Ladderlog
from .ops.encoding import decode_decision, encode_command, encode_request, encode_result
from .sinks.view import Page, Rank, Standing

__all__ = [
    "Invalid",
    "Ladderlog",
    "LadderlogError",
    "NotFound",
    "Page",
    "Rank",
    "Standing",
    "Unavailable",
    "Unsafe",
    "decode_decision",
    "encode_command",
    "encode_request",
    "encode_result",
]
