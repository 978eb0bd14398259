"""Fit biases and factors as Surprise does: the same updates, in the same order."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.simd import LANES, WIDTH, like, load, multiply_add, on_stack, prefetch, store, total, zero_vector
from ncrbench.native.sparse import Rows

# A dot product may be reordered, as no tie depends on it. NaN must still spread, so not full fastmath.
_REORDER = {"reassoc", "contract"}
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
    """One epoch of gradient descent on the biases alone. Similarities use them, so nothing is reordered."""
    for user in range(len(bu)):
        for at in range(by_user.starts[user], by_user.starts[user + 1]):
            item = by_user.others[at]
            error = by_user.values[at] - (mean + bu[user] + bi[item])
            bu[user] += rate * (error - regulariser * bu[user])
            bi[item] += rate * (error - regulariser * bi[item])


@cache
def svd_kernel(width: int) -> Callable[..., None]:
    """There is one for each padded number of factors, so that a user's stay in registers."""

    @kernel(width, fastmath=_REORDER)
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
            bias, dot = bu[user], 0.0
            for f in range(np.uint64(p.shape[1])):
                dot += p[user, f] * q[items[first], f]
            for f in range(0, width, WIDTH):
                store(own, f, load(p, user * width + f, WIDTH))
            for at in range(first, last + np.uint64(1)):
                item, upcoming, later = items[at], items[min(at + np.uint64(1), last)], items[min(at + _AHEAD, end)]
                error = values[at] - (mean + bias + bi[item]) - dot
                bias += rate.bu * (error - reg.bu * bias)
                bi[item] += rate.bi * (error - reg.bi * bi[item])
                step_p, step_q = like(zeros, rate.pu * error), like(zeros, rate.qi * error)
                with_p = with_q = other_p = other_q = zeros  # two of each take turns, to shorten the wait
                for f in range(0, width, WIDTH):
                    prefetch(q, later * width + f)
                    old_p, old_q = load(own, f, WIDTH), load(q, item * width + f, WIDTH)
                    next_q = load(q, upcoming * width + f, WIDTH)
                    with_p, other_p = other_p, multiply_add(old_p, next_q, with_p)
                    with_q, other_q = other_q, multiply_add(old_q, next_q, with_q)
                    store(own, f, multiply_add(step_p, old_q, old_p * keep_p))
                    store(q, item * width + f, multiply_add(step_q, old_p, old_q * keep_q))
                dot = total(multiply_add(with_q + other_q, step_p, (with_p + other_p) * keep_p))
            for f in range(0, width, WIDTH):
                store(p, user * width + f, load(own, f, WIDTH))
            bu[user] = bias

    return descend_svd


@part(fastmath=_REORDER)
def _implicit(items: Ints, y: Floats, z: Floats) -> None:
    z[:] = 0.0
    for item in items:
        for f in range(np.uint64(len(z))):
            z[f] += y[item, f]
    for f in range(np.uint64(len(z))):
        z[f] /= np.sqrt(len(items))


@kernel(fastmath=_REORDER)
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
    """SVD++. All of a user's y get the same update, so it is gathered and applied once. `space` is (2, n_factors)."""
    starts, items, values = by_user
    n_factors = np.uint64(p.shape[1])
    keep_p, keep_q, keep_y = 1 - rate.pu * reg.pu, 1 - rate.qi * reg.qi, 1 - rate.yj * reg.yj
    z, first_z = space[0], space[1]
    for turn in range(n_epochs * len(bu)):
        user = turn % len(bu)
        rated = items[starts[user] : starts[user + 1]]
        _implicit(rated, y, z)
        for f in range(n_factors):
            first_z[f] = z[f]
        bias = bu[user]
        for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
            item = items[at]
            dot = 0.0
            for f in range(n_factors):
                dot += q[item, f] * (p[user, f] + z[f])
            error = values[at] - (mean + bias + bi[item]) - dot
            bias += rate.bu * (error - reg.bu * bias)
            bi[item] += rate.bi * (error - reg.bi * bi[item])
            step_p, step_q, step_y = rate.pu * error, rate.qi * error, rate.yj * error
            for f in range(n_factors):
                old_p, old_q, old_z = p[user, f], q[item, f], z[f]
                p[user, f] = keep_p * old_p + step_p * old_q
                q[item, f] = keep_q * old_q + step_q * (old_p + old_z)
                z[f] = keep_y * old_z + step_y * old_q
        bu[user] = bias
        shrunk = keep_y ** len(rated)
        for f in range(n_factors):
            z[f] = (z[f] - shrunk * first_z[f]) / np.sqrt(len(rated))
        for item in rated:
            for f in range(n_factors):
                y[item, f] = shrunk * y[item, f] + z[f]


@kernel()
def add_implicit(by_user: Rows, y: Floats, z: Floats, p: Floats) -> None:
    """Add to each user's factors those of the items that they rated, as SVD++ does to predict. `z` is space."""
    for user in range(len(p)):
        _implicit(by_user.others[by_user.starts[user] : by_user.starts[user + 1]], y, z)
        for f in range(len(z)):
            p[user, f] += z[f]


@kernel(fastmath=_REORDER)
def pair_dots(p: Floats, q: Floats, users: Ints, items: Ints, dots: Floats) -> None:
    for at in range(len(users)):
        dot = 0.0
        for f in range(np.uint64(p.shape[1])):
            dot += p[users[at], f] * q[items[at], f]
        dots[at] = dot


@kernel()
def lane_dots(lanes: Floats, of_lanes: Floats, q: Floats, of_items: Floats, scores: Floats) -> None:
    """Fill `scores` (n_items, LANES) with q · each lane's factors (n_factors, LANES), plus both sides' biases."""
    last = len(q) - 1
    for first in range(0, len(q), 3):
        items = np.uint64(first), np.uint64(min(first + 1, last)), np.uint64(min(first + 2, last))
        a = b = c = zero_vector(LANES)
        for f in range(np.uint64(len(lanes))):
            own = load(lanes, np.int64(f) * LANES, LANES)
            a = multiply_add(own, like(a, q[items[0], f]), a)
            b = multiply_add(own, like(b, q[items[1], f]), b)
            c = multiply_add(own, like(c, q[items[2], f]), c)
        for at, dots in enumerate((a, b, c)):
            store(scores, np.int64(items[at]) * LANES, dots + of_items[items[at]] + load(of_lanes, 0, LANES))
