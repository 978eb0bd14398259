"""Eliminate the sparse rows of a positive definite matrix, and later extend the inverse of the rest by them.

A row's *links* are its entries off the diagonal that are not 0. Eliminating it links all those rows with each other,
so the row with the fewest goes first. The matrix stays in one dense array, with both its triangles.
"""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part

# A row with fewer links than one in this many is quicker to eliminate by itself than in a dense block on a few cores.
SPARSE = 100


class Space(NamedTuple):
    """Each array has room for an entry for each row."""

    origins: Ints  # where each eliminated row came from
    linked: Ints  # the links of one row,
    shares: Floats  # and their entries over the diagonal's, in the matrix's precision


@kernel()
def count_links(matrix: Floats, n_links: Ints) -> None:
    """Add up each row's links, from the lower triangle."""
    for row in range(np.uint64(len(matrix))):
        n = 0
        for column in range(row):
            n += matrix[row, column] != 0
            n_links[column] += matrix[row, column] != 0
        n_links[row] += n


@part()
def _swap(matrix: Floats, row: int, last: int) -> None:
    """Exchange two rows, and those two columns, within the symmetric corner that ends at `last`."""
    for other in range(np.uint64(last + 1)):
        if matrix[row, other] != matrix[last, other] or other == last:  # a column is slow to reach
            matrix[other, row], matrix[other, last] = matrix[other, last], matrix[other, row]
    for other in range(np.uint64(last + 1)):
        matrix[row, other], matrix[last, other] = matrix[last, other], matrix[row, other]


@part()
def _gather_links(matrix: Floats, last: int, space: Space) -> int:
    """Fill `linked` and `shares` for a row, from its columns before the diagonal. Returns their number."""
    n = 0
    for other in range(np.uint64(last)):
        if matrix[last, other] != 0:
            space.linked[n], space.shares[n] = other, matrix[last, other] / matrix[last, last]
            n += 1
    return n


@kernel()
def eliminate(matrix: Floats, n_links: Ints, diagonal: Floats, space: Space) -> int:
    """Again and again, move the row with the fewest links to the end of those left, and eliminate it.

    Returns how many are left, or -1 if the matrix is not positive definite. `diagonal` is a copy of the matrix's
    in double precision, as a large entry would lose its many small updates in rounding.
    """
    origins, linked, shares = space
    for last in range(len(matrix) - 1, -1, -1):
        row = 0
        for other in range(last + 1):
            row = other if n_links[other] <= n_links[row] else row
        if SPARSE * n_links[row] > last:
            return last + 1
        _swap(matrix, row, last)
        origins[last], n_links[row], diagonal[row] = row, n_links[last], diagonal[last]
        if not matrix[last, last] > 0:
            return -1
        for at in range(_gather_links(matrix, last, space)):
            one = linked[at]
            n_links[one] -= 1
            diagonal[one] -= shares[at] * matrix[last, one]
            matrix[one, one] = diagonal[one]
            for other in linked[:at]:
                if matrix[one, other] == 0:
                    n_links[one] += 1
                    n_links[other] += 1
                matrix[other, one] = matrix[one, other] = matrix[one, other] - shares[at] * matrix[last, other]
    return 0


@kernel()
def restore(matrix: Floats, n_left: int, space: Space) -> None:
    """Extend the inverse of the rows that were left by each of the others, and move that back to its origin."""
    origins, linked, shares = space
    for last in range(n_left, len(matrix)):
        n, row = _gather_links(matrix, last, space), matrix[last]
        row[:last], row[last] = 0, 1 / row[last]
        for at in range(n):
            share, theirs = shares[at], matrix[linked[at]]
            for other in range(np.uint64(last)):
                row[other] -= share * theirs[other]
        for at in range(n):
            row[last] -= shares[at] * row[linked[at]]
        for other in range(np.uint64(last)):
            matrix[other, last] = row[other]
        _swap(matrix, origins[last], last)
