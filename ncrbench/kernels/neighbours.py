"""The similarity-weighted mean of the k nearest neighbours' ratings, for pairs and for whole catalogues."""

from typing import NamedTuple

import numpy as np

from ncrbench.arrays import Floats, Ints
from ncrbench.kernels.compiling import kernel, part
from ncrbench.kernels.ordering import new_ordering, order_best
from ncrbench.kernels.similarity import EVERYONE, Similarity, clear, fill_row
from ncrbench.kernels.sparse import Rows


class Centring(NamedTuple):
    """KNN variants differ only in how they centre a rating: (r - (of_x + of_y)) / spread."""

    of_x: Floats  # (n_variants, n_x)
    of_y: Floats  # (n_variants, n_y)
    spread: Floats  # (n_variants, n_x)


@kernel()
def average_for_pairs(
    similarity: Similarity,
    raters: Rows,
    centring: Centring,
    sizes: Ints,
    xs: Ints,
    query_starts: Ints,
    ys: Ints,
    averages: Floats,
    found: Ints,
) -> None:
    """Answer the queries `ys[query_starts[x] : query_starts[x + 1]]` of each x in `xs`.

    `raters` is by y, in training order. One search serves all `sizes` (ascending) and variants. Fills
    `averages` (n_variants, n_sizes, n_queries), and `found` with the number of neighbours at the largest size.
    """
    n_x = len(query_starts) - 1
    sums, row, reached = np.zeros((6, n_x)), np.zeros((1, n_x)), np.empty(n_x, np.uint32)
    candidates, space = np.empty(n_x), new_ordering(n_x)
    starts, others, values = raters
    for x in xs:
        n_reached = fill_row(similarity, x, sums, row, reached)
        for query in range(query_starts[x], query_starts[x + 1]):
            y = ys[query]
            first, n = np.uint64(starts[y]), np.uint64(starts[y + 1] - starts[y])
            for at in range(n):
                candidates[at] = row[0, others[first + at]]
            found[query] = order_best(candidates, np.int64(n), sizes[-1], space)
            for variant in range(len(averages)):
                total = weight = 0.0
                used = np.uint64(0)
                for size in range(len(sizes)):
                    while used < np.uint64(min(sizes[size], found[query])):
                        entry = first + space.places[used]
                        centre = centring.of_x[variant, others[entry]] + centring.of_y[variant, y]
                        total += space.keys[used] * (values[entry] - centre) / centring.spread[variant, others[entry]]
                        weight += space.keys[used]
                        used += np.uint64(1)
                    averages[variant, size, query] = total / weight if used else 0.0
        clear(row, 1, reached, n_reached)
        row[0, x] = 0.0


@kernel()
def fill_lanes(similarity: Similarity, xs: Ints, lanes: Ints, weights: Floats, ranks: Ints, in_use: Ints) -> None:
    """Fill in some lanes. Each x has one: a column of `weights` and `ranks`, both (n_x, n_lanes) and zero on entry.

    Ranks run up from 1 with the similarity, and equal values share one. `in_use` marks rows with any.
    """
    n_x = len(weights)
    sums, row, reached = np.zeros((6, n_x)), np.zeros((1, n_x)), np.empty(n_x, np.uint32)
    candidates, owners, space = np.empty(n_x + 1), np.empty(n_x + 1, np.uint32), new_ordering(n_x)
    for lane in lanes:
        n_reached = fill_row(similarity, xs[lane], sums, row, reached)
        n = 0
        for at in range(n_x if n_reached == EVERYONE else n_reached):
            other = np.uint32(at) if n_reached == EVERYONE else reached[at]
            candidates[n], owners[n] = row[0, other], other
            n += row[0, other] > 0
            row[0, other] = 0.0
        n = order_best(candidates, n, n, space)
        rank = 0
        for at in range(n - 1, -1, -1):
            rank += at == n - 1 or space.keys[at] != space.keys[at + 1]
            other = owners[space.places[at]]
            weights[other, lane], ranks[other, lane], in_use[other] = space.keys[at], rank, 1


