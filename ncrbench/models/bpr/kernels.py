"""An epoch of BPR, in single precision. Rows of factors are padded with zeros to a `width` of whole vectors."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ncrbench.common.arrays import Flags, Floats, Ints
from ncrbench.native.compiling import kernel
from ncrbench.native.id_draws import drawn_below
from ncrbench.native.simd import like, load, multiply_add, prefetch, store, total
from ncrbench.native.sparse import Rows

SINGLES = 16  # in a cache line
REACH, STEPS = 16, 256  # the table of σ(-x) runs from -REACH to REACH, in this many steps to 1
_AHEAD = 8  # triples, for their factors to arrive from memory
USER, POSITIVE, NEGATIVE = range(3)


@kernel()
def draw_negatives(by_user: Rows, places: Ints, seed: int, is_positive: Flags, triples: Ints) -> None:
    """Give each positive, whose row of `triples` is in `places`, another item that is no positive of its user."""
    n_items, count = np.uint64(len(is_positive)), np.uint64(0)
    for user in range(len(by_user.starts) - 1):
        first, stop = by_user.starts[user], by_user.starts[user + 1]
        for item in by_user.others[first:stop]:
            is_positive[item] = stop - first < n_items  # else there is no other, and any will do
        for place in places[first:stop]:
            while True:
                count += np.uint64(1)
                item = drawn_below(seed, count, n_items)
                if not is_positive[item]:
                    break
            triples[place, NEGATIVE] = item
        for item in by_user.others[first:stop]:
            is_positive[item] = False


@cache
def descent_kernel(width: int) -> Callable[..., None]:
    """There is one for each padded number of factors, so that its loops are unrolled."""

    @kernel(width)
    def descend(triples: Ints, rates: Floats, keep: float, table: Floats, p: Floats, q: Floats) -> None:
        """One step for each triple, at its own learning rate. Each step multiplies the factors it moves by `keep`."""
        zeros = like(load(p, 0, SINGLES), 0)
        for at in range(len(triples)):
            later = triples[min(at + _AHEAD, len(triples) - 1)]
            user, positive, negative = (
                triples[at, USER] * width,
                triples[at, POSITIVE] * width,
                triples[at, NEGATIVE] * width,
            )
            sums = zeros
            for f in range(0, width, SINGLES):
                prefetch(p, later[USER] * width + f)
                prefetch(q, later[POSITIVE] * width + f)
                prefetch(q, later[NEGATIVE] * width + f)
                gap = load(q, positive + f, SINGLES) - load(q, negative + f, SINGLES)
                sums = multiply_add(load(p, user + f, SINGLES), gap, sums)
            margin = total(sums)
            margin = margin if abs(margin) < REACH else np.float32(REACH if margin > 0 else -REACH)
            entry = np.int32(margin * np.float32(STEPS) + np.float32(REACH * STEPS + 0.5))
            step = like(zeros, rates[at] * table[np.uint32(entry)])
            for f in range(0, width, SINGLES):
                own, liked, other = (
                    load(p, user + f, SINGLES),
                    load(q, positive + f, SINGLES),
                    load(q, negative + f, SINGLES),
                )
                store(p, user + f, multiply_add(step, liked - other, own * keep))
                store(q, positive + f, multiply_add(step, own, liked * keep))
                store(q, negative + f, multiply_add(zeros - step, own, other * keep))

    return descend
