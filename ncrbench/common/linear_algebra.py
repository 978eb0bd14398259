"""LAPACK on one thread, so that no result depends on the number of cores."""

import ctypes
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import OpenBLASController, ThreadpoolController

from ncrbench.common.arrays import Floats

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


def invert_lower(matrix: Floats) -> None:
    """Replace the lower triangle of a positive definite matrix, whose rows may be padded, by that of its inverse."""
    from numba.extending import get_cython_function_address

    size, stride, status = ctypes.c_int(len(matrix)), ctypes.c_int(matrix.shape[1]), ctypes.c_int()
    with one_blas_thread():
        for name in ("dpotrf", "dpotri"):  # scipy's Python wrappers would copy the matrix, and hold the GIL
            address = get_cython_function_address("scipy.linalg.cython_lapack", name)
            routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(address)
            routine(b"U", ctypes.byref(size), matrix.ctypes.data, ctypes.byref(stride), ctypes.byref(status))
            if status.value:
                raise np.linalg.LinAlgError("the matrix is not positive definite")