@part(forceinline=True)
def _count_at_least(ranks: Ints, others: Ints, n: int, bounds: Ints, counts: Ints) -> None:
    lanes = np.uint64(len(bounds))
    for lane in range(lanes):
        counts[lane] = 0
    # Four raters a step, to store the counts a quarter as often.
    for at in range(0, n - 3, 4):
        one, two, three, four = others[at], others[at + 1], others[at + 2], others[at + 3]
        for lane in range(lanes):
            bound = bounds[lane]
            counts[lane] += (
                (ranks[one, lane] >= bound)
                + (ranks[two, lane] >= bound)
                + (ranks[three, lane] >= bound)
                + (ranks[four, lane] >= bound)
            )
    for at in range(n - n % 4, n):
        one = others[at]
        for lane in range(lanes):
            counts[lane] += ranks[one, lane] >= bounds[lane]


@kernel()
def average_for_lanes(
    weights: Floats,
    ranks: Ints,
    in_use: Ints,
    raters: Rows,
    centring: Centring,
    size: int,
    ys: Ints,
    averages: Floats,
    found: Ints,
) -> None:
    """What `average_for_pairs` gives for every lane and y, with all lanes in step so that it vectorises.

    Instead of sorting, it finds each lane's k-th rank bit by bit, and then takes the raters above it and
    the first of those on it. Fills `averages` (n_variants, n_ys, n_lanes) and `found` (n_ys, n_lanes).
    """
    starts, all_others, values = raters
    lanes = np.uint64(weights.shape[1])
    others, ratings = np.empty(len(weights) + 1, np.uint32), np.empty(len(weights) + 1)
    lowest, bounds, counts = np.empty(lanes, ranks.dtype), np.empty(lanes, ranks.dtype), np.empty(lanes, ranks.dtype)
    ties_left, taken, weight = np.empty(lanes, ranks.dtype), np.empty(lanes), np.empty(lanes)
    top_bit = 1 << int(np.log2(max(in_use.sum(), 1)))
    for position, y in enumerate(ys):
        n = 0
        for entry in range(starts[y], starts[y + 1]):
            others[n], ratings[n] = all_others[entry], values[entry]
            n += in_use[all_others[entry]]
        bounds[:] = 1
        _count_at_least(ranks, others, n, bounds, counts)
        crowded = False
        for lane in range(lanes):
            found[position, lane] = min(counts[lane], size)
            crowded |= counts[lane] > size
            lowest[lane], ties_left[lane], weight[lane] = 0, 0, 0.0
        bit = top_bit if crowded else 0
        while bit:
            for lane in range(lanes):
                bounds[lane] = lowest[lane] | bit
            _count_at_least(ranks, others, n, bounds, counts)
            for lane in range(lanes):
                # The last bound that fails is the rank just above the k-th.
                enough = counts[lane] >= size
                lowest[lane] = bounds[lane] if enough else lowest[lane]
                ties_left[lane] = ties_left[lane] if enough else counts[lane]
            bit >>= 1
        for lane in range(lanes):
            ties_left[lane] = size - ties_left[lane] if crowded else 0
        averages[:, position] = 0.0
        for at in range(n):
            other = others[at]
            for lane in range(lanes):
                tie = (ranks[other, lane] == lowest[lane]) & (ties_left[lane] > 0)
                ties_left[lane] -= tie
                similarity = weights[other, lane]
                taken[lane] = similarity if (ranks[other, lane] > lowest[lane]) | tie else 0.0
                weight[lane] += taken[lane]
            for variant in range(len(averages)):
                centre = centring.of_x[variant, other] + centring.of_y[variant, y]
                centred = (ratings[at] - centre) / centring.spread[variant, other]
                for lane in range(lanes):
                    averages[variant, position, lane] += taken[lane] * centred
        for variant in range(len(averages)):
            for lane in range(lanes):
                averages[variant, position, lane] /= weight[lane] if weight[lane] > 0 else 1.0
