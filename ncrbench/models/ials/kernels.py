"""Half an epoch of iALS. The other side's factors have been rotated so that their Gram matrix is diagonal."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import WIDTH, like, load, multiply_add, prefetch, store, total, zero_vector
from ncrbench.native.sparse import Rows

STEPS = 3  # of conjugate gradients, from the last epoch's solution


@part(forceinline=True)
def _four_starts(rows: Rows, at: int, last: int, width: int) -> tuple[int, ...]:
    """Where the factors of four entries start. Past the `last` entry, it is taken again."""
    a, b = rows.others[np.uint64(min(at, last))], rows.others[np.uint64(min(at + 1, last))]
    c, d = rows.others[np.uint64(min(at + 2, last))], rows.others[np.uint64(min(at + 3, last))]
    return a * width, b * width, c * width, d * width


@part(forceinline=True)
def _step(rows: Rows, at: int, last: int, products: Any, target: float) -> Any:
    """value · (h·vector - target) in every lane, or 0 past the `last` entry."""
    value = rows.values[np.uint64(min(at, last))] * (at <= last)
    return like(products, value * (total(products) - target))


@cache
def refit_kernel(width: int) -> Callable[..., None]:
    """There is one for each padded number of factors, so that the loops over them are unrolled."""

    @part()
    def add_observed(rows: Rows, x: int, other: Floats, vector: Floats, target: float, to: Floats) -> None:
        """Add Σ value · (h·vector - target) · h over row x. Four entries share each load of `vector` and of `to`."""
        last, end, zeros = np.int64(rows.starts[x + 1]) - 1, len(rows.others) - 1, zero_vector(WIDTH)
        for at in range(np.int64(rows.starts[x]), last + 1, 4):
            h0, h1, h2, h3 = _four_starts(rows, at, last, width)
            later = _four_starts(rows, at + 4, end, width)
            a = b = c = d = zeros
            for f in range(0, width, WIDTH):
                for start in later:
                    prefetch(other, start + f)
                own = load(vector, f, WIDTH)
                a = multiply_add(load(other, h0 + f, WIDTH), own, a)
                b = multiply_add(load(other, h1 + f, WIDTH), own, b)
                c = multiply_add(load(other, h2 + f, WIDTH), own, c)
                d = multiply_add(load(other, h3 + f, WIDTH), own, d)
            a, b = _step(rows, at, last, a, target), _step(rows, at + 1, last, b, target)
            c, d = _step(rows, at + 2, last, c, target), _step(rows, at + 3, last, d, target)
            for f in range(0, width, WIDTH):
                sums = multiply_add(load(other, h0 + f, WIDTH), a, load(to, f, WIDTH))
                sums = multiply_add(load(other, h1 + f, WIDTH), b, sums)
                sums = multiply_add(load(other, h2 + f, WIDTH), c, sums)
                store(to, f, multiply_add(load(other, h3 + f, WIDTH), d, sums))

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
