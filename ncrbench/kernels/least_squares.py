"""Half an epoch of iALS. The other side's factors have been rotated so that their Gram matrix is diagonal."""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels.compiling import kernel, part
from ncrbench.kernels.simd import WIDTH, like, load, multiply_add, store, total
from ncrbench.kernels.sparse import Rows

STEPS = 3  # of conjugate gradients, from the last epoch's solution
_REORDER = {"reassoc", "contract"}


@part(forceinline=True)
def _add_observed(rows: Rows, x: int, other: Floats, vector: Floats, target: float, to: Floats) -> None:
    """Add Σ value · (h·vector - target) · h over row x, four at a time, as each product must be summed up."""
    width, last, zeros = other.shape[1], np.int64(rows.starts[x + 1]) - 1, like(load(to, 0, WIDTH), 0.0)
    for at in range(np.int64(rows.starts[x]), last + 1, 4):
        places = np.uint64(at), np.uint64(min(at + 1, last)), np.uint64(min(at + 2, last)), np.uint64(min(at + 3, last))
        a, b = rows.others[places[0]] * width, rows.others[places[1]] * width
        c, d = rows.others[places[2]] * width, rows.others[places[3]] * width
        of_a = of_b = of_c = of_d = zeros
        for f in range(0, width, WIDTH):
            own = load(vector, f, WIDTH)
            of_a, of_b = (
                multiply_add(load(other, a + f, WIDTH), own, of_a),
                multiply_add(load(other, b + f, WIDTH), own, of_b),
            )
            of_c, of_d = (
                multiply_add(load(other, c + f, WIDTH), own, of_c),
                multiply_add(load(other, d + f, WIDTH), own, of_d),
            )
        of_a = like(zeros, rows.values[places[0]] * (total(of_a) - target))
        of_b = like(zeros, rows.values[places[1]] * (total(of_b) - target) if at + 1 <= last else 0.0)
        of_c = like(zeros, rows.values[places[2]] * (total(of_c) - target) if at + 2 <= last else 0.0)
        of_d = like(zeros, rows.values[places[3]] * (total(of_d) - target) if at + 3 <= last else 0.0)
        for f in range(0, width, WIDTH):
            first = multiply_add(load(other, a + f, WIDTH), of_a, load(other, b + f, WIDTH) * of_b)
            second = multiply_add(load(other, c + f, WIDTH), of_c, load(other, d + f, WIDTH) * of_d)
            store(to, f, load(to, f, WIDTH) + (first + second))


@kernel(fastmath=_REORDER)
def refit_rows(
    rows: Rows, chosen: Ints, other: Floats, spectrum: Floats, alpha0: float, reg: float, space: Floats, own: Floats
) -> None:
    """Move the chosen rows of `own` toward their least loss. `spectrum` is that diagonal; `space` is (5, n_factors)."""
    diagonal, scaling, gradient, direction, image = space[0], space[1], space[2], space[3], space[4]
    factors = range(np.uint64(len(spectrum)))
    for x in chosen:
        n, solution = rows.starts[x + 1] - rows.starts[x], own[x]
        penalty, share = reg * (n + alpha0 * len(other)), n / len(other)
        for f in factors:
            diagonal[f] = alpha0 * spectrum[f] + penalty
            scaling[f] = 1 / (diagonal[f] + share * spectrum[f] + 1e-300)  # as if the row's own were typical ones
            gradient[f], direction[f] = diagonal[f] * solution[f], 0.0
        _add_observed(rows, x, other, solution, 1.0, gradient)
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
            _add_observed(rows, x, other, direction, 0.0, image)
            for f in factors:
                curvature += direction[f] * image[f]
            for f in factors:
                solution[f] -= size / curvature * direction[f]
                gradient[f] -= size / curvature * image[f]
            last_size = size
