"""The modules of operations, each imported when the Python API first uses it.

Most of them load Polars, Numba and Bytewax, which a program that only reads or reports never needs.
"""

# ruff: noqa: F401

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import rebuild, run
    from .audits import changes, diff, events, explain, marks, ranges, rejects, replay, verify
    from .copies import backup, export, iceberg, restore
    from .corrections import adjust, backfill, imports, mark, redrive, revert, rules, seasons
    from .matchmaking import matches, simulate, tickets
    from .moderation import accounts, integrity, profiles, purge
    from .monitoring import status
    from .ratings import predict, tune
else:
    _FOLDERS = (
        "",
        ".audits",
        ".copies",
        ".corrections",
        ".matchmaking",
        ".moderation",
        ".monitoring",
        ".ratings",
    )

    @cache
    def __getattr__(name: str) -> ModuleType:
        for folder in _FOLDERS:
            if find_spec(module := f"{__package__}{folder}.{name}"):
                return import_module(module)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
