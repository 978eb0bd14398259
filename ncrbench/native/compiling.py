"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import codegen, compiler

from ncrbench.native.cache import KernelCache

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def kernel(variant: object = "", **options: Any) -> Decorator:
    """It cannot allocate, and so keeps no reference counts, which threads would contend for.

    `variant` tells apart the kernels that one function makes.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, **options)(function)
        compiled._cache = KernelCache(f"{function.__module__.removeprefix('ncrbench.')}.{function.__name__}{variant}")
        return compiled

    return decorate


class _Unfinished(codegen.JITCodeLibrary):
    """Code that is only ever linked into a kernel, which is optimised and made into machine code as a whole."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PartCompiler(compiler.Compiler):
    """numba would finish each part, and then again within each caller, which triples the time to compile."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library, self.state.flags.no_compile = _Unfinished(context.codegen(), function.__name__), True
        # Callers find it by its entry point, which may be any built-in function that nothing else has.
        compiled = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        context.insert_user_function(compiled.entry_point, compiled.fndesc, [compiled.library])
        return compiled


def part(**options: Any) -> Decorator:
    """A function that only kernels call."""
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _PartCompiler}
    return numba.njit(error_model="numpy", **bare, **options)
