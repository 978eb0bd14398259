"""Products of dense matrices. Unlike BLAS, each sum has one order, so its bits are the same on every processor."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.native.compiling import kernel
from ncrbench.native.simd import HAS_AVX512, LANES, aligned_zeros, in_a_line, like, load, multiply_add, prefetch, store

_TOGETHER = 6  # rows, whose sums fill the processor's registers


@cache
def _kernel(width: int) -> Callable[..., None]:
    """It sums `width` columns at a time."""

    @kernel(width)
    def add_products(left: Floats, strips: Floats, first: int, stop: int, to: Floats, corner: int, adds: bool) -> None:
        last, stride, zeros = len(left) - 1, to.shape[1], like(load(strips, 0, width), 0)
        for top in range(0, len(left), _TOGETHER):
            r0, r1, r2 = top, min(top + 1, last), min(top + 2, last)  # past the end, the last row is summed again
            r3, r4, r5 = min(top + 3, last), min(top + 4, last), min(top + 5, last)
            later = (top + 2 * _TOGETHER) * left.shape[1]  # the processor does not foresee such short runs of memory
            for column in range(0, len(strips) * LANES, width):
                strip, at = column // LANES * strips.shape[1] * LANES + column % LANES, corner + column
                for row in range(top + _TOGETHER, min(top + 2 * _TOGETHER, len(left))):
                    prefetch(to, row * stride + at)
                a = b = c = d = e = f = zeros
                for step in range(np.uint64(first), np.uint64(stop)):
                    if not column:
                        prefetch(left, min(later + np.int64(step) * _TOGETHER, left.size - 1))
                    right = load(strips, strip + np.int64(step) * LANES, width)
                    a = multiply_add(right, like(a, left[np.uint64(r0), step]), a)
                    b = multiply_add(right, like(b, left[np.uint64(r1), step]), b)
                    c = multiply_add(right, like(c, left[np.uint64(r2), step]), c)
                    d = multiply_add(right, like(d, left[np.uint64(r3), step]), d)
                    e = multiply_add(right, like(e, left[np.uint64(r4), step]), e)
                    f = multiply_add(right, like(f, left[np.uint64(r5), step]), f)
                for below, sums in enumerate((a, b, c, d, e, f)):
                    if top + below <= last:
                        place = (top + below) * stride + at
                        store(to, place, sums + load(to, place, width) if adds else sums)

    return add_products


def as_strips(matrix: Floats) -> Floats:
    """A matrix (depth, n) as strips (n / LANES, depth, LANES) of its columns, padded with zeros."""
    depth, n_whole = len(matrix), matrix.shape[1] // LANES
    strips = aligned_zeros(-(-matrix.shape[1] // LANES), max(depth, 1), LANES, dtype=matrix.dtype)
    strips[:n_whole, :depth] = matrix[:, : n_whole * LANES].reshape(depth, n_whole, LANES).transpose(1, 0, 2)
    strips[n_whole:, :depth, : matrix.shape[1] % LANES] = matrix[:, n_whole * LANES :]
    return strips


def multiply(
    left: Floats, strips: Floats, to: Floats, adds: bool = False, first_column: int = 0, terms: range | None = None
) -> Floats:
    """Put left·strips in `to` from its `first_column`, or add it there. `terms` picks some of left's columns.

    All three are contiguous and have one precision, and `to` has room for whole strips.
    """
    terms = range(left.shape[1]) if terms is None else terms
    _kernel(LANES if HAS_AVX512 else in_a_line(to.dtype))(left, strips, terms.start, terms.stop, to, first_column, adds)
    return to
