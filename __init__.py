"""Ranked ladders as a stream pipeline. This module is the public Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import Conflict, Invalid, LadderlogError, NotFound, Outdated, Unavailable, Unsafe
from .sinks.pages import Page, Rank, Standing

if TYPE_CHECKING:
    from .ops.client import Ladderlog
    from .ops.encoding import decode_decision, encode_command, encode_request, encode_result

__all__ = [
    "Conflict",
    "Invalid",
    "Ladderlog",
    "LadderlogError",
    "NotFound",
    "Outdated",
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


def __getattr__(name: str) -> Any:
    """Loads the rest on first use, since every command imports this module and needs none of it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".ops.client" if name == "Ladderlog" else ".ops.encoding"
    return getattr(import_module(module, __name__), name)
