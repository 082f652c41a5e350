"""Compiles kernels with Numba and caches the machine code."""

from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from importlib import resources
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

from .kernel_dispatch import Kernel

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "forceinline": True,
}


@cache
def source_stamp(package: str) -> str:
    """Returns a hash of the modules directly in a package."""
    modules = sorted(resources.files(package).iterdir(), key=lambda module: module.name)
    source = b"".join(module.read_bytes() for module in modules if module.name.endswith(".py"))
    return blake2b(source, digest_size=8).hexdigest()


def kernel(function: F, **options: Any) -> F:
    """Compiles a function on first use. It may use only its own package's kernels and constants.

    It cannot allocate arrays: Numba's runtime is off, since counting references to each array at
    each call took longer than the arithmetic.

    Numba drops cached code when the kernel's own file changes, but not when one that it calls
    does. It names the cache after the function, so the whole package's stamp goes in that name.
    """
    function.__qualname__ += "_" + source_stamp(function.__module__.rpartition(".")[0])
    return cast(F, Kernel(function, _OPTIONS | options))


def outlined_kernel(function: F) -> F:
    """Makes a kernel that is too large to be copied into each of its callers."""
    return kernel(function, forceinline=False)


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        to_write, to_keep, as_data = number(1), number(3), number(1)
        address = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [address, to_write, to_keep, as_data])

    return numba.void(numba.uint64), generate


# In a kernel: start to fetch the memory at an address, without waiting for it.
prefetch = cast(Callable[[Any], None], _prefetch)
