"""Invert a positive definite matrix on many cores, with the same bits whatever their number and kind.

Rows with few entries, as many are in sparse data, are eliminated first, one at a time. The n rows that are left take
Gauss-Jordan elimination by blocks, on the lower triangle alone. That is n³ operations, as in LAPACK's way, and nearly
all of them lie in one kind of product.
"""

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.common.threads import Work, in_threads
from ncrbench.models.ease.kernels import sparse_rows
from ncrbench.models.ease.kernels.gram import invert_small, mirror_lower
from ncrbench.native import dense
from ncrbench.native.simd import LANES, aligned_empty

_BYTES_A_BLOCK = 1024  # of each row, that one step eliminates
_FEW_ROWS, _NARROW_BLOCK = 5000, 128  # in a small matrix, preparing a wide block takes longer than it saves
_ROWS_A_TASK = 384
_STRIPS_AT_ONCE = 8  # they stay in the processor's cache


def _eliminate(matrix: Floats, first: int, stop: int, threads: int) -> None:
    """Once every block has had its turn, the triangle holds the negative of the inverse."""
    n, width, block = len(matrix), stop - first, slice(first, stop)
    tops = range(0, n, _ROWS_A_TASK)
    pivots = matrix[block, block].astype(np.float64)
    mirror_lower(pivots)
    if not invert_small(pivots, np.empty(width)):
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    by_pivots = dense.as_strips(pivots)
    scaled, strips = np.empty((n, width), matrix.dtype), aligned_empty(-(-n // LANES), width, LANES, dtype=matrix.dtype)

    def prepare(top: int) -> None:
        """The block's columns, whose upper part is stored as its rows; and those times the inverse of the pivots."""
        rows = slice(top, top + _ROWS_A_TASK)
        columns = np.concatenate(
            [matrix[block, top : min(rows.stop, first)].T, matrix[max(top, first) : rows.stop, block]]
        )
        strips[top // LANES : rows.stop // LANES] = dense.as_strips(-columns.T)
        product = aligned_empty(len(columns), len(by_pivots) * LANES)
        scaled[rows] = dense.multiply(np.ascontiguousarray(columns, np.float64), by_pivots, product)[:, :width]

    def update(top: int) -> None:
        rows = slice(top, top + _ROWS_A_TASK)
        for at in range(0, -(-min(rows.stop, n) // LANES), _STRIPS_AT_ONCE):
            some = strips[at : min(at + _STRIPS_AT_ONCE, rows.stop // LANES)]
            dense.multiply(scaled[rows], some, matrix[rows], adds=True, first_column=at * LANES)

    list(in_threads(prepare, tops, threads))
    list(in_threads(update, reversed(tops), threads))
    matrix[block, :first], matrix[stop:, block], matrix[block, block] = scaled[:first].T, scaled[stop:], -pivots


def _invert_dense(matrix: Floats, work: Work) -> None:
    step = _NARROW_BLOCK if len(matrix) < _FEW_ROWS else _BYTES_A_BLOCK // matrix.itemsize
    for first in range(0, len(matrix), step):
        _eliminate(matrix, first, min(first + step, len(matrix)), work.threads)
    np.negative(matrix, out=matrix)
    mirror_lower(matrix)


def invert(matrix: Floats, work: Work) -> None:
    """Replace a matrix, given by its lower triangle, by its whole inverse. Rows are padded to whole vectors."""
    n = len(matrix)
    sparse_rows.count_links(matrix, n_links := np.zeros(n, np.int64))
    if sparse_rows.SPARSE * n_links.min() >= n:
        _invert_dense(matrix, work)
        return
    space = sparse_rows.Space(np.empty(n, np.int64), np.empty(n, np.uint32), np.empty(n, matrix.dtype))
    mirror_lower(matrix)
    n_left = sparse_rows.eliminate(matrix, n_links, matrix.diagonal().astype(np.float64), space)
    if n_left < 0:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    _invert_dense(matrix[:n_left], work)
    sparse_rows.restore(matrix, n_left, space)
