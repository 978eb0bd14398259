"""Fit biases and factors as Surprise does: the same updates, in the same order.

Rows of factors are padded with zeros to a `width` of whole vectors. Sums have a fixed order, whatever the processor.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.native.compiling import kernel, part
from ncrbench.native.ordering import ONE
from ncrbench.native.simd import (
    WIDTH,
    dot,
    in_a_line,
    like,
    load,
    multiply_add,
    prefetch,
    store,
    total,
    totals,
    zero_vector,
)
from ncrbench.native.sparse import Rows

SINGLES = in_a_line(np.float32)  # in a vector
SPARE_ITEMS = 6  # that SVD's kernels read past the last rating
_SMALLEST_SCALE = 1e-6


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


class Learned(NamedTuple):
    """What SVD learns. An item's factors are its row of `q` times its scale, so that shrinking them is one step."""

    bu: Floats
    bi: Floats
    p: Floats  # (n_users, width)
    q: Floats  # (n_items, width)
    scales: Floats  # (n_items,)


@part(forceinline=True)
def _scale(row: Floats, factor: float) -> None:
    for f in range(np.uint64(len(row))):
        row[f] *= factor


@part(forceinline=True)
def _learn(
    target: float, product: float, item: int, bias: float, scale: float, rate: Rates, keep: Rates, learned: Learned
) -> tuple[float, float, float, float]:
    """Learn from one rating, whose `product` of factors lacks both scales. Returns the user's new bias and scale,
    how much of the item's row to add to the user's, and the reverse.
    """
    bi, own = learned.bi, learned.scales[item]
    error = multiply_add(product, -(scale * own), target - bi[item] - bias)
    bi[item], learned.scales[item] = multiply_add(rate.bi, error, keep.bi * bi[item]), own * keep.qi
    steps = rate.pu / keep.pu * own / scale, rate.qi / keep.qi * scale / own
    return multiply_add(rate.bu, error, keep.bu * bias), scale * keep.pu, steps[0] * error, steps[1] * error


@part(forceinline=True)
def _step_and_sum(own: Floats, q: Floats, items: tuple[int, ...], steps: tuple[float, ...]) -> tuple[float, ...]:
    """Take the `steps` with the first two items, and start to fetch the last two.

    Returns the products among `own` and the two in the middle.
    """
    (first, second, third, fourth, fifth, sixth), width = items, len(own)
    with_third = with_fourth = together = zeros = zero_vector(WIDTH)
    a, b, c, d = like(zeros, steps[0]), like(zeros, steps[1]), like(zeros, steps[2]), like(zeros, steps[3])
    f = 0
    while True:  # LLVM would unroll a `for`, and setting that up costs more than it saves
        prefetch(q, fifth * width + f)
        prefetch(q, sixth * width + f)
        old, theirs = load(own, f, WIDTH), load(q, first * width + f, WIDTH)
        store(q, first * width + f, multiply_add(b, old, theirs))
        old, theirs = multiply_add(a, theirs, old), load(q, second * width + f, WIDTH)
        store(q, second * width + f, multiply_add(d, old, theirs))
        new, one, other = (
            multiply_add(c, theirs, old),
            load(q, third * width + f, WIDTH),
            load(q, fourth * width + f, WIDTH),
        )
        store(own, f, new)
        with_third, with_fourth = multiply_add(new, one, with_third), multiply_add(new, other, with_fourth)
        together = multiply_add(one, other, together)
        f += WIDTH
        if f >= width:
            return total(with_third), total(with_fourth), total(together)


