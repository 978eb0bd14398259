"""LAPACK on one thread, so that no result depends on the number of cores."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = threading.Lock()
_holders: list[Any] = []  # the process's limit, once for each thread that wants it


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()


def _in_another_thread(change: Callable[[], Any]) -> Any:
    """Change only those limits that the whole process shares."""
    if hasattr(OpenBLASController, "clear_controlling_thread"):
        # Since 3.8, threadpoolctl ignores every thread but the first that limited OpenBLAS, which may be the caller's.
        OpenBLASController.clear_controlling_thread(force=True)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(change).result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread for the calling thread, and restore its limits afterwards.

    Some libraries have one limit for the process, which must last until the last thread that wants it is done.
    Others have one for each thread. macOS's Accelerate has none that threadpoolctl can set.
    """
    limit = partial(_libraries().limit, limits=1, user_api="blas")
    with _lock:
        _holders.append(_holders[0] if _holders else _in_another_thread(limit))
    try:
        with limit():
            yield
    finally:
        with _lock:
            shared = _holders.pop()
            if not _holders:
                _in_another_thread(shared.restore_original_limits)
