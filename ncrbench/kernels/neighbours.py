"""KNN scores from the k nearest neighbours' ratings: for given pairs, and for whole catalogues."""

from typing import Any, NamedTuple

import numpy as np

from ncrbench.common.arrays import Floats, Ints
from ncrbench.kernels.compiling import kernel, part
from ncrbench.kernels.ordering import Ordering, order_best, order_best_among
from ncrbench.kernels.simd import aligned_zeros, like, load, multiply_add, store, where
from ncrbench.kernels.similarity import LANES, RowSpace, Similarity, similarity_row
from ncrbench.kernels.sparse import EVERYONE, Rows


class Variants(NamedTuple):
    """The KNNs differ only in their sizes, and in how they centre a rating: (r - (of_x + of_y)) / spread.

    A score is of_x + of_y + spread × the neighbours' weighted mean, or with too few of them alone + of_y.
    """

    of_x: Floats  # (n_centrings, n_x)
    of_y: Floats  # (n_centrings, n_y)
    spread: Floats  # (n_centrings, n_x)
    alone: Floats  # (n_centrings, n_x)
    centrings: Ints  # (n_variants,) ascending, and `sizes` ascends within each
    sizes: Ints
    fewest: Ints


@part(forceinline=True)
def _centred(variants: Variants, centring: int, x: int, y: int, rating: float) -> float:
    return (rating - (variants.of_x[centring, x] + variants.of_y[centring, y])) / variants.spread[centring, x]


@kernel()
def score_pairs(
    similarity: Similarity,
    raters: Rows,
    variants: Variants,
    xs: Ints,
    query_starts: Ints,
    ys: Ints,
    space: RowSpace,
    ordering: Ordering,
    scores: Floats,
    n_used: Ints,
) -> None:
    """Answer the queries `ys[query_starts[x] : query_starts[x + 1]]` of each x in `xs`.

    `raters` is by y, in training order. One search serves all the variants. Fills `scores` and
    `n_used`, both (n_variants, n_queries).
    """
    starts, others, values = raters
    largest = max(variants.sizes)
    for position, x in enumerate(xs):
        row = space.rows[similarity_row(similarity, xs, position, space)]
        for query in range(query_starts[x], query_starts[x + 1]):
            y = ys[query]
            first = np.uint64(starts[y])
            found = order_best_among(row, others[starts[y] : starts[y + 1]], largest, ordering)
            total = weight = 0.0
            used = np.uint64(0)
            for variant, centring in enumerate(variants.centrings):
                if centring != variants.centrings[variant - 1]:
                    total, weight, used = 0.0, 0.0, np.uint64(0)
                while used < np.uint64(min(variants.sizes[variant], found)):
                    entry = first + ordering.places[used]
                    total += ordering.keys[used] * _centred(variants, centring, others[entry], y, values[entry])
                    weight += ordering.keys[used]
                    used += np.uint64(1)
                n_used[variant, query] = used
                score = variants.of_x[centring, x] + variants.spread[centring, x] * (total / weight)
                score = variants.alone[centring, x] if np.int64(used) < variants.fewest[variant] else score
                scores[variant, query] = score + variants.of_y[centring, y]


class Lanes(NamedTuple):
    """The similarities of up to `LANES` xs, side by side."""

    weights: Floats  # (n_x, LANES)
    ranks: Ints  # (n_x, LANES) up from 1 with the similarity; equal ones share a rank, and 0 is no neighbour
    in_use: Ints  # (n_x,) whether any lane has this neighbour; other rows hold leftovers
    own: Floats  # (n_centrings, 3, LANES) space for the lanes' centring
    owners: Ints  # (n_x + 1,) space for one lane's neighbours
    others: Ints  # (n_x + 1,) space for one y's raters,
    ratings: Floats  # their ratings,
    taken: Floats  # (n_x, LANES) and their weights where they are among the nearest


def new_lanes(raters: Rows, variants: Variants) -> Lanes:
    n_centrings, n_x = variants.of_x.shape
    return Lanes(
        weights=aligned_zeros(n_x, LANES),
        ranks=aligned_zeros(n_x, LANES, dtype=np.uint16 if n_x < 65535 else np.uint32),
        in_use=np.zeros(n_x, np.uint8),
        own=aligned_zeros(n_centrings, 3, LANES),
        owners=np.empty(n_x + 1, np.uint32),
        others=np.empty(n_x + 1, np.uint32),
        ratings=np.empty(n_x + 1),
        taken=aligned_zeros(int(np.diff(raters.starts).max()), LANES),
    )


