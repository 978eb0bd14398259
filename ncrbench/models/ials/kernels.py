"""Half an epoch of iALS, in single precision. The other side's factors were rotated to a diagonal Gram matrix."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import in_a_line, like, load, multiply_add, prefetch, store, total
from ncrbench.native.sparse import Rows

STEPS = 3  # of conjugate gradients, from the last epoch's solution
_SIZE = in_a_line(np.float32)
_SMALLEST = 1e-16  # a smaller factor becomes 0, as some processors are very slow at the products of tiny numbers


@part(forceinline=True)
def _four_starts(rows: Rows, at: int, last: int, width: int) -> tuple[int, ...]:
    """Where the factors of four entries start. Past the `last` entry, it is taken again."""
    a, b = rows.others[np.uint64(min(at, last))], rows.others[np.uint64(min(at + 1, last))]
    c, d = rows.others[np.uint64(min(at + 2, last))], rows.others[np.uint64(min(at + 3, last))]
    return a * width, b * width, c * width, d * width


@part(forceinline=True)
def _step(rows: Rows, at: int, last: int, products: Any, target: float) -> Any:
    """value · (h·vector - target) in every lane, or 0 past the `last` entry."""
    value = rows.values[np.uint64(min(at, last))] if at <= last else np.float32(0)
    return like(products, value * (total(products) - np.float32(target)))


@cache
def refit_kernel(width: int) -> Callable[..., None]:
    """There is one for each padded number of factors, so that the loops over them are unrolled."""

    @part()
    def add_observed(rows: Rows, x: int, other: Floats, vector: Floats, target: float, to: Floats) -> None:
        """Add Σ value · (h·vector - target) · h over row x. Four entries share each load of `vector` and of `to`."""
        last, end, zeros = np.int64(rows.starts[x + 1]) - 1, len(rows.others) - 1, like(load(to, 0, _SIZE), 0)
        for at in range(np.int64(rows.starts[x]), last + 1, 4):
            h0, h1, h2, h3 = _four_starts(rows, at, last, width)
            later = _four_starts(rows, at + 4, end, width)
            a = b = c = d = zeros
            for f in range(0, width, _SIZE):
                for start in later:
                    prefetch(other, start + f)
                own = load(vector, f, _SIZE)
                a = multiply_add(load(other, h0 + f, _SIZE), own, a)
                b = multiply_add(load(other, h1 + f, _SIZE), own, b)
                c = multiply_add(load(other, h2 + f, _SIZE), own, c)
                d = multiply_add(load(other, h3 + f, _SIZE), own, d)
            a, b = _step(rows, at, last, a, target), _step(rows, at + 1, last, b, target)
            c, d = _step(rows, at + 2, last, c, target), _step(rows, at + 3, last, d, target)
            for f in range(0, width, _SIZE):
                sums = multiply_add(load(other, h0 + f, _SIZE), a, load(to, f, _SIZE))
                sums = multiply_add(load(other, h1 + f, _SIZE), b, sums)
                sums = multiply_add(load(other, h2 + f, _SIZE), c, sums)
                store(to, f, multiply_add(load(other, h3 + f, _SIZE), d, sums))

    @part(forceinline=True)
    def dot(a: Floats, b: Floats) -> float:
        sums = like(load(a, 0, _SIZE), 0)
        for f in range(0, width, _SIZE):
            sums = multiply_add(load(a, f, _SIZE), load(b, f, _SIZE), sums)
        return total(sums)

    @kernel(width)
    def refit_rows(
        rows: Rows, chosen: Ints, other: Floats, spectrum: Floats, alpha0: float, reg: float, space: Floats, own: Floats
    ) -> None:
        """Move the chosen rows of `own` toward their least loss. `spectrum` is that diagonal; `space` is (6, width)."""
        diagonal, scaling, gradient, scaled, direction, image = (
            space[0],
            space[1],
            space[2],
            space[3],
            space[4],
            space[5],
        )
        factors = range(np.uint64(width))
        for x in chosen:
            n, solution = rows.starts[x + 1] - rows.starts[x], own[x]
            penalty, share = np.float32(reg * (n + alpha0 * len(other)) + _SMALLEST), np.float32(n / len(other))
            for f in factors:
                diagonal[f] = np.float32(alpha0) * spectrum[f] + penalty
                scaling[f] = np.float32(1) / (diagonal[f] + share * spectrum[f])  # as if the row's own were typical
                gradient[f], direction[f] = diagonal[f] * solution[f], 0
            add_observed(rows, x, other, solution, 1.0, gradient)
            last_size = np.float32(1)
            for _ in range(STEPS):
                for f in factors:
                    scaled[f] = scaling[f] * gradient[f]
                size = dot(gradient, scaled)
                if size < _SMALLEST * _SMALLEST:
                    break
                for f in factors:
                    direction[f] = scaled[f] + size / last_size * direction[f]
                    image[f] = diagonal[f] * direction[f]
                add_observed(rows, x, other, direction, 0.0, image)
                length, last_size = size / dot(direction, image), size
                for f in factors:
                    solution[f] -= length * direction[f]
                    gradient[f] -= length * image[f]
            for f in factors:
                solution[f] = 0 if abs(solution[f]) < np.float32(_SMALLEST) else solution[f]

    return refit_rows
