"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba

from ncrbench.kernels.cache import KernelCache


def kernel(allocates: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Unless it `allocates`, it is compiled without reference counts, which threads would contend for."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = numba.njit(nogil=True, error_model="numpy", _nrt=allocates, **options)(function)
        compiled._cache = KernelCache(f"{function.__module__.rpartition('.')[2]}.{function.__name__}")
        return compiled

    return decorate


def part(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A function that only kernels call, and that allocates nothing. With no Python wrapper, it compiles sooner."""
    return numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)
