"""KNN scores of whole catalogues for many values of k (sizes), as in tuning. `lists.py` explains the lanes.

A sorting network orders each y's raters in all the lanes at once, and every size is read off that one order.
A key has the rater's rank in its upper 16 bits, and its place among y's raters (its turn) reversed in the lower 16,
so that of equal neighbours the earlier wins.
"""

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.models.knn.kernels.lists import Lanes, LaneSpace, centre_lanes, store_scores
from ncrbench.models.knn.kernels.networks import keep_highest
from ncrbench.models.knn.kernels.pairs import Raters, Variants
from ncrbench.native.compiling import kernel
from ncrbench.native.simd import LANES, like, load, multiply_add, on_stack, store, where, widened, zero_vector

TURNS = 1 << 16  # half of a key


@kernel()
def weigh_ranks(lanes: Lanes, of_ranks: Floats) -> None:
    """Fill `of_ranks` (n_x + 1, LANES) with the weight that each rank has in each lane."""
    for other in range(np.uint64(len(lanes.in_use))):
        for lane in range(np.uint64(LANES if lanes.in_use[other] else 0)):
            of_ranks[lanes.ranks[other, lane], lane] = lanes.weights[other, lane]
    store(of_ranks, 0, zero_vector(LANES))


@kernel()
def score_sizes(
    lanes: Lanes,
    of_ranks: Floats,
    raters: Raters,
    variants: Variants,
    xs: Ints,
    ys: Ints,
    space: LaneSpace,
    scores: Floats,
) -> None:
    """As `score_lanes`, for variants of one centring. There are under `TURNS` xs; `space.ranks` has 32 bits."""
    centre_lanes(variants, xs, space)
    keys, weights, ratings = space.ranks, on_stack(LANES), on_stack(LANES)
    for position, y in enumerate(ys):
        n, start = 0, np.uint64(raters.starts[y])
        for turn, rater in enumerate(raters.others[raters.starts[y] : raters.starts[y + 1]]):
            store(keys, n * LANES, widened(load(lanes.ranks, rater * LANES, LANES)) * TURNS + (TURNS - 1 - turn))
            n += lanes.in_use[rater]
        n_kept = min(n, variants.sizes[-1])
        keep_highest(keys, n, n_kept)
        weight = total = mean = zero_vector(LANES)
        found, used = like(load(keys, 0, LANES), 0), 0
        for variant, size in enumerate(variants.sizes):
            for nearer in range(used, min(size, n)):
                row = np.uint64(n_kept - 1 - nearer)
                for lane in range(np.uint64(LANES)):
                    key = keys[row, lane]
                    weights[lane] = of_ranks[key // np.uint32(TURNS), lane]
                    ratings[lane] = raters.centred[start + np.uint16(~key), 0]
                taken = load(weights, 0, LANES)
                weight, found = weight + taken, where(taken > 0.0, found + 1, found)
                total = multiply_add(taken, load(ratings, 0, LANES), total)
            if used < min(size, n):
                used, mean = min(size, n), total / weight
            at = (variant * len(ys) + position) * LANES
            store_scores(variants, variant, y, space, mean, found, n, scores, at)
