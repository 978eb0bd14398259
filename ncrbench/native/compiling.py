"""Two decorators that compile with numba: `kernel` for what Python calls, and `part` for what only kernels call."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import codegen, compiler

from ncrbench.native.cache import KernelCache

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def kernel(variant: object = "", **options: Any) -> Decorator:
    """Compile a function on its first call, and keep the machine code on disk.

    A kernel cannot create arrays: numba's reference counting is off, as threads would wait for each other on it.
    Where one definition makes several kernels, such as one for each number of factors, each needs its own `variant`.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)
        compiled._cache = KernelCache(f"{function.__module__.removeprefix('ncrbench.')}.{function.__name__}{variant}")
        return compiled

    return decorate


class _Unfinished(codegen.JITCodeLibrary):
    """Holds a part's LLVM code, and skips numba's steps that would optimise it and make machine code of it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(compiler.Compiler):
    """Leaves a part to be optimised within the kernels that call it.

    numba's own compiler also makes machine code of each part by itself. Nothing runs that, and it is slow to make.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library, self.state.flags.no_compile = _Unfinished(context.codegen(), function.__name__), True
        # numba looks a compiled function up by its entry point. A part has none, so any unique built-in stands in.
        compiled = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        context.insert_user_function(compiled.entry_point, compiled.fndesc, [compiled.library])
        return compiled


def part(**options: Any) -> Decorator:
    """Compile a function that only kernels call. `forceinline=True` copies it into each caller."""
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _PartCompiler}
    return numba.njit(error_model="numpy", **bare, **options)
