"""An epoch of NMF, to Surprise's last bit: with negative ratings, a rounding error would grow."""

from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import WIDTH, load, store
from ncrbench.native.sparse import Rows

AT_ONCE = 4  # dot products, as each is one long chain of additions


class Biases(NamedTuple):
    """All zeros in a model without biases."""

    mean: float
    user_rate: float
    item_rate: float
    user_regulariser: float
    item_regulariser: float
    of_users: Floats
    of_items: Floats


@part(forceinline=True)
def _estimate(
    by_user: Rows, user: int, n_factors: int, biases: Biases, p: Floats, q: Floats, estimates: Floats
) -> None:
    """Fill in the estimate of each of a user's ratings, moving the biases after each."""
    starts, items, values = by_user
    first, last = np.int64(starts[user]), np.int64(starts[user + 1]) - 1
    for at in range(first, last + 1, AT_ONCE):
        a, b = items[np.uint64(at)], items[np.uint64(min(at + 1, last))]
        c, d = items[np.uint64(min(at + 2, last))], items[np.uint64(min(at + 3, last))]
        dot_a = dot_b = dot_c = dot_d = 0.0
        for f in range(np.uint64(n_factors)):
            own = p[np.uint64(user), f]
            dot_a, dot_b = dot_a + q[a, f] * own, dot_b + q[b, f] * own
            dot_c, dot_d = dot_c + q[c, f] * own, dot_d + q[d, f] * own
        for step, dot in enumerate((dot_a, dot_b, dot_c, dot_d)):
            estimates[np.uint64(at - first + step)] = dot
    if not (biases.mean or biases.user_rate or biases.item_rate):
        return
    bu, bi = biases.of_users, biases.of_items
    for at in range(first, last + 1):
        item = items[at]
        estimates[at - first] += biases.mean + bu[user] + bi[item]
        error = values[at] - estimates[at - first]
        bu[user] += biases.user_rate * (error - biases.user_regulariser * bu[user])
        bi[item] += biases.item_rate * (error - biases.item_regulariser * bi[item])


@kernel()
def sum_fractions(
    by_user: Rows,
    n_factors: int,
    biases: Biases,
    p: Floats,
    q: Floats,
    estimates: Floats,
    of_users: Floats,
    of_items: Floats,
) -> None:
    """Add to each factor's numerator and denominator, in `of_users` and `of_items` (n, 2, padded factors)."""
    starts, items, values = by_user
    width = p.shape[1]
    for user in range(len(p)):
        _estimate(by_user, user, n_factors, biases, p, q, estimates)
        first = np.uint64(starts[user])
        for f in range(0, width, WIDTH):
            own = load(p, user * width + f, WIDTH)
            numerator = denominator = load(of_users, 2 * user * width + f, WIDTH)
            for at in range(first, np.uint64(starts[user + 1])):
                rating, estimate, theirs = values[at], estimates[at - first], load(q, items[at] * width + f, WIDTH)
                numerator, denominator = numerator + theirs * rating, denominator + theirs * estimate
                to = 2 * items[at] * width + f
                store(of_items, to, load(of_items, to, WIDTH) + own * rating)
                store(of_items, to + width, load(of_items, to + width, WIDTH) + own * estimate)
            store(of_users, 2 * user * width + f, numerator)
            store(of_users, (2 * user + 1) * width + f, denominator)


@kernel()
def multiply(factors: Floats, fractions: Floats, penalties: Floats) -> None:
    """Multiply each factor by its fraction, and set the fractions back to 0."""
    for row in range(np.uint64(len(factors))):
        for f in range(np.uint64(factors.shape[1])):
            factor = factors[row, f]
            multiplied = factor * (fractions[row, 0, f] / (fractions[row, 1, f] + penalties[row] * factor))
            factors[row, f] = multiplied if factor != 0 else 0.0
            fractions[row, 0, f] = fractions[row, 1, f] = 0.0
