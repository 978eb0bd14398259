"""Fit biases and factors as Surprise does: the same updates, in the same order.

Rows of factors are padded with zeros to a `width` of whole vectors. Sums have a fixed order, whatever the processor.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import (
    WIDTH,
    dot,
    like,
    load,
    multiply_add,
    on_stack,
    prefetch,
    store,
    total,
    zero_vector,
)
from ncrbench.native.sparse import Rows

_AHEAD = np.uint64(4)  # ratings, for an item's factors to arrive from memory


class Rates(NamedTuple):
    """One learning rate, or one regulariser, for each kind of parameter."""

    bu: float
    bi: float
    pu: float
    qi: float
    yj: float


@kernel()
def refit_biases(rows: Rows, mean: float, regulariser: float, own: Floats, other: Floats) -> None:
    """Half an epoch of alternating least squares: `own` (n_rows,) given the `other` side's biases."""
    for x in range(len(own)):
        residual = 0.0
        for at in range(rows.starts[x], rows.starts[x + 1]):
            residual += rows.values[at] - mean - other[rows.others[at]]
        own[x] = residual / (regulariser + (rows.starts[x + 1] - rows.starts[x]))


@kernel()
def descend_biases(by_user: Rows, mean: float, rate: float, regulariser: float, bu: Floats, bi: Floats) -> None:
    """One epoch of gradient descent on the biases alone."""
    for user in range(len(bu)):
        for at in range(by_user.starts[user], by_user.starts[user + 1]):
            item = by_user.others[at]
            error = by_user.values[at] - (mean + bu[user] + bi[item])
            bu[user] += rate * (error - regulariser * bu[user])
            bi[item] += rate * (error - regulariser * bi[item])


@cache
def svd_kernel(width: int) -> Callable[..., None]:
    """There is one for each padded number of factors, so that a user's stay in registers."""

    @kernel(width)
    def descend_svd(
        by_user: Rows, n_epochs: int, mean: float, rate: Rates, reg: Rates, bu: Floats, bi: Floats, p: Floats, q: Floats
    ) -> None:
        """`p` is (n_users, width), and `q` (n_items, width).

        The next rating's dot product is linear in this one's error, so its two parts are summed while the
        factors are updated. No step then has to wait for the sum of the step before.
        """
        starts, items, values = by_user
        keep_p, keep_q = 1 - rate.pu * reg.pu, 1 - rate.qi * reg.qi
        own, zeros, end = on_stack(width), zero_vector(WIDTH), np.uint64(len(items) - 1)
        for turn in range(n_epochs * len(bu)):
            user = turn % len(bu)
            first, last = np.uint64(starts[user]), np.uint64(starts[user + 1] - 1)
            bias, product = bu[user], dot(p[user], q[items[first]])
            for f in range(0, width, WIDTH):
                store(own, f, load(p, user * width + f, WIDTH))
            for at in range(first, last + np.uint64(1)):
                item, upcoming, later = items[at], items[min(at + np.uint64(1), last)], items[min(at + _AHEAD, end)]
                error = values[at] - mean - bi[item] - bias - product
                bias = (1 - rate.bu * reg.bu) * bias + rate.bu * error
                bi[item] += rate.bi * (error - reg.bi * bi[item])
                step_p, step_q = like(zeros, rate.pu * error), like(zeros, rate.qi * error)
                with_p = with_q = other_p = other_q = zeros  # two sums of each take turns, as in `dot`
                for f in range(0, width, WIDTH):
                    prefetch(q, later * width + f)
                    old_p, old_q = load(own, f, WIDTH), load(q, item * width + f, WIDTH)
                    next_q = load(q, upcoming * width + f, WIDTH)
                    with_p, other_p = other_p, multiply_add(old_p, next_q, with_p)
                    with_q, other_q = other_q, multiply_add(old_q, next_q, with_q)
                    store(own, f, multiply_add(step_p, old_q, old_p * keep_p))
                    store(q, item * width + f, multiply_add(step_q, old_p, old_q * keep_q))
                product = total(multiply_add(with_q + other_q, step_p, (with_p + other_p) * keep_p))
            for f in range(0, width, WIDTH):
                store(p, user * width + f, load(own, f, WIDTH))
            bu[user] = bias

    return descend_svd


@part(forceinline=True)
def _implicit(items: Ints, y: Floats, z: Floats) -> None:
    """Fill `z` (width,) with the sum of the items' rows of `y`, over the root of their number."""
    for f in range(0, len(z), WIDTH):
        sums = zero_vector(WIDTH)
        for item in items:
            sums = sums + load(y, item * len(z) + f, WIDTH)
        store(z, f, sums / np.sqrt(len(items)))


@kernel()
def descend_svdpp(
    by_user: Rows,
    n_epochs: int,
    mean: float,
    rate: Rates,
    reg: Rates,
    bu: Floats,
    bi: Floats,
    p: Floats,
    q: Floats,
    y: Floats,
    space: Floats,
) -> None:
    """SVD++. All of a user's y get the same update, so it is gathered and applied once. `space` is (2, width)."""
    starts, items, values = by_user
    width, zeros = p.shape[1], zero_vector(WIDTH)
    keep_p, keep_q, keep_y = 1 - rate.pu * reg.pu, 1 - rate.qi * reg.qi, 1 - rate.yj * reg.yj
    z, first_z = space[0], space[1]
    for turn in range(n_epochs * len(bu)):
        user = turn % len(bu)
        rated, own = items[starts[user] : starts[user + 1]], p[user]
        _implicit(rated, y, z)
        for f in range(0, width, WIDTH):
            store(first_z, f, load(z, f, WIDTH))
        bias, shrunk = bu[user], 1.0
        for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            item, sums = items[at], zeros
            for f in range(0, width, WIDTH):
                sums = multiply_add(load(q, item * width + f, WIDTH), load(own, f, WIDTH) + load(z, f, WIDTH), sums)
            error = values[at] - mean - bi[item] - bias - total(sums)
            bias = (1 - rate.bu * reg.bu) * bias + rate.bu * error
            bi[item] += rate.bi * (error - reg.bi * bi[item])
            errors, shrunk = like(zeros, error), shrunk * keep_y
            for f in range(0, width, WIDTH):
                old_p, old_q, old_z = load(own, f, WIDTH), load(q, item * width + f, WIDTH), load(z, f, WIDTH)
                store(own, f, multiply_add(errors, old_q * rate.pu, old_p * keep_p))
                store(q, item * width + f, multiply_add(errors, (old_p + old_z) * rate.qi, old_q * keep_q))
                store(z, f, multiply_add(errors, old_q * rate.yj, old_z * keep_y))
        bu[user] = bias
        for f in range(0, width, WIDTH):
            gathered = (load(z, f, WIDTH) - load(first_z, f, WIDTH) * shrunk) / np.sqrt(len(rated))
            for item in rated:
                store(y, item * width + f, load(y, item * width + f, WIDTH) * shrunk + gathered)


@kernel()
def add_implicit(by_user: Rows, y: Floats, z: Floats, p: Floats) -> None:
    """Add to each user's factors those of the items that they rated, as SVD++ does to predict. `z` is space."""
    for user in range(len(p)):
        _implicit(by_user.others[by_user.starts[user] : by_user.starts[user + 1]], y, z)
        for f in range(len(z)):
            p[user, f] += z[f]


@kernel()
def pair_dots(p: Floats, q: Floats, users: Ints, items: Ints, dots: Floats) -> None:
    """Fill `dots` (n_pairs,) with each pair's product of the user's factors and the item's."""
    for at in range(len(users)):
        dots[at] = dot(p[users[at]], q[items[at]])