@kernel()
def descend_svd(by_user: Rows, n_epochs: int, mean: float, rate: Rates, keep: Rates, learned: Learned) -> None:
    """Moving factors to and from memory is what takes time. So one pass over them learns from two ratings, and
    sums the products for the next two. The second of those is linear in the step that the first will take.
    """
    (starts, items, values), (bu, _, p, q, scales) = by_user, learned
    for turn in range(n_epochs * len(bu)):
        user = np.uint64(turn % len(bu))
        at, end, own = np.uint64(starts[user]), np.uint64(starts[user + ONE]), p[user]
        bias, scale, first, second = bu[user], 1.0, items[at], items[at]
        a = b = c = d = 0.0
        while True:
            third, fourth = items[at], items[at + ONE]  # past the user's end, their products go unused
            six = first, second, third, fourth, items[at + np.uint64(4)], items[at + np.uint64(5)]
            of_first, of_second, of_both = _step_and_sum(own, q, six, (a, b, c, d))
            first, second, c, d = third, fourth, 0.0, 0.0
            if at == end:
                break
            if min(abs(scale), abs(scales[first]), abs(scales[second])) < _SMALLEST_SCALE:
                _scale(own, scale)
                for item in (first, second):
                    _scale(q[item], scales[item])
                    scales[item], scale, a, b = 1.0, 1.0, 0.0, 0.0
                continue
            bias, scale, a, b = _learn(values[at] - mean, of_first, first, bias, scale, rate, keep, learned)
            at += ONE
            if at < end and second != first:  # a second rating of the same item must see the first one's step
                product = multiply_add(a, of_both, of_second)
                bias, scale, c, d = _learn(values[at] - mean, product, second, bias, scale, rate, keep, learned)
                at += ONE
        _scale(own, scale)
        bu[user] = bias


class Screened(NamedTuple):
    """What some candidates for SVD learn, in single precision. In every array their numbers take turns."""

    bu: Floats  # (n_users, SINGLES)
    bi: Floats  # (n_items, SINGLES)
    p: Floats  # (n_users, width)
    q: Floats  # (n_items, width)


@part(forceinline=True)
def _stepped(old: Any, gradient: Any, rate: Any, decay: Any) -> Any:
    return multiply_add(rate, gradient, multiply_add(decay, old, old))


@cache
def screening_kernel(n_candidates: int) -> Callable[..., None]:
    """An update waits for the one before it. Candidates that are fitted side by side share that wait."""

    @kernel(n_candidates)
    def screen_svd(by_user: Rows, n_epochs: int, mean: Floats, rate: Rates, decay: Rates, learned: Screened) -> None:
        """`mean` and the rates have an entry for each lane. A decay is minus a rate times its regulariser."""
        (starts, items, values), (bu, bi, p, q), width = by_user, learned, learned.p.shape[1]
        decay_p, decay_q = load(decay.pu, 0, SINGLES), load(decay.qi, 0, SINGLES)
        zeros = like(decay_p, 0)
        for turn in range(n_epochs * len(bu)):
            user = turn % len(bu)
            own, bias, sums = p[user], load(bu, user * SINGLES, SINGLES), zeros
            for f in range(0, width, SINGLES):
                sums = multiply_add(load(own, f, SINGLES), load(q, items[starts[user]] * width + f, SINGLES), sums)
            for at in range(np.uint64(starts[user]), np.uint64(starts[user + 1])):
                item, following, later = items[at], items[at + ONE], items[at + np.uint64(3)]
                prefetch(bi, later * SINGLES)
                of_item = load(bi, item * SINGLES, SINGLES)
                error = like(zeros, values[at]) - load(mean, 0, SINGLES) - of_item - bias - totals(sums, n_candidates)
                of_item = _stepped(of_item, error, load(rate.bi, 0, SINGLES), load(decay.bi, 0, SINGLES))
                store(bi, item * SINGLES, of_item)
                bias = _stepped(bias, error, load(rate.bu, 0, SINGLES), load(decay.bu, 0, SINGLES))
                step_p, step_q = error * load(rate.pu, 0, SINGLES), error * load(rate.qi, 0, SINGLES)
                sums, other_sums, f = zeros, zeros, 0
                while f < width:  # it also sums the product for the following rating
                    prefetch(q, later * width + f)
                    old, theirs = load(own, f, SINGLES), load(q, item * width + f, SINGLES)
                    store(q, item * width + f, _stepped(theirs, old, step_q, decay_q))
                    new = _stepped(old, theirs, step_p, decay_p)
                    store(own, f, new)
                    sums, other_sums = other_sums, multiply_add(new, load(q, following * width + f, SINGLES), sums)
                    f += SINGLES
                sums = sums + other_sums
            store(bu, user * SINGLES, bias)

    return screen_svd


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
