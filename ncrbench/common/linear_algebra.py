"""LAPACK on one thread, so that no result depends on the number of cores."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from ncrbench.common.arrays import Floats

_lock, _limit, _holders = threading.Lock(), ExitStack(), [0]


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last thread that wants it is done."""
    with _lock:
        if not _holders[0]:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders[0] += 1
    try:
        yield
    finally:
        with _lock:
            _holders[0] -= 1
            if not _holders[0]:
                _limit.close()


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
