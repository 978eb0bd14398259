"""How kernels are compiled, cached and run on several threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import numba

from ncrbench.kernels.cache import KernelCache

T = TypeVar("T")
R = TypeVar("R")


def kernel(allocates: bool = True, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """One that `allocates` nothing is compiled without reference counts, which threads would contend for."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        compiled = numba.njit(nogil=True, error_model="numpy", _nrt=allocates, **options)(function)
        compiled._cache = KernelCache(f"{function.__module__.rpartition('.')[2]}.{function.__name__}")
        return compiled

    return decorate


def part(**options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A function that only kernels call, and that allocates nothing. With no Python wrapper, it compiles sooner."""
    return numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


def in_threads(function: Callable[[T], R], tasks: Iterable[T], threads: int) -> Iterator[R]:
    """Results in the order of the tasks, with no more than one for each thread held at a time."""
    if threads == 1:
        yield from map(function, tasks)
        return
    tasks = iter(tasks)
    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(function, task) for task in islice(tasks, threads)]
        while running:
            result = running.pop(0).result()
            running += [pool.submit(function, task) for task in islice(tasks, 1)]
            yield result
