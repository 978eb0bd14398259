"""How kernels are compiled, cached and run on several threads."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs

from ncrbench.common.installation import source_digest

T = TypeVar("T")
R = TypeVar("R")

# numba notices a change to a kernel's own file, but not to a kernel that it calls. A folder named
# after all their source does, and it also serves installs that are read-only.
_CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("ncrbench") / "kernels")
_CACHE /= source_digest(Path(__file__).parent)[:16]


def kernel(allocates: bool = True, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """One that `allocates` nothing is compiled without reference counts, which threads would contend for."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
        try:
            return numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=allocates, **options)(function)
        finally:
            numba.config.CACHE_DIR = usual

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
