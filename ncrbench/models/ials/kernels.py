"""Half an epoch of iALS. The other side's factors have been rotated so that their Gram matrix is diagonal."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import WIDTH, like, load, multiply_add, on_stack, prefetch, store, total, zero_vector
from ncrbench.native.sparse import Rows

STEPS = 3  # of conjugate gradients, from the last epoch's solution
_AHEAD = np.uint64(4)  # entries, for their factors to arrive from memory
_FETCHED = 64  # factors; the processor follows a longer run by itself


@cache
def refit_kernel(width: int) -> Callable[..., None]:
    """There is one for each padded number of factors, so that a row's vectors stay in registers."""

    @part()
    def add_observed(rows: Rows, x: int, other: Floats, vector: Floats, target: float, to: Floats) -> None:
        """Add Σ value · (h·vector - target) · h over row x."""
        own, sums, zeros, end = on_stack(width), on_stack(width), zero_vector(WIDTH), np.uint64(len(rows.others) - 1)
        for f in range(0, width, WIDTH):
            store(own, f, load(vector, f, WIDTH))
            store(sums, f, load(to, f, WIDTH))
        for at in range(np.uint64(rows.starts[x]), np.uint64(rows.starts[x + 1])):
            h, later = rows.others[at] * width, rows.others[min(at + _AHEAD, end)] * width
            dot = other_dot = zeros  # they take turns, so that no addition waits for the one before
            for f in range(0, min(width, _FETCHED), WIDTH):
                prefetch(other, later + f)
            for f in range(0, width, WIDTH):
                dot, other_dot = other_dot, multiply_add(load(other, h + f, WIDTH), load(own, f, WIDTH), dot)
            step = like(zeros, rows.values[at] * (total(dot + other_dot) - target))
            for f in range(0, width, WIDTH):
                store(sums, f, multiply_add(load(other, h + f, WIDTH), step, load(sums, f, WIDTH)))
        for f in range(0, width, WIDTH):
            store(to, f, load(sums, f, WIDTH))

    @kernel(width, fastmath={"reassoc", "contract"})  # LAPACK has made the last bits vary by processor already
    def refit_rows(
        rows: Rows, chosen: Ints, other: Floats, spectrum: Floats, alpha0: float, reg: float, space: Floats, own: Floats
    ) -> None:
        """Move the chosen rows of `own` toward their least loss. `spectrum` is that diagonal; `space` is (5, width)."""
        diagonal, scaling, gradient, direction, image = space[0], space[1], space[2], space[3], space[4]
        factors = range(np.uint64(width))
        for x in chosen:
            n, solution = rows.starts[x + 1] - rows.starts[x], own[x]
            penalty, share = reg * (n + alpha0 * len(other)), n / len(other)
            for f in factors:
                diagonal[f] = alpha0 * spectrum[f] + penalty
                scaling[f] = 1 / (diagonal[f] + share * spectrum[f] + 1e-300)  # as if the row's own were typical ones
                gradient[f], direction[f] = diagonal[f] * solution[f], 0.0
            add_observed(rows, x, other, solution, 1.0, gradient)
            last_size = 1.0
            for _ in range(STEPS):
                size = curvature = 0.0
                for f in factors:
                    size += gradient[f] * scaling[f] * gradient[f]
                if size < 1e-200:
                    break
                for f in factors:
                    direction[f] = scaling[f] * gradient[f] + size / last_size * direction[f]
                    image[f] = diagonal[f] * direction[f]
                add_observed(rows, x, other, direction, 0.0, image)
                for f in factors:
                    curvature += direction[f] * image[f]
                for f in factors:
                    solution[f] -= size / curvature * direction[f]
                    gradient[f] -= size / curvature * image[f]
                last_size = size

    return refit_rows