@kernel()
def fill_lanes(similarity: Similarity, xs: Ints, space: RowSpace, ordering: Ordering, lanes: Lanes) -> int:
    """Returns the highest rank."""
    weights, ranks, in_use, owners = lanes.weights, lanes.ranks, lanes.in_use, lanes.owners
    in_use[:] = 0
    highest = 1
    for lane in range(len(xs)):
        row = space.rows[similarity_row(similarity, xs, lane, space)]
        n_reached, n = space.last[1], np.uint64(0)
        for at in range(len(row) if n_reached == EVERYONE else n_reached):
            other = np.uint32(at) if n_reached == EVERYONE else space.reached[at]
            ordering.candidates[n], owners[n] = row[other], other
            n += np.uint64(row[other] > 0)
            row[other] = 0.0  # so that one reached twice is listed once
        found, rank, below = order_best(np.int64(n), np.int64(n), ordering), 0, 0.0
        for step in range(found - 1, -1, -1):
            weight, other = ordering.keys[np.uint64(step)], owners[ordering.places[np.uint64(step)]]
            rank, below = rank + (weight != below), weight
            if not in_use[other]:
                store(ranks, other * LANES, like(load(ranks, 0, LANES), 0))
            weights[other, lane], ranks[other, lane], in_use[other] = weight, rank, 1
        highest = max(highest, rank)
    return highest


@part(forceinline=True)
def _count_at_least(lanes: Lanes, n: int, bound: Any) -> Any:
    count = like(bound, 0)
    for at in range(np.uint64(n)):
        count = where(load(lanes.ranks, lanes.others[at] * LANES, LANES) >= bound, count + 1, count)
    return count


@part(forceinline=True)
def _take_nearest(lanes: Lanes, n: int, size: int, highest: int) -> tuple[Any, Any]:
    """Fill `lanes.taken`, and give each lane's number of neighbours and their summed weight.

    Instead of sorting, find each lane's k-th rank bit by bit; then take the raters above it, and the first on it.
    """
    lowest = above = found = like(load(lanes.ranks, 0, LANES), 0)
    bit = 1 << int(np.log2(highest)) if n > size else 0
    while bit:
        count = _count_at_least(lanes, n, lowest | bit)
        # The last bound that too few reach is the rank just above the k-th.
        lowest, above = where(count >= size, lowest | bit, lowest), where(count >= size, above, count)
        bit >>= 1
    ties_left = where(lowest > 0, like(above, size) - above, like(above, 0))
    weight = nothing = like(load(lanes.weights, 0, LANES), 0.0)
    for at in range(np.uint64(n)):
        rank = load(lanes.ranks, lanes.others[at] * LANES, LANES)
        tie = (rank == lowest) & (ties_left > 0)
        take = (rank > lowest) | tie
        ties_left, found = where(tie, ties_left - 1, ties_left), where(take, found + 1, found)
        taken = where(take, load(lanes.weights, lanes.others[at] * LANES, LANES), nothing)
        store(lanes.taken, np.int64(at) * LANES, taken)
        weight = weight + taken
    return found, weight


@kernel()
def score_lanes(
    lanes: Lanes, highest: int, raters: Rows, variants: Variants, xs: Ints, ys: Ints, scores: Floats
) -> None:
    """What `score_pairs` gives for every lane and y, all lanes in step. Fills `scores` (n_variants, n_ys, LANES)."""
    starts, others, values = raters
    for centring in range(len(variants.of_x)):
        for lane, x in enumerate(xs):
            lanes.own[centring, 0, lane] = variants.of_x[centring, x]
            lanes.own[centring, 1, lane] = variants.spread[centring, x]
            lanes.own[centring, 2, lane] = variants.alone[centring, x]
    for position, y in enumerate(ys):
        n = np.uint64(0)
        for entry in range(np.uint64(starts[y]), np.uint64(starts[y + 1])):
            lanes.others[n], lanes.ratings[n] = others[entry], values[entry]
            n += lanes.in_use[others[entry]]
        size = 0
        found, weight = _take_nearest(lanes, 0, 0, 1)
        share = weight
        for variant, centring in enumerate(variants.centrings):
            if size != min(variants.sizes[variant], np.int64(n)):
                size = min(variants.sizes[variant], np.int64(n))
                found, weight = _take_nearest(lanes, np.int64(n), size, highest)
                share = like(weight, 1.0) / weight
            total = like(weight, 0.0)
            for at in range(n):
                centred = like(total, _centred(variants, centring, lanes.others[at], y, lanes.ratings[at]))
                total = multiply_add(load(lanes.taken, np.int64(at) * LANES, LANES), centred, total)
            own = centring * 3 * LANES
            score = load(lanes.own, own, LANES) + load(lanes.own, own + LANES, LANES) * (total * share)
            enough = found >= min(variants.fewest[variant], np.int64(n) + 1)
            score = where(enough, score, load(lanes.own, own + 2 * LANES, LANES)) + variants.of_y[centring, y]
            store(scores, (variant * len(ys) + position) * LANES, score)
