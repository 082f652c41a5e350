"""Compiles a kernel in one way for calls from Python, and in a quicker one for other kernels.

Numba optimises each function and makes machine code of it, and then does both again in every caller
that takes it in. Here only the outermost kernel does, which about halves the time.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler, registry, types

from .kernel_cache import KernelCache


class Kernel(registry.CPUDispatcher):
    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._cache = KernelCache(function)  # as its `enable_caching` does, with Numba's own
        options = options | {"no_cpython_wrapper": True}
        self._inner = _InnerKernel(function, targetoptions=options, pipeline_class=_Lowering)

    @property
    def _numba_type_(self) -> Any:
        """Is what another kernel calls."""
        return self._inner._numba_type_


class _InnerKernel(registry.CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Widens constants to their types, or Numba would compile a copy for each one."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _Lowering(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *more: Any) -> None:
        super().__init__(typing, target, _Unoptimised(target.codegen(), "inner"), *more)


class _Unoptimised(codegen.JITCodeLibrary):
    """Holds a function as LLVM's IR, to be linked into its callers. Python cannot call it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)
