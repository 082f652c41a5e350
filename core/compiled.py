"""Compiles kernels with Numba and caches the machine code."""

from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from importlib import resources
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}


@cache
def source_stamp(package: str) -> str:
    """A hash of the modules directly in a package."""
    modules = sorted(resources.files(package).iterdir(), key=lambda module: module.name)
    source = b"".join(module.read_bytes() for module in modules if module.name.endswith(".py"))
    return blake2b(source, digest_size=8).hexdigest()


def kernel(function: F) -> F:
    """Compile on first use. A kernel may use the kernels and constants of its own package only.

    It cannot allocate arrays: Numba's runtime is off, since counting references to each array at
    each call took longer than the arithmetic.

    Numba drops cached code when the kernel's own file changes, but not when one that it calls
    does. It names the cache after the function, so the whole package's stamp goes in that name.
    """
    function.__qualname__ += "_" + source_stamp(function.__module__.rpartition(".")[0])
    return cast(F, numba.njit(**_OPTIONS)(function))
