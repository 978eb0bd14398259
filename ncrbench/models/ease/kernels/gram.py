"""The loops around the inverse of a Gram matrix."""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel
from ncrbench.native.sparse import Rows

_TILE = 32


@kernel()
def add_lower_gram(rows: Rows, columns: Rows, ends: Ints, gram: Floats) -> None:
    """Add each row's product with itself and with every earlier one. `ends` is a copy of `columns.starts` to use up."""
    for x in range(np.uint64(len(gram))):
        for entry in range(rows.starts[x], rows.starts[x + np.uint64(1)]):
            y, own = rows.others[entry], rows.values[entry]
            ends[y] += 1
            for at in range(np.uint64(columns.starts[y]), np.uint64(ends[y])):
                gram[x, columns.others[at]] += own * columns.values[at]


@kernel()
def mirror_lower(matrix: Floats) -> None:
    n = len(matrix)
    for top in range(0, n, _TILE):
        for left in range(0, top + 1, _TILE):
            for column in range(left, min(left + _TILE, n)):
                for row in range(np.uint64(max(top, column + 1)), np.uint64(min(top + _TILE, n))):
                    matrix[np.uint64(column), row] = matrix[row, np.uint64(column)]


@kernel()
def add_quadratic_forms(rows: Rows, columns: Rows, ends: Ints, matrix: Floats, forms: Floats) -> None:
    """Add cᵀ·matrix·c to `forms` for each column c, from the lower triangle. `ends` is as above."""
    for x in range(np.uint64(len(matrix))):
        for entry in range(rows.starts[x], rows.starts[x + np.uint64(1)]):
            y, own, total = rows.others[entry], rows.values[entry], 0.0
            for at in range(np.uint64(columns.starts[y]), np.uint64(ends[y])):
                total += matrix[x, columns.others[at]] * columns.values[at]
            ends[y] += 1
            forms[y] += own * (2 * total + own * matrix[x, x])


@kernel()
def invert_small(matrix: Floats, pivot_row: Floats) -> bool:
    """Invert a symmetric matrix in place by Gauss-Jordan elimination. Returns whether it was positive definite."""
    n = np.uint64(len(matrix))
    for pivot in range(n):
        if not matrix[pivot, pivot] > 0:
            return False
        scale, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for column in range(n):
            pivot_row[column] = matrix[pivot, column] * scale
        for row in range(n):
            factor, matrix[row, pivot] = matrix[row, pivot], 0.0
            for column in range(n):
                matrix[row, column] -= factor * pivot_row[column]
        for column in range(n):
            matrix[pivot, column] = pivot_row[column]
    return True
